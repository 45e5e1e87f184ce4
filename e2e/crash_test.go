package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

// A persistentPublisher posts numbered messages in one run, and repeats each
// call until it is acknowledged.
type persistentPublisher struct {
	agent   *testbed.Caller
	channel string
	runID   string
	// acknowledged holds the answer to each message, in order.
	acknowledged []*testbed.Reply
}

func (p *persistentPublisher) publish(number int) *testbed.Reply {
	return p.agent.Call("messages.publish.v1", testbed.Args{
		"channel":         p.channel,
		"text":            fmt.Sprint("message ", number),
		"run_id":          p.runID,
		"idempotency_key": fmt.Sprint("key ", number),
	})
}

// run publishes until stop is set, and returns the first answer that is a refusal.
func (p *persistentPublisher) run(t *testing.T, progress *atomic.Int64, stop *atomic.Bool) *testbed.Reply {
	for {
		reply := p.publish(len(p.acknowledged))
		switch {
		case reply.Err != nil && t.Context().Err() == nil:
			time.Sleep(5 * time.Millisecond)
		case !reply.Succeeded():
			return reply
		default:
			p.acknowledged = append(p.acknowledged, reply)
			if progress.Add(1); stop.Load() {
				return reply
			}
		}
	}
}

func (p *persistentPublisher) verify(t *testing.T) {
	var want []string
	for _, reply := range p.acknowledged {
		want = append(want, reply.Text("message.id"))
	}
	history := testbed.Args{"channel": p.channel}
	stored := walkPages(t, p.agent, "messages.history.v1", history, "before", "messages.#.id")
	if slices.Reverse(stored); !slices.Equal(stored, want) {
		t.Errorf("stored: %v\nacknowledged: %v", stored, want)
	}

	const publishes = `events.#(tool=="messages.publish.v1")#.summary`
	events := walkPages(t, p.agent, "runs.get.v1", testbed.Args{"run_id": p.runID}, "after", publishes)
	if !slices.EqualFunc(events, want, strings.Contains) {
		t.Errorf("events: %q\nacknowledged: %v", events, want)
	}
	expectReplay(t, p.acknowledged[0], p.publish(0))
}

func TestKilledServerKeepsEveryAcknowledgedWriteExactlyOnce(t *testing.T) {
	const kills, writesBetweenKills = 3, 40
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		publishers := make([]*persistentPublisher, 8)
		for i := range publishers {
			channel := s.Channel()
			agent := s.Grant(channel, s.Agent(), "operator")
			publishers[i] = &persistentPublisher{agent: agent, channel: channel, runID: startRun(agent)}
		}

		var progress atomic.Int64
		var stop atomic.Bool
		finished := make(chan []*testbed.Reply, 1)
		go func() {
			finished <- allAtOnce(len(publishers), func(i int) *testbed.Reply {
				return publishers[i].run(t, &progress, &stop)
			})
		}()
		for range kills {
			goal := progress.Load() + writesBetweenKills
			testbed.Eventually(t, "more writes are acknowledged", func() bool {
				return progress.Load() >= goal || len(finished) > 0
			})
			s.Kill()
			s.Restart()
		}
		stop.Store(true)

		for i, last := range <-finished {
			last.OK()
			publishers[i].verify(t)
		}
	}, "MORTISE_PLUGINS=channels,messages")
}
