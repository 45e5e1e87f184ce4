package host_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/sdk/wire"
)

func TestConcurrentCallsGetTheirOwnOutcomes(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	var callers sync.WaitGroup
	for caller := range 600 {
		callers.Go(func() {
			want := strconv.Itoa(caller % 7)
			if got, err := try(t.Context(), p, "read", want); got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
	callers.Wait()
}

func TestAStreamIsReusedUnlessItsCallWasCancelled(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	first := call(t, p, "stream", "")
	if call(t, p, "stream", "") != first {
		t.Fatal("the second call opened a stream")
	}

	ctx, cancel := context.WithCancel(t.Context())
	done := sleepIn(ctx, p, time.Minute)
	cancel()
	wantUnavailable(t, <-done, "cancelled")
	if call(t, p, "stream", "") == first {
		t.Fatal("the cancelled stream was used again")
	}
}

func TestASlowHandlerCostsOnlyItsOwnCall(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	before := p.Status()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := try(ctx, p, "sleep", "60000")
	wantUnavailable(t, err, "did not answer in time")
	if call(t, p, "echo", "next") != "next" || p.Status() != before {
		t.Fatalf("the plugin was disturbed: %+v", p.Status())
	}
}

func TestCallsBeyondTheBoundWaitForATurn(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	for range 255 {
		sleepIn(t.Context(), p, time.Minute)
	}
	last, release := context.WithCancel(t.Context())
	sleepIn(last, p, time.Minute)

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := try(ctx, p, "echo", "")
	wantUnavailable(t, err, "did not answer in time")

	release()
	call(t, p, "echo", "")
}

func TestRoundTripsAreBounded(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	call(t, p, "read", "1000")
	_, err := try(t.Context(), p, "read", "1001")
	wantUnavailable(t, err, "more than 1000 times")
}

func TestMessagesAreBoundedInBothDirections(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	if large := strings.Repeat("x", 9<<20); call(t, p, "echo", large) != large {
		t.Fatal("a large message came back changed")
	}
	_, err := try(t.Context(), p, "echo", strings.Repeat("x", wire.MaxMessageBytes))
	wantUnavailable(t, err, "more than 16 MiB")
	_, err = try(t.Context(), p, "inflate", strconv.Itoa(wire.MaxMessageBytes))
	wantUnavailable(t, err, "more than 16 MiB")
	call(t, p, "echo", "")
}

func TestStopLetsCallsInFlightFinish(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	pid := p.Status().PID
	done := sleepIn(t.Context(), p, 500*time.Millisecond)
	go p.Stop(t.Context())
	eventually(t, "the plugin is stopping", func() bool { return p.Status().State == host.Stopped })

	_, err := try(t.Context(), p, "echo", "")
	wantUnavailable(t, err, "is stopped")
	must(t, <-done)
	awaitDeath(t, pid)
}

func TestStopCutsCallsThatOutlastItsDeadline(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	done := sleepIn(t.Context(), p, time.Minute)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	p.Stop(ctx)
	wantUnavailable(t, <-done, "failed during the call")
}

func BenchmarkCall(b *testing.B) {
	p, _ := start(b, self("as-plugin"))
	ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
	defer cancel()
	echo := &wire.Call{Tool: "echo", Arguments: make([]byte, 200)}
	b.ReportAllocs()
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(calls *testing.PB) {
		for calls.Next() {
			if _, err := p.Call(ctx, echo, countOne); err != nil {
				b.Error(err)
			}
		}
	})
}
