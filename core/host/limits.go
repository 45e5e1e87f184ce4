package host

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mortise/mortise/core/sandbox"
)

// What a plugin and its programs may take together.
const (
	defaultMemoryMiB = 512
	maxProcesses     = 64
	maxThreads       = 2048
)

// The time from one look at a plugin's usage to the next doubles while it has
// no calls and does not grow, since each look costs an idle server CPU.
const (
	measureInterval = 100 * time.Millisecond
	restingInterval = time.Second
)

// A plugin is suspected of spinning from the moment that a call is abandoned.
// Its score rises by one each time that it is found working with no call to
// work on, and falls by restWeight each time that it is found at rest.
const (
	restWeight    = 5
	clearedScore  = -3 * restWeight
	spinningScore = 30
)

// errOverLimit is part of the reason for killing a plugin that took too much.
// Such a reason holds none of the plugin's own words.
var errOverLimit = errors.New("was killed")

func (s Spec) memoryMiB() int64 { return int64(cmp.Or(s.Sandbox.GetMemoryMib(), defaultMemoryMiB)) }

// enforceLimits kills the process once it takes too much, and returns when its
// life ends.
func (p *process) enforceLimits() {
	var last sandbox.Usage
	for interval := measureInterval; p.pause(interval); {
		usage := p.group().Usage()
		if excess := p.excess(usage); excess != "" {
			p.kill(fmt.Errorf("it %w for %s", errOverLimit, excess))
		}
		interval = min(2*interval, restingInterval)
		grew := usage.MemoryBytes > last.MemoryBytes || usage.Threads > last.Threads
		if called := p.called.Swap(false); called || grew {
			interval = measureInterval
		}
		last = usage
	}
}

// noteCall ends a rest, so that a call is watched from its start.
func (p *process) noteCall() {
	if !p.called.Load() && !p.called.Swap(true) {
		select {
		case p.stirred <- struct{}{}:
		default:
		}
	}
}

// pause waits for the next look, and reports whether the process still lives.
func (p *process) pause(interval time.Duration) bool {
	stirred := p.stirred
	if interval == measureInterval {
		stirred = nil
	}
	select {
	case <-p.life.Done():
		return false
	case <-stirred:
	case <-time.After(interval):
	}
	return true
}

func (p *process) excess(usage sandbox.Usage) string {
	switch {
	case usage.Processes > maxProcesses:
		return fmt.Sprintf("running more than %d processes", maxProcesses)
	case usage.Threads > maxThreads:
		return fmt.Sprintf("running more than %d threads", maxThreads)
	case usage.MemoryBytes > p.spec.memoryMiB()<<20:
		return fmt.Sprintf("using more than its %d MiB of memory", p.spec.memoryMiB())
	default:
		return ""
	}
}

// suspectSpinning follows a call that was abandoned. A handler cannot be stopped
// from outside, so one that never rests costs its plugin the process, at a
// moment when no call is in flight.
func (in *instance) suspectSpinning() {
	if !in.suspected.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer in.suspected.Store(false)
		if in.spins() {
			in.process.kill(fmt.Errorf("it %w for keeping a processor busy after its call had ended", errOverLimit))
		}
	}()
}

func (in *instance) spins() bool {
	for score := 0; score < spinningScore; {
		select {
		case <-in.process.life.Done():
			return false
		case <-time.After(measureInterval):
		}
		switch {
		case !in.process.group().Busy():
			if score -= restWeight; score <= clearedScore {
				return false
			}
		case in.streams.inFlight() == 0:
			score++
		}
	}
	return true
}
