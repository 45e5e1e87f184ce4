package sdk

import (
	"context"
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// A Tx is one run of a handler. Reads go to the core at once. Writes are only
// staged, so reads do not see them and they return no error: whatever the core
// refuses at the commit fails the whole call. A Tx is not for concurrent use,
// and ends when its handler returns.
type Tx struct {
	ctx      context.Context
	manifest *wire.Manifest
	call     *wire.Call
	ask      func([]*wire.Read) ([]*wire.Answer, error)
	// expanded holds, by id, the records that came along with other reads.
	expanded  map[string]expandedRecord
	writes    []*wire.Write
	ids       int
	usedClock bool
	// failure is why a write could not be staged.
	failure error
}

// Context ends when the core gives the call up.
func (tx *Tx) Context() context.Context { return tx.ctx }

// Caller returns who is calling.
func (tx *Tx) Caller() Principal { return principalFromWire(tx.call.GetCaller()) }

// Scope returns what the tool's guard found, or the zero Scope.
func (tx *Tx) Scope() Scope { return scopeFromWire(tx.call.GetScope()) }

// RunID returns the run that a mutation belongs to, if any.
func (tx *Tx) RunID() string { return tx.call.GetRunId() }

// Now returns the time that this call's writes are stamped with. Use it and not
// time.Now, since it also keeps the core from caching a query's result.
func (tx *Tx) Now() time.Time {
	tx.usedClock = true
	return timeFromWire(tx.call.GetNow())
}

// read makes one read, in a round trip that [Tx.Together] may share.
func (tx *Tx) read(read *wire.Read) (*wire.Answer, error) {
	answers, err := tx.ask([]*wire.Read{read})
	if err != nil {
		return nil, err
	}
	if refusal := answers[0].GetError(); refusal != nil {
		return nil, &Error{Code: Code(refusal.GetCode()), Message: refusal.GetMessage()}
	}
	return answers[0], nil
}

func (tx *Tx) stage(write *wire.Write) {
	if len(tx.writes) == wire.MaxWrites {
		tx.fail(Errorf(TooLarge, "one call can make at most %d writes", wire.MaxWrites))
		return
	}
	tx.writes = append(tx.writes, write)
}

// fail makes the call fail when its handler returns, unless err is nil.
func (tx *Tx) fail(err error) {
	if tx.failure == nil {
		tx.failure = err
	}
}

// newID is called at most once for each write, so ids last as long as writes do.
func (tx *Tx) newID() string {
	tx.ids++
	return wire.NthID(tx.call.GetIdPrefix(), tx.ids-1)
}
