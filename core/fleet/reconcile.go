package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/relay"
)

// reconcile puts the stored set in force, and returns the draft that read it.
// Of the plugins that failed before, only the one named retry and those whose
// obstacle may have gone are started again.
func (f *Fleet) reconcile(ctx context.Context, retry string) (*ledger.Draft, error) {
	f.changing.Lock()
	defer f.changing.Unlock()
	if err := f.lifetime.Err(); err != nil {
		return nil, err
	}
	d := f.ledger.Draft()
	members, err := f.wanted(ctx, d)
	if err != nil {
		return nil, err
	}
	before := *f.members.Load()
	started := f.startMissing(ctx, members, before, retry)
	f.pipeline.Switch(f.assemble(ctx, members, before))
	f.members.Store(&members)

	for name, m := range members {
		if m.failure != nil && m.failure.Error() != fmt.Sprint(before[name].failure) {
			f.options.Log.Error("plugin refused", "plugin", name, "reason", m.failure)
		}
		for _, process := range []*host.Plugin{before[name].process, started[name]} {
			if process != nil && process != m.process {
				f.retire(process)
			}
		}
	}
	return d, nil
}

// startMissing gives each enabled member a process or a failure, and returns
// the processes that are new.
func (f *Fleet) startMissing(
	ctx context.Context,
	members, before map[string]member,
	retry string,
) map[string]*host.Plugin {
	var mutex sync.Mutex
	var starting sync.WaitGroup
	started := map[string]*host.Plugin{}
	set := func(m member) {
		mutex.Lock()
		defer mutex.Unlock()
		members[m.spec.Name] = m
		if m.process != before[m.spec.Name].process {
			started[m.spec.Name] = m.process
		}
	}
	for _, m := range slices.Collect(maps.Values(members)) {
		old := before[m.spec.Name]
		again := old.failure != nil && (m.spec.Name == retry || old.mayRecover() || catalog.LacksDependency(old.failure))
		switch {
		case !m.enabled:
		case old.enabled && old.spec.SHA256 == m.spec.SHA256 && !again:
			set(old)
		default:
			starting.Go(func() {
				m.process, m.failure = f.launch(ctx, m.spec)
				set(m)
			})
		}
	}
	starting.Wait()
	return started
}

// launch starts a process, which must call itself by the name that it has here.
func (f *Fleet) launch(ctx context.Context, spec host.Spec) (*host.Plugin, error) {
	process, err := f.host.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	if name := process.Manifest().Name; name != spec.Name {
		f.retire(process)
		return nil, fmt.Errorf("it calls itself %.40q", name)
	}
	return process, nil
}

// assemble returns the lineup of the members that are fit for it, and records
// why the others are not. Where an upgrade is refused, the old process stays.
func (f *Fleet) assemble(ctx context.Context, members, before map[string]member) *call.Lineup {
	lineup := &call.Lineup{Catalog: f.base.Catalog, Handlers: maps.Clone(f.base.Handlers)}
	pending := f.inPrecedence(members, before)
	for len(pending) > 0 {
		// Plugins go in after those that they need. Once a pass adds none,
		// the next refuses whichever still lack one.
		var waiting []string
		for _, name := range pending {
			m := members[name]
			if err := f.enlist(ctx, lineup, m.process, before[name].process); catalog.LacksDependency(err) {
				waiting = append(waiting, name)
			} else if err != nil {
				members[name] = f.fallBack(ctx, lineup, m, before[name], err)
			}
		}
		if len(waiting) == len(pending) {
			name := waiting[0]
			m := members[name]
			members[name] = f.fallBack(ctx, lineup, m, before[name], f.enlist(ctx, lineup, m.process, nil))
			waiting = waiting[1:]
		}
		pending = waiting
	}
	return lineup
}

// inPrecedence names the members with a process, those first that keep a name
// when two claim it: the bundled, then those that were running. A member whose
// new binary did not start gets its old process back.
func (f *Fleet) inPrecedence(members, before map[string]member) []string {
	var groups [3][]string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		m := members[name]
		if m.enabled && m.process == nil {
			m.process = before[name].process
			members[name] = m
		}
		switch {
		case m.process == nil:
		case m.spec.SHA256 == "":
			groups[0] = append(groups[0], name)
		case before[name].process != nil:
			groups[1] = append(groups[1], name)
		default:
			groups[2] = append(groups[2], name)
		}
	}
	return slices.Concat(groups[:]...)
}

func (f *Fleet) fallBack(ctx context.Context, lineup *call.Lineup, m, old member, failure error) member {
	refused := m.process
	m.process, m.failure = nil, failure
	if old.process != nil && old.process != refused && f.enlist(ctx, lineup, old.process, old.process) == nil {
		m.process = old.process
	}
	return m
}

// enlist adds a process to a lineup, and prepares its tables unless it is the
// one that was running.
func (f *Fleet) enlist(ctx context.Context, lineup *call.Lineup, process, running *host.Plugin) error {
	manifest := process.Manifest()
	next, err := lineup.Catalog.With(manifest)
	if err != nil {
		return err
	}
	if process != running {
		if err := f.tables.Prepare(ctx, next.Plugin(manifest.Name).Own); err != nil {
			return err
		}
	}
	lineup.Catalog, lineup.Handlers[manifest.Name] = next, relay.Handler{Process: process}
	return nil
}
