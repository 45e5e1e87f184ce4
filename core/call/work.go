package call

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/core/telemetry"
)

// Work is one attempt at a call, as its handler sees it.
type Work struct {
	*Stores
	// Telemetry holds the figures of this node.
	Telemetry *telemetry.Metrics

	Catalog *catalog.Catalog
	Tool    *catalog.Tool
	// Arguments are valid, and lack the core's own.
	Arguments schema.Arguments
	Caller    *identity.Caller

	Draft   *ledger.Draft
	Rights  *access.Rights
	Records *records.Session

	// Scope and Record are what the tool's guard found, if anything.
	Scope  access.Holding
	Record *records.Record
	// Run is the caller's open run that the call is recorded in, or nil.
	Run *ledger.Run
	// Delivery is the job whose outcome this follow-up hears of, or nil.
	Delivery *outbox.Job

	// ExternalKey is for an external mutation to pass on. Its handler stages
	// nothing, and sets StageLater, which may be run on several later attempts.
	ExternalKey string
	StageLater  func(context.Context, *Work) error

	// AfterCommit, if a handler sets it, runs once the call has committed, and
	// returns the first answer in place of the handler's.
	AfterCommit func(context.Context) ([]byte, error)

	result Result
	// claimedUntil is the deadline of another call that holds the key.
	claimedUntil time.Time
	// question and firstRead are set for a query that may be cached.
	question  *question
	firstRead int
	// caughtUp says that the feeds which the call read had nothing new.
	caughtUp bool
	// revealed holds the members that the core adds to the result.
	revealed map[string]string
	// reported is the delivery whose outcome the answer gives.
	reported string
}

// begin starts an attempt, as the caller is by now.
func (c *call) begin(ctx context.Context, d *ledger.Draft) error {
	caller, err := c.stores.Directory.Verify(ctx, d, c.Caller)
	if err != nil {
		return err
	}
	rights := c.stores.Authority.For(caller, c.lineup.Catalog.Kinds, d)
	session := records.NewSession(c.stores.Dialect, c.stores.Box, d, rights)
	if c.work != nil {
		// "Now" stays the moment of the first attempt, or a wait would skip its news.
		session.Horizon = c.work.Records.Horizon
	}
	c.work = &Work{
		Stores:    c.stores,
		Catalog:   c.lineup.Catalog,
		Tool:      c.tool,
		Arguments: c.Arguments,
		Caller:    caller,
		Draft:     d,
		Rights:    rights,
		Records:   session,
		Telemetry: c.metrics,
	}
	if c.tool.Mutates {
		d.Entry = entryFor(caller, c.tool.Name)
		d.Entry.Key, d.Entry.Fingerprint = c.key, c.fingerprint
	}
	return c.find(caller)
}

func entryFor(caller *identity.Caller, tool string) ledger.Entry {
	return ledger.Entry{PrincipalID: caller.Principal.ID, ClientID: caller.Credential.ClientID, Tool: tool}
}

// handle runs the tool's handler, and holds it to its schema.
func (c *call) handle(ctx context.Context) error {
	ctx, span := telemetry.Start(ctx, "handler")
	result, err := c.lineup.Handlers[c.tool.Plugin].Handle(ctx, c.work)
	span.End(err)
	if err != nil {
		return err
	}
	if err := c.tool.Output.Check(result); err != nil {
		return fault.New(fault.Internal, "plugin %s returned a result that breaks its schema; the log has the cause",
			c.tool.Plugin).Because(err)
	}
	c.work.result.JSON = result
	return c.checkContent(result)
}

// Reveal adds text, such as a secret, to this answer as a top-level member. It
// reaches neither the plugin nor the ledger, and so no replay has it.
func (w *Work) Reveal(member, text string) {
	if w.revealed == nil {
		w.revealed = map[string]string{}
	}
	w.revealed[member] = text
}

// answer returns the result of the attempt that counted.
func (w *Work) answer(ctx context.Context) (result Result, err error) {
	result = w.result
	if w.AfterCommit != nil {
		if result.JSON, err = w.AfterCommit(ctx); err != nil {
			return result, err
		}
	}
	if len(w.revealed) == 0 {
		return result, nil
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(result.JSON, &members); err != nil {
		return result, err
	}
	for member, text := range w.revealed {
		members[member], _ = json.Marshal(text) // It is valid text.
	}
	result.JSON, err = json.Marshal(members, json.Deterministic(true))
	return result, err
}
