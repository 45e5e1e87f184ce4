package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// propose stages a changed member, provided that it starts or need not. The
// context must end once the draft has been committed or given up.
func (f *Fleet) propose(ctx context.Context, d *ledger.Draft, m *member) error {
	m.revision = d.NewID()
	if f.enables(m) {
		if err := f.rehearse(ctx, m); err != nil {
			return err
		}
	}
	return f.store(d, m)
}

// rehearse starts a member, and keeps the process for reconcile to put in
// force. A member may wait for its settings unless that would stop it.
func (f *Fleet) rehearse(ctx context.Context, m *member) error {
	started, err := f.launch(ctx, m)
	if _, waits := errors.AsType[*waitingError](err); waits && f.inForce().processOf(m.name) == nil {
		return nil
	}
	if err != nil {
		return fault.New(fault.Conflict, "nothing has changed, since plugin %s would not run: %v", m.name, err)
	}
	if _, err := f.vet(ctx, started.Manifest(), m.grants.Open); err != nil {
		started.Stop(ctx)
		return err
	}
	f.rehearsed.Store(m.revision, started)
	context.AfterFunc(ctx, func() {
		f.Apply()
		if _, uncommitted := f.rehearsed.LoadAndDelete(m.revision); uncommitted {
			f.retire(started)
		}
	})
	return nil
}

// vet returns the catalog as it would be with a manifest, or refuses one that
// does not fit the other running plugins or the records stored under its name.
// It changes nothing.
func (f *Fleet) vet(ctx context.Context, manifest *wire.Manifest, opened []string) (*catalog.Catalog, error) {
	running := f.inForce()
	absent := slices.DeleteFunc(slices.Clone(manifest.Needs), func(name string) bool {
		return f.pipeline.Catalog().Plugin(name) != nil
	})
	if len(absent) > 0 {
		return nil, fault.New(fault.Conflict, "plugin %.40s needs plugins that are not running: %.400s",
			manifest.Name, strings.Join(absent, ", "))
	}
	others := maps.Clone(running)
	delete(others, manifest.Name)
	// The newcomer goes last, so that a clash is held against it.
	all, refusals := arrange(f.base.Catalog, append(f.entrants(ctx, others, running), entrant{
		manifest: manifest,
		opened:   opened,
		prepare:  func(p *catalog.Plugin) error { return f.tables.Check(ctx, p.Own) },
	}))
	switch own := refusals[manifest.Name]; {
	case database.Down(own):
		return nil, own
	case own != nil:
		return nil, fault.New(fault.Conflict, "plugin %.40s is refused: %v", manifest.Name, own)
	case len(refusals) > 0:
		broken := slices.Min(slices.Collect(maps.Keys(refusals)))
		return nil, fault.New(fault.Conflict, "plugin %s is refused: it would break plugin %s: %v",
			manifest.Name, broken, refusals[broken])
	}
	return all, nil
}
