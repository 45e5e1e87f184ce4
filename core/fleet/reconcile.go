package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/relay"
)

// reconcile puts the stored choices in force, and returns the draft that read them.
func (f *Fleet) reconcile(ctx context.Context) (*ledger.Draft, error) {
	f.changing.Lock()
	defer f.changing.Unlock()
	if err := f.lifetime.Err(); err != nil {
		return nil, err
	}
	d := f.stores.Ledger.Draft()
	members, err := f.load(ctx, d)
	if err != nil {
		return nil, err
	}
	before := f.inForce()
	f.startAll(ctx, members, before)
	alive := processesOf(before, members)

	f.pipeline.Switch(f.assemble(ctx, members, before))
	f.members.Store(&members)
	f.setTimers(members)

	for p := range alive {
		if !processesOf(members)[p] {
			f.workers.Go(func() { f.retire(p) })
		}
	}
	f.logFailures(members, before)
	f.sweep(members, before)
	return d, nil
}

func processesOf(rosters ...roster) map[*process]bool {
	all := map[*process]bool{}
	for _, members := range rosters {
		for _, m := range members {
			if m.process != nil {
				all[m.process] = true
			}
		}
	}
	return all
}

// startAll gives each enabled member a process or a failure. One that failed
// before is started again only if its obstacle may have gone.
func (f *Fleet) startAll(ctx context.Context, members, before roster) {
	var starting sync.WaitGroup
	for name, m := range members {
		old := before[name]
		switch {
		case !f.enables(m) || m.failure != nil:
		case old != nil && old.revision == m.revision && !old.mayRecover() && !catalog.LacksDependency(old.failure):
			m.process, m.failure = old.process, old.failure
		default:
			starting.Go(func() {
				if rehearsed, found := f.rehearsed.LoadAndDelete(m.revision); found {
					m.process = rehearsed.(*process)
				} else if m.process, m.failure = f.launch(ctx, m); m.failure != nil {
					m.process = before.processOf(name)
				}
			})
		}
	}
	starting.Wait()
}

// assemble returns the lineup of the members that are fit for it, and records
// why the others are not. Where a new process is refused, the old one stays.
func (f *Fleet) assemble(ctx context.Context, members, before roster) *call.Lineup {
	all, refusals := arrange(f.base.Catalog, f.entrants(ctx, members, before))
	for name, refusal := range refusals {
		if m, old := members[name], before.processOf(name); old != nil && old != m.process {
			m.process, m.failure = old, refusal
			return f.assemble(ctx, members, before)
		}
	}
	lineup := &call.Lineup{Catalog: all, Handlers: maps.Clone(f.base.Handlers)}
	for name, m := range members {
		if refusals[name] != nil {
			m.process, m.failure = nil, refusals[name]
		} else if m.process != nil {
			lineup.Handlers[name] = relay.Handler{Process: m.process.Plugin, Censor: f.censor.blank}
		}
	}
	return lineup
}

// entrants returns the members that have a process: the bundled first, and
// then those that were running. A new process has its tables prepared.
func (f *Fleet) entrants(ctx context.Context, members, before roster) []entrant {
	var bundled, running, fresh []entrant
	for _, name := range members.names() {
		m := members[name]
		if m.process == nil {
			continue
		}
		e := entrant{manifest: m.process.Manifest(), opened: m.grants.Open}
		if m.process != before.processOf(name) {
			e.prepare = func(p *catalog.Plugin) error { return f.tables.Prepare(ctx, p.Own) }
		}
		switch {
		case m.bundled():
			bundled = append(bundled, e)
		case before.processOf(name) != nil:
			running = append(running, e)
		default:
			fresh = append(fresh, e)
		}
	}
	return slices.Concat(bundled, running, fresh)
}

func (f *Fleet) logFailures(members, before roster) {
	for name, m := range members {
		old := cmp.Or(before[name], new(member))
		_, waits := errors.AsType[*waitingError](m.failure)
		switch {
		case m.failure == nil || m.failure.Error() == fmt.Sprint(old.failure):
		case waits:
			f.options.Log.Warn("plugin is waiting", "plugin", name, "reason", m.failure)
		default:
			f.options.Log.Error("plugin refused", "plugin", name, "reason", m.failure)
		}
	}
}
