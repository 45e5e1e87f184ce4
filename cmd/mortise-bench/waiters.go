package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// waitersWorkload has agents wait, each on a channel of its own.
const waitersWorkload = "waiters"

// A round must end before the waits run out, after 50 s.
const (
	longestParking = 20 * time.Second
	longestIdle    = 10 * time.Second
	wokenEachRound = 500
)

var waitersFigures = []figure{
	{metric: metric{label: "idle CPU % of a core, at most", decimals: 1, of: func(s sample) float64 {
		return 100 * s.idleShare
	}}, under: 1},
	{metric: memory},
	{metric: p50},
	{metric: p99, under: 50},
}

// A waiter is an agent, its channel and, during a round, its parked call.
type waiter struct {
	agent   endpoint
	channel string
	call    exchange
	conn    *connection
}

// runWaiters has a server of its own, whose memory no other workload has grown.
func (b *bench) runWaiters(ctx context.Context) error {
	c, err := b.launch(ctx, launchMortise)
	if err != nil {
		return err
	}
	defer c.process.stop()
	m := c.server.(*mortise)
	fmt.Fprintf(b.progress, "preparing %d agents and their channels\n", b.Waiters)
	waiters, err := m.addWaiters(ctx, b.Waiters)
	if err != nil {
		return err
	}
	samples := make([]sample, b.Rounds)
	for round := range samples {
		if samples[round], err = b.waitRound(ctx, c.process, waiters); err != nil {
			return err
		}
		fmt.Fprintf(b.progress, "%-12s round %d  %-8s %s\n", waitersWorkload, round+1, c.name, samples[round])
	}
	b.report.add(waitersWorkload, waitersFigures, [][]sample{samples})
	return nil
}

func (m *mortise) addWaiters(ctx context.Context, count int) ([]*waiter, error) {
	waiters, prefix := make([]*waiter, count), freshName()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(setUpConnections)
	for i := range waiters {
		w := &waiter{channel: fmt.Sprint(prefix, "-", i)}
		waiters[i] = w
		group.Go(func() (err error) {
			w.agent, err = m.addAgent(ctx, w.channel, w.channel)
			return err
		})
	}
	return waiters, group.Wait()
}

// waitRound parks every waiter, looks at the idle server, and wakes some.
func (b *bench) waitRound(ctx context.Context, server *process, waiters []*waiter) (s sample, err error) {
	for _, w := range waiters {
		if w.conn, err = dial(w.agent); err != nil {
			return s, err
		}
		defer w.conn.Close()
		w.call.call("notifications.watch.v1", `{"channel":"%s","after":"now","wait_seconds":50}`, w.channel)
		if err := w.conn.send(&w.call); err != nil {
			return s, err
		}
	}
	server.awaitQuiet()
	idleShare, memory := server.cpuShare(min(b.Duration, longestIdle)), server.memory()

	woken := waiters[:min(len(waiters), wokenEachRound)]
	latencies, began := make([]time.Duration, len(woken)), time.Now()
	for n, w := range woken {
		if latencies[n], err = w.wake(compose(n)); err != nil || ctx.Err() != nil {
			return s, errors.Join(err, context.Cause(ctx))
		}
	}
	s = summarize(time.Since(began), latencies)
	s.idleShare, s.memory = idleShare, memory
	return s, expectSilence(waiters[len(woken):])
}

// wake returns the time from sending a publish to the waiter's answer.
func (w *waiter) wake(news message) (time.Duration, error) {
	publisher, err := dial(w.agent)
	if err != nil {
		return 0, err
	}
	defer publisher.Close()
	var publish exchange
	publish.call("notifications.publish.v1", `{"channel":"%s","card":{"title":"%s"},"idempotency_key":"%s"}`,
		w.channel, news, freshName())

	sent := time.Now()
	_ = w.conn.SetDeadline(sent.Add(answerTimeout)) // It fails only if the read will.
	if err := publisher.send(&publish); err != nil {
		return 0, err
	}
	err = w.conn.expect(&w.call, news)
	latency := time.Since(sent)
	_ = publisher.SetDeadline(time.Now().Add(answerTimeout))
	return latency, errors.Join(publisher.expect(&publish, news), err)
}

// expect reads an answer that holds one notification, with the news as its title.
func (c *connection) expect(x *exchange, news message) error {
	answer, err := c.receive(x)
	if err != nil {
		return err
	}
	x.want[0], x.marks = string(news), copiesInAnswer
	return x.check(answer)
}

// expectSilence checks that waiters with no news have had no answer.
func expectSilence(waiters []*waiter) error {
	var group errgroup.Group
	for _, w := range waiters {
		group.Go(func() error {
			_ = w.conn.SetDeadline(time.Now().Add(settleTime / 10)) // It fails only if the read will.
			if answer, err := w.conn.receive(&w.call); !errors.Is(err, os.ErrDeadlineExceeded) {
				return errors.Join(fmt.Errorf("a waiter with no news stopped waiting: %.500s", answer), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// awaitQuiet gives the server time to park every call that it has been sent,
// and then to hand back the memory that this took, which it does once.
func (p *process) awaitQuiet() {
	const quietShare, quietLength = 0.01, 5 * time.Second
	for began := time.Now(); time.Since(began) < longestParking; {
		if share := p.cpuShare(quietLength); share > 0 && share < quietShare {
			return
		}
	}
}

// cpuShare watches the server for a time, and returns the most of a core that
// it can have used, given that CPU time is counted in ticks.
func (p *process) cpuShare(length time.Duration) float64 {
	before := p.cpuTime()
	time.Sleep(length)
	if before == 0 {
		return 0
	}
	return float64(p.cpuTime()-before+clockTick) / float64(length)
}
