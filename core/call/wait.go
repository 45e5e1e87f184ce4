package call

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/outbox"
)

const (
	// maxWaiters bounds one principal's parked calls on a node.
	maxWaiters = 32
	// deliveryWait is how long a call waits for its delivery's outcome.
	deliveryWait = 5 * time.Second
	// absencePause is how often a feed that has news looks for its plugin.
	absencePause = 250 * time.Millisecond
)

// Drain ends every wait, now and later, for a server that is shutting down.
func (p *Pipeline) Drain() { p.drain() }

// waiting returns a context that ends after a time, or when ctx does, or when
// the server drains.
func (p *Pipeline) waiting(ctx context.Context, length time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, length)
	stop := context.AfterFunc(p.draining, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *call) takeWait() {
	seconds, _ := take[json.Number](c.Arguments, catalog.WaitArgument).Float64()
	c.wait = time.Duration(seconds * float64(time.Second))
}

// awaitNews parks a feed that found nothing, and attempts it again after each
// commit that touches what it read. The caller's credential and grants are among
// those reads, so a revocation ends the wait too. A parked call holds no plugin
// stream and no connection.
func (c *call) awaitNews(ctx context.Context) error {
	if c.wait == 0 || !c.work.caughtUp {
		return nil
	}
	leave, err := c.waiters.enter(c.Caller.Principal.ID)
	if err != nil {
		return err
	}
	defer leave()
	defer c.park()()
	parked, cancel := c.waiting(ctx, c.wait)
	defer cancel()

	for c.work.caughtUp && parked.Err() == nil && c.work.Draft.Wait(parked) == nil {
		if err := c.lookAgain(ctx, parked); err != nil {
			return err
		}
	}
	return nil
}

// lookAgain attempts a parked feed with its plugin as it is now. While that is
// away the empty answer stands, since an error would cost the caller its cursor.
// That answer's reads are stale, so the call is soon back here.
func (c *call) lookAgain(ctx, parked context.Context) error {
	empty, lineup := c.work, c.Pipeline.lineup.Load()
	if tool := lineup.Catalog.Tool(c.tool.Name); tool != nil && tool.Feed {
		c.lineup, c.tool = lineup, tool
		if err := c.settle(ctx); err == nil || fault.From(err).Code != fault.Unavailable {
			return err
		}
	}
	c.work = empty
	select {
	case <-time.After(absencePause):
	case <-parked.Done():
	}
	return nil
}

type waiters struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (w *waiters) enter(principalID string) (leave func(), err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.counts[principalID] == maxWaiters {
		failure := fault.New(fault.RateLimited, "you already have %d calls waiting, which is the limit", maxWaiters)
		failure.RetryAfterSeconds = 1
		return nil, failure
	}
	if w.counts == nil {
		w.counts = map[string]int{}
	}
	w.counts[principalID]++
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if w.counts[principalID]--; w.counts[principalID] == 0 {
			delete(w.counts, principalID)
		}
	}, nil
}

// awaitDelivery adds to the answer, of a first call or a replay, the outcome of
// the delivery that the call reports on.
func (c *call) awaitDelivery(ctx context.Context) error {
	w := c.work
	if w.reported == "" || c.job != nil {
		return nil
	}
	ctx, cancel := c.waiting(ctx, deliveryWait)
	defer cancel()
	job, err := outbox.Await(ctx, c.stores.Ledger, w.reported)
	switch {
	case err != nil || job == nil || job.Outcome == "":
		// The call has committed, so failing to look is no reason to fail it.
		w.Reveal("status", "pending")
	case job.Outcome == outbox.Unknown:
		return fault.New(fault.OutcomeUnknown,
			"it may have reached its target, and will not be sent again: %s", job.Reason)
	default:
		w.Reveal("status", job.Outcome)
		w.Reveal("response", job.Response)
		if job.Outcome == outbox.Failed {
			w.Reveal("reason", job.Reason)
		}
	}
	return nil
}

// Report makes the call's answers wait briefly for a delivery, and give its outcome.
func (w *Work) Report(jobID string) { w.reported, w.Draft.Entry.Reports = jobID, jobID }
