package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// unlimited, as a load's duration or calls, leaves the other to end it.
const unlimited = math.MaxInt

// answerTimeout ends a run in which a server has stopped answering.
const answerTimeout = time.Minute

// A load is connections that each make a call as soon as the last is answered.
type load struct {
	endpoint    endpoint
	connections int
	// The load ends with whichever of these runs out first.
	duration time.Duration
	calls    int
	// prepare makes x the nth call. Each n from 0 is used once.
	prepare func(x *exchange, n int)
}

// A sample is what one round measured.
type sample struct {
	calls    int
	elapsed  time.Duration
	p50, p99 time.Duration
	cpu      time.Duration

	ready time.Duration
	// memory is in bytes.
	memory int
	// idleShare is the part of a core that a server with nothing to do used.
	idleShare float64
}

func (s sample) String() string {
	return fmt.Sprintf("%6.0f calls/s  p50 %6.2f ms  p99 %6.2f ms", rate.of(s), p50.of(s), p99.of(s))
}

// run stops at the first answer that is wrong.
func (l load) run(ctx context.Context) (sample, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	latencies := make([][]time.Duration, l.connections)
	var next atomic.Int64
	began := time.Now()
	for i := range latencies {
		group.Go(func() (err error) {
			latencies[i], err = l.drive(groupCtx, began, &next)
			return err
		})
	}
	if err := group.Wait(); ctx.Err() != nil {
		return sample{}, context.Cause(ctx)
	} else if err != nil {
		return sample{}, err
	}
	return summarize(time.Since(began), slices.Concat(latencies...)), nil
}

// drive is one connection's share of the load.
func (l load) drive(ctx context.Context, began time.Time, next *atomic.Int64) ([]time.Duration, error) {
	conn, err := dial(l.endpoint)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var latencies []time.Duration
	var x exchange
	for time.Since(began) < l.duration {
		n := int(next.Add(1) - 1)
		if n >= l.calls {
			break
		}
		l.prepare(&x, n)
		sent := time.Now()
		_ = conn.SetDeadline(sent.Add(answerTimeout)) // It fails only if the write will.
		answer, err := conn.roundTrip(&x)
		if err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(sent))
		if err := x.check(answer); err != nil {
			return nil, err
		}
	}
	return latencies, nil
}

func summarize(elapsed time.Duration, latencies []time.Duration) sample {
	s := sample{calls: len(latencies), elapsed: elapsed}
	if s.calls > 0 {
		slices.Sort(latencies)
		s.p50, s.p99 = latencies[(s.calls-1)/2], latencies[(s.calls-1)*99/100]
	}
	return s
}
