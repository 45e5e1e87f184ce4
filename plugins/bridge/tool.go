package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/sdk"
)

// A tool is a definition of a server's, and what the bridge makes of it.
type tool struct {
	upstream   *upstream
	short      string
	definition definition
	input      input
	// flaw says why it cannot be mounted.
	flaw error
}

func newTool(u *upstream, short string, text []byte) *tool {
	t := &tool{upstream: u, short: short}
	if t.definition, t.flaw = readDefinition(text); t.flaw == nil {
		t.input, t.flaw = adapt(t.definition.InputSchema)
	}
	if !validShortName.MatchString(short) || len(short) > room(u.prefix) {
		t.flaw = fmt.Errorf("its short name must be up to %d of a-z, 0-9 and _", room(u.prefix))
	}
	return t
}

func (t *tool) name() string { return versionedName(t.upstream.prefix, t.short) }

func (t *tool) onlyReads() bool { return t.upstream.server.onlyReads(t.definition.Name) }

func (t *tool) declare() *sdk.Tool {
	declare := sdk.Mutation[jsontext.Value, result]
	if t.onlyReads() {
		declare = sdk.Query[jsontext.Value, result]
	}
	description := cmp.Or(t.definition.Description, t.definition.Title, t.definition.Name)
	return declare(t.name(), sdk.Inert(description), t.call,
		sdk.Title(sdk.Inert(cmp.Or(t.definition.Title, t.definition.Name))),
		sdk.Schemas{Input: t.input.schema},
		sdk.External(),
		// The bridge's own deadlines come first, since only it knows what was sent.
		sdk.Timeout(listTimeout+t.upstream.timeout+time.Second))
}

// call sends the server nothing of the caller's but the arguments.
func (t *tool) call(tx *sdk.Tx, arguments jsontext.Value) (result, error) {
	arguments, err := t.input.unwrap(arguments)
	if err != nil {
		return result{}, sdk.NothingHappened(err)
	}
	u := t.upstream
	s, offered, err := u.list(tx.Context())
	if err != nil {
		return result{}, u.unreached(tx, err)
	}
	defer s.release()
	if state := t.stateAmong(offered); state != Mounted {
		tx.Log().Warn("a tool is held back", "state", state)
		return result{}, sdk.NothingHappened(sdk.Errorf(sdk.Unavailable,
			"%s is held back: it is %s on its server. Ask an administrator to run: mortise bridge review %s",
			t.name(), state, u.prefix))
	}

	ctx, cancel := context.WithTimeout(tx.Context(), u.timeout)
	defer cancel()
	answer, err := s.call(ctx, t.definition.Name, arguments)
	refusal, refused := errors.AsType[*refusalError](err)
	switch {
	case err == nil:
		return u.readResult(answer)
	case refused:
		return result{}, u.reported(refusal.Error())
	case errors.Is(err, errNotSent):
		return result{}, u.unreached(tx, err)
	default:
		tx.Log().Warn("a server did not answer", "cause", u.redact(err.Error()))
		return result{}, sdk.Errorf(sdk.Unavailable, "the server %s was sent the call and gave no answer", u.prefix)
	}
}

// stateAmong compares a pinned tool with what its server offers now.
func (t *tool) stateAmong(offered offer) State {
	text, found := offered[t.definition.Name]
	if !found {
		return Gone
	}
	if current, err := readDefinition(text); err != nil || !current.equal(t.definition) {
		return Changed
	}
	return Mounted
}

// unreached keeps the cause, which may name addresses and paths, from the caller.
func (u *upstream) unreached(tx *sdk.Tx, cause error) error {
	tx.Log().Warn("a server cannot be reached", "cause", u.redact(cause.Error()))
	return sdk.NothingHappened(sdk.Errorf(sdk.Unavailable,
		"the server %s cannot be reached, so the call was not sent; repeat it later", u.prefix))
}

// reported is a server's own error. It never frees a key: MCP does not say that
// a tool which failed did nothing.
func (u *upstream) reported(message string) error {
	return sdk.Errorf(sdk.Conflict, "the server %s reported an error: %s", u.prefix, u.redact(message))
}
