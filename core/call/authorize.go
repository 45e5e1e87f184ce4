package call

import (
	"context"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

// authorize finds the call's scope, as the tool's guard says, and has access
// admit the caller to it. The plugin has not heard of the call yet.
func (c *call) authorize(ctx context.Context) (err error) {
	w, guard := c.work, c.tool.Guard
	switch {
	case guard == nil:
		return nil
	case guard.Collection != nil:
		err = w.findByRecord(ctx, guard)
	case len(guard.Path) > 0:
		err = w.findByName(ctx, guard)
	case guard.Kind.Name == access.Account:
		w.Scope, err = w.Rights.In(ctx, w.Caller.Principal.ID)
	default:
		w.Scope, err = w.Rights.In(ctx, access.Installation)
	}
	if err != nil || w.Scope.Scope == nil {
		return err
	}
	w.Rights.Attribute(w.Scope)
	return w.Rights.Admit(w.Scope, guard.Need)
}

func (w *Work) findByName(ctx context.Context, guard *catalog.Guard) (err error) {
	path := make([]string, len(guard.Path))
	for i, name := range guard.Path {
		path[i], _ = w.Arguments[name].(string)
	}
	if last := len(path) - 1; path[last] == "" && !w.Tool.Input.Requires(guard.Path[last]) {
		return nil
	}
	if w.Scope, err = w.Rights.At(ctx, guard.Kind, path); err == nil && !w.Scope.Visible() {
		return access.NotFound(guard.Kind.Name, path...)
	}
	return err
}

func (w *Work) findByRecord(ctx context.Context, guard *catalog.Guard) (err error) {
	id, _ := w.Arguments[guard.RecordID].(string)
	if w.Record, err = w.Records.Get(ctx, guard.Collection, id); err != nil {
		return err
	}
	if w.Record == nil {
		return access.NotFound("record of "+guard.Collection.Name+" with the id", id)
	}
	w.Scope, err = w.Rights.In(ctx, w.Record.ScopeID)
	return err
}

// joinRun makes the call an event of the run that it names.
func (c *call) joinRun(ctx context.Context) (err error) {
	if c.runID == "" {
		return nil
	}
	w := c.work
	if w.Run, err = w.OwnRun(ctx, c.runID); err != nil {
		return err
	}
	if w.Run.State != ledger.Running {
		return fault.New(fault.Conflict, "run %s is already %s; start a new run", w.Run.ID, w.Run.State)
	}
	w.Draft.Entry.RunID = w.Run.ID
	return nil
}

// OwnRun returns one of the caller's runs. Somebody else's is not found.
func (w *Work) OwnRun(ctx context.Context, id string) (*ledger.Run, error) {
	run, err := w.Runs.Get(ctx, w.Draft, id)
	if err == nil && (run == nil || run.PrincipalID != w.Caller.Principal.ID) {
		return nil, access.NotFound("run", id)
	}
	return run, err
}
