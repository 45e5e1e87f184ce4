// Package fleet keeps this node's plugin processes, and the pipeline's lineup,
// in step with what operators have chosen in the database.
//
// A choice is stored only once its process has started on the node that took
// it. Every node then starts the new process, switches the lineup, and drains
// the old. Where the new one fails the old stays, and a plugin with neither is
// left out with its reason while the others carry on.
package fleet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/records"
)

const retryInterval = 2 * time.Second

// Options are a fleet's settings.
type Options struct {
	Bundled []host.Spec
	// Pinned, unless it is nil, is the enabled set, whatever the database says.
	Pinned []string
	// Directory holds installed binaries, each named by its SHA-256. It lies
	// directly in the data directory.
	Directory string
	Log       hclog.Logger
}

// A Fleet is the plugins of one node.
type Fleet struct {
	options  Options
	host     *host.Host
	stores   *call.Stores
	tables   records.Tables
	pipeline *call.Pipeline
	censor   *censor
	// base is the core's own tools.
	base *call.Lineup

	// outlines holds manifests as they are without settings: a bundled plugin's
	// by its name, and a reviewed binary's by its SHA-256.
	outlines sync.Map
	// rehearsed holds, by revision, the processes that wait for their commit.
	rehearsed sync.Map

	// changing admits one change of members at a time, and guards stopTimers.
	changing   sync.Mutex
	members    atomic.Pointer[roster]
	stopTimers context.CancelFunc

	lifetime context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// New returns a fleet that runs nothing until Start.
func New(stores *call.Stores, pipeline *call.Pipeline, options Options) (*Fleet, error) {
	censor := newCensor(options.Log)
	processes, err := host.New(censor.logger(), filepath.Dir(options.Directory))
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		options:    options,
		host:       processes,
		stores:     stores,
		tables:     records.Tables{Dialect: stores.Dialect, Ledger: stores.Ledger},
		pipeline:   pipeline,
		censor:     censor,
		stopTimers: func() {},
	}
	f.lifetime, f.stop = context.WithCancel(context.Background())
	f.members.Store(&roster{})
	return f, nil
}

// Start gives every enabled plugin its first start, on top of the core's own
// tools, and follows later changes that any node makes.
func (f *Fleet) Start(ctx context.Context, base *call.Lineup) error {
	f.base = base
	f.pipeline.Switch(base)
	seen, err := f.reconcile(ctx)
	if err != nil {
		return err
	}
	known := f.inForce().names()
	for _, name := range f.options.Pinned {
		if !slices.Contains(known, name) {
			return fmt.Errorf("MORTISE_PLUGINS names %q, which is neither bundled nor installed; there are %v",
				name, known)
		}
	}
	f.workers.Go(func() { f.follow(seen) })
	return nil
}

// inForce returns the members as this node runs them. They must not be changed.
func (f *Fleet) inForce() roster { return *f.members.Load() }

// follow reconciles after each change, and at intervals while something that
// may pass stands in the way.
func (f *Fleet) follow(seen *ledger.Draft) {
	for {
		patience := time.Hour
		for _, m := range f.inForce() {
			if m.mayRecover() {
				patience = retryInterval
			}
		}
		ctx, cancel := context.WithTimeout(f.lifetime, patience)
		_ = seen.Wait(ctx) // Looking again is right whatever ended the wait.
		cancel()

		for seen = f.apply(); seen == nil; seen = f.apply() {
			select {
			case <-time.After(retryInterval):
			case <-f.lifetime.Done():
				return
			}
		}
	}
}

// Apply puts the stored choices in force now.
func (f *Fleet) Apply() { f.apply() }

// apply returns the draft that read the choices, or nil if none could.
func (f *Fleet) apply() *ledger.Draft {
	seen, err := f.reconcile(f.lifetime)
	if err != nil && f.lifetime.Err() == nil {
		f.options.Log.Warn("the enabled plugins could not be read", "cause", err)
	}
	return seen
}

// Close ends every plugin process. Calls in flight may finish until ctx ends.
func (f *Fleet) Close(ctx context.Context) {
	f.stop()
	f.changing.Lock()
	for _, m := range f.inForce() {
		if m.process != nil {
			f.workers.Go(func() { m.process.Stop(ctx) })
		}
	}
	f.changing.Unlock()
	f.workers.Wait()
	f.host.Close()
}
