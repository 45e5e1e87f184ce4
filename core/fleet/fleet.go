// Package fleet keeps this node's plugin processes, and the pipeline's lineup,
// in step with the enabled set in the database.
//
// A change starts the new processes, switches the lineup, and then drains the
// old ones. A plugin that cannot start, or whose manifest or tables are refused,
// is left out with its reason, and the others carry on.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/records"
)

// drainTimeout is how long a replaced process may take to finish its calls.
const drainTimeout = 35 * time.Second

const retryInterval = 2 * time.Second

// Options are a fleet's settings.
type Options struct {
	Bundled []host.Spec
	// Pinned, unless it is nil, is the enabled set, whatever the database says.
	Pinned []string
	// Directory holds installed binaries, each named by its SHA-256.
	Directory string
	Log       hclog.Logger
}

// A Fleet is the plugins of one node.
type Fleet struct {
	options  Options
	host     *host.Host
	ledger   *ledger.Ledger
	tables   records.Tables
	pipeline *call.Pipeline
	// base is the core's own tools.
	base *call.Lineup

	// changing admits one change of members at a time.
	changing sync.Mutex
	members  atomic.Pointer[map[string]member]

	lifetime context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// A member is a bundled or installed plugin.
type member struct {
	spec    host.Spec
	enabled bool
	// process is nil unless the plugin is in the lineup.
	process *host.Plugin
	// failure says why an enabled plugin, or its newest binary, is not running.
	failure error
}

// New returns a fleet that runs nothing until Start.
func New(stores *call.Stores, pipeline *call.Pipeline, options Options) (*Fleet, error) {
	processes, err := host.New(options.Log)
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		options:  options,
		host:     processes,
		ledger:   stores.Ledger,
		tables:   records.Tables{Dialect: stores.Dialect, Ledger: stores.Ledger},
		pipeline: pipeline,
	}
	f.lifetime, f.stop = context.WithCancel(context.Background())
	f.members.Store(&map[string]member{})
	return f, nil
}

// Start gives every enabled plugin its first start, on top of the core's own
// tools, and follows later changes that any node makes.
func (f *Fleet) Start(ctx context.Context, base *call.Lineup) error {
	f.base = base
	f.pipeline.Switch(base)
	seen, err := f.reconcile(ctx, "")
	if err != nil {
		return err
	}
	members := *f.members.Load()
	for _, name := range f.options.Pinned {
		if _, known := members[name]; !known {
			return fmt.Errorf("MORTISE_PLUGINS names %q, which is neither bundled nor installed; there are %v",
				name, slices.Sorted(maps.Keys(members)))
		}
	}
	f.workers.Go(func() { f.follow(seen) })
	return nil
}

// follow reconciles after each change, and at intervals while something that
// may pass stands in the way.
func (f *Fleet) follow(seen *ledger.Draft) {
	for {
		patience := time.Hour
		if slices.ContainsFunc(slices.Collect(maps.Values(*f.members.Load())), member.mayRecover) {
			patience = retryInterval
		}
		ctx, cancel := context.WithTimeout(f.lifetime, patience)
		_ = seen.Wait(ctx) // Looking again is right whatever ended the wait.
		cancel()

		next, err := f.reconcile(f.lifetime, "")
		for ; err != nil; next, err = f.reconcile(f.lifetime, "") {
			select {
			case <-time.After(retryInterval):
				f.options.Log.Warn("the enabled plugins could not be read", "cause", err)
			case <-f.lifetime.Done():
				return
			}
		}
		seen = next
	}
}

// mayRecover reports whether a member failed for want of its binary, which an
// operator may yet copy to this node, or of the database.
func (m member) mayRecover() bool {
	return errors.Is(m.failure, os.ErrNotExist) || database.Down(m.failure)
}

// Apply puts the stored set in force now, and gives the named plugin another
// start if it had failed.
func (f *Fleet) Apply(ctx context.Context, name string) {
	if _, err := f.reconcile(ctx, name); err != nil {
		f.options.Log.Warn("the enabled plugins could not be read", "cause", err)
	}
}

// Close ends every plugin process.
func (f *Fleet) Close(ctx context.Context) {
	f.stop()
	f.changing.Lock()
	for _, m := range *f.members.Load() {
		if m.process != nil {
			f.workers.Go(func() { m.process.Stop(ctx) })
		}
	}
	f.changing.Unlock()
	f.workers.Wait()
	f.host.Close()
}

// retire stops a process once its calls in flight have finished.
func (f *Fleet) retire(process *host.Plugin) {
	f.workers.Go(func() {
		ctx, cancel := context.WithTimeout(f.lifetime, drainTimeout)
		defer cancel()
		process.Stop(ctx)
	})
}
