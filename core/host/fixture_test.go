package host_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/sdk/wire"
)

// A logBuffer can be read while it is written.
type logBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func newHost(t testing.TB) (*host.Host, *logBuffer) {
	t.Helper()
	log := &logBuffer{}
	h, err := host.New(hclog.New(&hclog.LoggerOptions{Output: log}))
	must(t, err)
	t.Cleanup(h.Close)
	return h, log
}

func start(t testing.TB, spec host.Spec) (*host.Plugin, *logBuffer) {
	t.Helper()
	h, log := newHost(t)
	p, err := h.Start(t.Context(), spec)
	must(t, err)
	return p, log
}

// script returns a plugin that is a shell script, in which PLUGIN is the test's plugin.
func script(t *testing.T, body string) host.Spec {
	t.Helper()
	dir := t.TempDir()
	spec := host.Spec{
		Name:       "probe",
		Path:       filepath.Join(dir, "script"),
		Sandbox:    &wire.Sandbox{Programs: true},
		ReadPaths:  []string{self("").Path},
		WritePaths: []string{dir},
	}
	rewrite(t, spec, body)
	return spec
}

func rewrite(t *testing.T, spec host.Spec, body string) {
	t.Helper()
	body = strings.ReplaceAll(body, "PLUGIN;", fmt.Sprintf("exec '%s' as-plugin", self("").Path))
	replace(t, spec.Path, "#!/bin/sh\n"+body+"\n")
}

// replace puts a program at a path.
func replace(t *testing.T, path, content string) {
	t.Helper()
	syscall.ForkLock.RLock() // Other tests fork, and would keep the file busy.
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path+".new", []byte(content), 0o700))
	must(t, os.Rename(path+".new", path))
}

func countOne(*wire.Reads) *wire.Answers {
	return &wire.Answers{Answers: []*wire.Answer{{Count: 1}}}
}

func try(ctx context.Context, p *host.Plugin, tool, argument string) (string, error) {
	outcome, err := p.Call(ctx, &wire.Call{Tool: tool, Arguments: []byte(argument)}, countOne)
	return string(outcome.GetResult()), err
}

func call(t testing.TB, p *host.Plugin, tool, argument string) string {
	t.Helper()
	result, err := try(t.Context(), p, tool, argument)
	must(t, err)
	return result
}

// sleepIn returns once a call that takes so long is in flight.
func sleepIn(ctx context.Context, p *host.Plugin, duration time.Duration) <-chan error {
	inFlight, done := make(chan struct{}), make(chan error, 1)
	go func() {
		sleep := &wire.Call{Tool: "sleep", Arguments: fmt.Append(nil, duration.Milliseconds())}
		_, err := p.Call(ctx, sleep, func(*wire.Reads) *wire.Answers {
			close(inFlight)
			return &wire.Answers{}
		})
		done <- err
	}()
	<-inFlight
	return done
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantUnavailable(t *testing.T, err error, words string) {
	t.Helper()
	if !fault.Is(err, fault.Unavailable) || !strings.Contains(fault.From(err).Message, words) {
		t.Fatalf("got %v, want unavailable with %q", err, words)
	}
}

func wantIn(t *testing.T, text, words string) {
	t.Helper()
	if !strings.Contains(text, words) {
		t.Fatalf("%q lacks %q", text, words)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func awaitRestart(t *testing.T, p *host.Plugin) host.Status {
	t.Helper()
	eventually(t, "the plugin is back", func() bool { return p.Status().Restarts > 0 })
	return p.Status()
}

// awaitDeath takes a zombie for dead, since a container may have no reaper.
func awaitDeath(t *testing.T, pid int) {
	t.Helper()
	eventually(t, fmt.Sprintf("process %d is dead", pid), func() bool {
		if syscall.Kill(pid, 0) != nil {
			return true
		}
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
			return bytes.Contains(stat, []byte(") Z "))
		}
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return bytes.HasPrefix(state, []byte("Z"))
	})
}

func signal(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if pid <= 0 {
		t.Fatal("there is no process to signal")
	}
	must(t, syscall.Kill(pid, signal))
}

func atoi(t *testing.T, text string) int {
	t.Helper()
	number, err := strconv.Atoi(text)
	must(t, err)
	return number
}
