package host_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mortise/mortise/core/host"
)

// pastPatience is longer than an idle plugin may stay silent.
const pastPatience = 6 * time.Second

func TestAKilledPluginCostsOnlyItsCallsInFlight(t *testing.T) {
	h, _ := newHost(t)
	victim, err := h.Start(t.Context(), self("as-plugin"))
	must(t, err)
	bystander, err := h.Start(t.Context(), self("as-plugin"))
	must(t, err)
	lost := sleepIn(t.Context(), victim, time.Minute)
	spared := sleepIn(t.Context(), bystander, 200*time.Millisecond)

	signal(t, victim.Status().PID, syscall.SIGKILL)
	wantUnavailable(t, <-lost, "the probe plugin")
	must(t, <-spared)
	wantIn(t, awaitRestart(t, victim).LastError, "signal: killed")
	call(t, victim, "echo", "")
}

func TestAPanicReachesTheOperatorAndNotTheCaller(t *testing.T) {
	p, log := start(t, self("as-plugin"))
	_, err := try(t.Context(), p, "panic", "private detail")
	wantUnavailable(t, err, "failed during the call")
	wantIn(t, awaitRestart(t, p).LastError, "panic: private detail")
	wantIn(t, log.String(), "program_test.go")
}

func TestAFrozenPluginIsKilledAndReplaced(t *testing.T) {
	t.Parallel()
	p, _ := start(t, self("as-plugin"))
	frozen := p.Status().PID
	inFlight := sleepIn(t.Context(), p, time.Minute)
	signal(t, frozen, syscall.SIGSTOP)

	wantUnavailable(t, <-inFlight, "failed during the call")
	wantIn(t, awaitRestart(t, p).LastError, "answered nothing")
	awaitDeath(t, frozen)
	call(t, p, "echo", "")
}

func TestAPluginThatIsShortOfProcessorTimeIsSpared(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a busy process from a frozen one")
	}
	t.Parallel()
	// One handler keeps the only thread, so health checks go unanswered.
	p, _ := start(t, script(t, "export GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1; PLUGIN;"))
	before := p.Status()
	go try(t.Context(), p, "spin", "") //nolint:errcheck // It never answers.
	time.Sleep(pastPatience)
	if after := p.Status(); after != before {
		t.Fatalf("got %+v, want %+v", after, before)
	}
}

func TestGrandchildrenDieWithThePlugin(t *testing.T) {
	p, _ := start(t, withPrograms())
	grandchild := atoi(t, call(t, p, "spawn", ""))
	signal(t, p.Status().PID, syscall.SIGKILL)
	awaitDeath(t, grandchild)
	awaitRestart(t, p)

	grandchild = atoi(t, call(t, p, "spawn", ""))
	p.Stop(t.Context())
	awaitDeath(t, grandchild)
}

func TestAChangedManifestIsRefusedUntilItChangesBack(t *testing.T) {
	spec := script(t, "PLUGIN;")
	p, _ := start(t, spec)
	rewrite(t, spec, "export VERSION=2; PLUGIN;")
	signal(t, p.Status().PID, syscall.SIGKILL)
	eventually(t, "it is refused", func() bool { return strings.Contains(p.Status().LastError, "manifest") })
	_, err := try(t.Context(), p, "echo", "")
	wantUnavailable(t, err, "is restarting")

	rewrite(t, spec, "PLUGIN;")
	if status := awaitRestart(t, p); status.State != host.Running {
		t.Fatalf("got %+v", status)
	}
}

func TestRestartsBackOff(t *testing.T) {
	spec := script(t, "PLUGIN;")
	p, _ := start(t, spec)
	rewrite(t, spec, fmt.Sprintf("echo >> '%s.launches'", spec.Path))
	began := time.Now()
	signal(t, p.Status().PID, syscall.SIGKILL)
	eventually(t, "the fourth attempt", func() bool {
		launches, _ := os.ReadFile(spec.Path + ".launches")
		return len(launches) >= 4
	})
	if took := time.Since(began); took < (50+100+200+400)*time.Millisecond {
		t.Fatalf("four attempts took only %s", took)
	}
}
