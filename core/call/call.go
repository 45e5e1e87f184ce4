package call

import (
	"context"
	"errors"
	"time"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

// Via says how a request named its tool.
type Via int

// The ways of naming a tool.
const (
	ViaName Via = iota
	ViaRoute
	ViaResource
	ViaPrompt
)

// A Request is an authenticated caller's wish to call a tool.
type Request struct {
	Caller *identity.Caller
	// Tool is a name in either spelling.
	Tool string
	// Arguments now belong to the pipeline, which changes them.
	Arguments schema.Arguments
	// Unreadable is why there are no Arguments, if the door could not parse
	// them. The call fails with it, and is limited and audited like any other.
	Unreadable error
	Via        Via
	Narrowing  catalog.Narrowing

	// job is what a follow-up comes from.
	job *outbox.Job
}

// A Result is a tool's answer.
type Result struct {
	// JSON is an object.
	JSON []byte
	// Content is the checked items of the JSON's member "content", if the tool
	// declares that.
	Content []wire.Content
	// Replayed says that an earlier call with the same key had the effect.
	Replayed bool
}

// A call is one request on its way through the pipeline.
type call struct {
	Request
	*Pipeline
	lineup *Lineup
	// tool is nil if there is none of the requested name.
	tool *catalog.Tool

	// validate takes these out of the arguments.
	key, runID  string
	fingerprint []byte
	wait        time.Duration

	// work is the latest attempt.
	work *Work
	// parked is how long the call waited for others.
	parked time.Duration
}

// Call runs a tool. A mutation has happened, whole and durably, if and only if
// this succeeds, unless the error is outcome_unknown. Every error is a *fault.Error.
func (p *Pipeline) Call(ctx context.Context, request Request) (Result, error) {
	lineup := p.lineup.Load()
	c := &call{Request: request, Pipeline: p, lineup: lineup, tool: lineup.Catalog.Tool(request.Tool)}

	ctx, seen := c.observe(ctx)
	result, err := c.run(ctx)
	if err != nil {
		failure := p.Explain(ctx, err, schema.Name(request.Tool))
		c.audit(ctx, failure)
		seen.failed(failure)
		return Result{}, failure
	}
	seen.succeeded(result)
	return result, nil
}

// run does the steps that need doing once.
func (c *call) run(ctx context.Context) (Result, error) {
	if err := c.limit(); err != nil {
		return Result{}, err
	}
	if err := c.find(c.Caller); err != nil {
		return Result{}, err
	}
	if err := c.validate(); err != nil {
		return Result{}, err
	}
	if err := c.settle(ctx); err != nil {
		return Result{}, err
	}
	if err := c.awaitNews(ctx); err != nil {
		return Result{}, err
	}
	if err := c.awaitDelivery(ctx); err != nil {
		return Result{}, err
	}
	return c.work.answer(ctx)
}

// settle carries the call out, with the plugin's new process if the old one was
// replaced before the call reached it.
func (c *call) settle(ctx context.Context) error {
	for {
		err := c.transact(ctx)
		if !errors.Is(err, ErrNothingHappened) || c.lineup == c.Pipeline.lineup.Load() {
			return err
		}
		if err := c.refresh(); err != nil {
			return err
		}
	}
}

// refresh moves the call to the lineup in force.
func (c *call) refresh() error {
	c.lineup = c.Pipeline.lineup.Load()
	c.tool = c.lineup.Catalog.Tool(c.tool.Name)
	return c.find(c.Caller)
}

// transact attempts a query once, and a mutation until it commits or is refused.
func (c *call) transact(ctx context.Context) error {
	if c.tool.External && c.tool.Mutates {
		return c.transactExternal(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, c.tool.Timeout)
	defer cancel()
	if !c.tool.Mutates {
		return c.attempt(ctx, c.stores.Ledger.Draft())
	}
	return c.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error { return c.attempt(ctx, d) })
}

// attempt does the steps that read. The draft notes all that they read, from
// the credential to the handler's last record, and the commit checks it again.
func (c *call) attempt(ctx context.Context, d *ledger.Draft) error {
	if err := c.begin(ctx, d); err != nil {
		return err
	}
	if c.recall() {
		return nil
	}
	if replayed, err := c.replay(ctx); replayed || err != nil {
		return err
	}
	if held, err := c.admit(ctx); held || err != nil {
		return err
	}
	if err := c.handle(ctx); err != nil {
		return err
	}
	c.keepResult()
	c.remember()
	return nil
}

// admit does the steps that decide whether the handler runs. It reports whether
// the call is held for approval.
func (c *call) admit(ctx context.Context) (held bool, err error) {
	if err := c.authorize(ctx); err != nil {
		return false, err
	}
	if err := c.joinRun(ctx); err != nil {
		return false, err
	}
	if err := c.finishJob(ctx); err != nil {
		return false, err
	}
	return c.approve(ctx)
}
