// Package host runs plugins as child processes and carries calls to them.
//
// A plugin that has started once is supervised until it is stopped: when it
// dies or stops answering, its calls in flight fail as unavailable and it is
// started again, with the same manifest or not at all. A plugin runs in a
// sandbox with what its Spec grants, is killed when it takes too much of the
// machine, and does not outlive the core.
package host

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/sandbox"
	"github.com/mortise/mortise/sdk/wire"
)

var errClosed = errors.New("the server is shutting down")

// A Spec says how to run a plugin.
type Spec struct {
	// Name stands for the plugin in logs and errors.
	Name string
	Path string
	Args []string
	// SHA256, in hexadecimal, is verified at every launch if it is set.
	SHA256 string
	// Settings is the JSON object that the plugin is sent at every launch. It is
	// nil when only the manifest is wanted.
	Settings []byte

	// Sandbox is what the plugin is granted, and nil is nothing.
	Sandbox *wire.Sandbox
	// Directory is the plugin's own, made at launch if Sandbox grants one.
	Directory string
	// ReadPaths and WritePaths are what the operator grants besides.
	ReadPaths  []string
	WritePaths []string
	// Unconfined is the operator's choice to run the plugin with no sandbox.
	Unconfined bool
}

// A Host owns the processes of its plugins.
type Host struct {
	log       hclog.Logger
	directory *directory
	spawns    chan func()
	// private are the directories that no grant opens to a plugin.
	private []string

	// life ends when the host closes, and every process with it.
	life context.Context
	end  context.CancelCauseFunc

	// mu orders additions to plugins before the end of life.
	mu      sync.Mutex
	plugins sync.WaitGroup
	closed  sync.Once
}

// New returns a host with no plugins. It removes what dead hosts left behind.
// No plugin sees into the private directories, beyond its own Directory.
func New(log hclog.Logger, private ...string) (*Host, error) {
	directory, err := newDirectory()
	if err != nil {
		return nil, fmt.Errorf("making a directory for plugins' sockets: %w", err)
	}
	h := &Host{log: log, directory: directory, spawns: make(chan func())}
	h.private = append(absolute(private), directory.path)
	if level := h.SandboxLevel(); level != sandbox.Full {
		log.Warn("this system cannot confine plugins fully", "sandbox", level)
	}
	h.life, h.end = context.WithCancelCause(context.Background())
	go h.runSpawns()
	return h, nil
}

// SandboxLevel says how far this system can confine a plugin. It is "none"
// where the system offers nothing.
func (h *Host) SandboxLevel() string { return sandbox.Policy{Network: true}.Level() }

// Start launches a plugin and reads its manifest. The context bounds only
// that; from then on the plugin is supervised until Stop or Close.
func (h *Host) Start(ctx context.Context, spec Spec) (*Plugin, error) {
	p := newPlugin(h, spec)
	first, err := h.admit(ctx, p)
	if err != nil {
		p.end()
		return nil, fmt.Errorf("plugin %s did not start: %w", spec.Name, err)
	}
	p.manifest = first.manifest
	p.running.Store(first)
	go func() {
		defer h.plugins.Done()
		p.supervise(first)
	}()
	return p, nil
}

// admit counts a plugin among those that Close waits for, if it launches.
func (h *Host) admit(ctx context.Context, p *Plugin) (*instance, error) {
	h.mu.Lock()
	if h.life.Err() != nil {
		h.mu.Unlock()
		return nil, errClosed
	}
	h.plugins.Add(1)
	h.mu.Unlock()

	first, err := p.launch(ctx)
	if err != nil {
		h.plugins.Done()
	}
	return first, err
}

// Close kills the plugins that still run, and returns once they are gone.
func (h *Host) Close() {
	h.closed.Do(func() {
		h.mu.Lock()
		h.end(errClosed)
		h.mu.Unlock()

		h.plugins.Wait()
		close(h.spawns)
		if err := h.directory.remove(); err != nil {
			h.log.Warn("could not remove the plugins' directory", "error", err)
		}
	})
}

// spawn starts a command from the host's own thread. Linux sends the
// parent-death signal when the thread that forked ends, not the process.
func (h *Host) spawn(command *exec.Cmd) error {
	started := make(chan error)
	h.spawns <- func() { started <- command.Start() }
	return <-started
}

func (h *Host) runSpawns() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for spawn := range h.spawns {
		spawn()
	}
}
