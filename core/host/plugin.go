package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/sdk/wire"
)

// The states of a plugin.
const (
	Running    = "running"
	Restarting = "restarting"
	Stopped    = "stopped"
)

// The pause before a restart doubles from minBackoff to maxBackoff, and starts
// over after a process has lived for maxBackoff.
const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = 5 * time.Second
)

var errManifestChanged = errors.New(
	"its manifest is not the one that it first gave; disable and enable it to accept the change")

// Status is how a plugin is doing.
type Status struct {
	// State is Running, Restarting or Stopped.
	State string
	// PID is zero unless the plugin is running.
	PID int
	// Restarts counts the times that it came back.
	Restarts int
	// LastError says why it last went down or failed to come back, or that it
	// floods the log.
	LastError string
	// Sandbox is the level of confinement reached.
	Sandbox string
}

// A Plugin is a supervised program. Its methods are safe for concurrent use.
type Plugin struct {
	host     *Host
	spec     Spec
	log      hclog.Logger
	journal  *journal
	manifest *wire.Manifest

	// running is nil between one process and the next.
	running atomic.Pointer[instance]
	// stopping turns new calls away while those in flight drain.
	stopping atomic.Bool

	// life ends when the plugin is to be killed for good, and gone then closes.
	life context.Context
	end  context.CancelFunc
	gone chan struct{}

	mu        sync.Mutex
	restarts  int
	lastError string
}

func newPlugin(host *Host, spec Spec) *Plugin {
	log := host.log.With("plugin", spec.Name)
	p := &Plugin{host: host, spec: spec, log: log, gone: make(chan struct{})}
	p.journal = newJournal(log, func() { p.report("plugin floods the log", errFlood) })
	p.life, p.end = context.WithCancel(host.life)
	return p
}

// Manifest returns what the plugin declared. It must not be changed.
func (p *Plugin) Manifest() *wire.Manifest { return p.manifest }

// Status returns how the plugin is doing now.
func (p *Plugin) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := Status{State: Restarting, Restarts: p.restarts, LastError: p.lastError, Sandbox: p.spec.sandboxLevel()}
	if p.stopped() {
		status.State = Stopped
	} else if in := p.running.Load(); in != nil {
		status.State, status.PID = Running, in.process.pid()
	}
	return status
}

// Stop refuses new calls, lets those in flight finish until ctx ends, and
// kills the plugin. It returns once the process is gone.
func (p *Plugin) Stop(ctx context.Context) {
	p.stopping.Store(true)
	if in := p.running.Load(); in != nil {
		in.streams.drain(ctx)
	}
	p.end()
	<-p.gone
}

func (p *Plugin) stopped() bool { return p.stopping.Load() || p.life.Err() != nil }

// supervise replaces each instance that ends, until the plugin is stopped.
func (p *Plugin) supervise(in *instance) {
	defer close(p.gone)
	backoff := minBackoff
	for in != nil {
		began := time.Now()
		in.watch()
		p.running.Store(nil)
		p.report("plugin is down", in.release())
		if time.Since(began) >= maxBackoff {
			backoff = minBackoff
		}
		for in = nil; in == nil && p.pause(backoff); backoff = min(2*backoff, maxBackoff) {
			in = p.restart()
		}
	}
}

// pause waits, and reports whether the plugin is still wanted.
func (p *Plugin) pause(delay time.Duration) bool {
	select {
	case <-time.After(delay):
	case <-p.life.Done():
	}
	return !p.stopped()
}

// restart returns the new running instance, or nil.
func (p *Plugin) restart() *instance {
	in, err := p.launch(p.life)
	if err == nil && !proto.Equal(in.manifest, p.manifest) {
		in.process.kill(errManifestChanged)
		err = in.release()
	}
	if err != nil {
		p.report("plugin did not restart", err)
		return nil
	}
	p.mu.Lock()
	p.restarts++
	p.running.Store(in)
	p.mu.Unlock()
	p.log.Info("plugin restarted", "pid", in.process.pid())
	return in
}

func (p *Plugin) report(event string, reason error) {
	if p.stopped() {
		return
	}
	p.log.Error(event, "reason", reason)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastError = reason.Error()
}
