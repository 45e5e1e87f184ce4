package fleet

import (
	"cmp"
	"context"
	"strings"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

// Pinned reports whether a setting, and not the database, holds the enabled set.
func (f *Fleet) Pinned() bool { return f.options.Pinned != nil }

// Enable stages a plugin as enabled, if it starts or only lacks settings. One
// that is enabled already gets a new process.
func (f *Fleet) Enable(ctx context.Context, d *ledger.Draft, name string) error {
	m, err := f.loadOne(ctx, d, name)
	if err := cmp.Or(err, f.refuseIfPinned()); err != nil {
		return err
	}
	m.switchedOn = true
	d.Effect("enabled plugin", name)
	return f.propose(ctx, d, m)
}

// Disable stages a plugin as disabled, if no other needs it.
func (f *Fleet) Disable(ctx context.Context, d *ledger.Draft, name string) error {
	m, err := f.loadOne(ctx, d, name)
	if err := cmp.Or(err, f.refuseIfPinned(), f.refuseIfNeeded(name)); err != nil {
		return err
	}
	m.switchedOn = false
	d.Effect("disabled plugin", name)
	return f.propose(ctx, d, m)
}

// Remove stages the end of an installed plugin's approval, settings and
// grants. Its records and its own directory stay.
func (f *Fleet) Remove(ctx context.Context, d *ledger.Draft, name string) error {
	m, err := f.loadOne(ctx, d, name)
	switch {
	case err != nil:
		return err
	case m.bundled():
		return fault.New(fault.Conflict, "%s is bundled, so it can only be disabled", name)
	case f.Pinned() && f.enables(m):
		return f.refuseIfPinned()
	}
	forget(d, name)
	d.Stage(database.SQL(`DELETE FROM schedules WHERE plugin = ?`, name))
	d.Effect("removed plugin", name)
	return f.refuseIfNeeded(name)
}

func (f *Fleet) refuseIfPinned() error {
	if f.Pinned() {
		return fault.New(fault.Conflict, "MORTISE_PLUGINS pins the enabled plugins; change or unset it, and restart")
	}
	return nil
}

func (f *Fleet) refuseIfNeeded(name string) error {
	if dependents := f.pipeline.Catalog().Dependents(name); len(dependents) > 0 {
		return fault.New(fault.Conflict, "%s is needed by %s; disable those first", name,
			strings.Join(dependents, ", "))
	}
	return nil
}
