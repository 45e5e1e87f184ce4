// Package dispatch carries out the outbox's jobs, on every node at once.
//
// A node commits its claim on a job before it sends anything. If no outcome
// follows in time, a request is recorded as unknown and never sent again, while
// a mail is tried again. A follow-up finishes its job in its own commit, and so
// happens exactly once.
package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/outbox"
)

const (
	// laneWidth bounds the jobs of one lane that a node has under way.
	laneWidth = 16
	// pause is how long to leave a database that has failed alone.
	pause = time.Second
	// longestWait bounds how late a job is after the clock has been set.
	longestWait = time.Minute
	// stageTimeout leaves room for the slowest handler that a manifest may declare.
	stageTimeout = 11 * time.Minute
)

// Options are a dispatcher's settings.
type Options struct {
	Client outbound.Client
	// Mailer is nil on a node with no mail server.
	Mailer *Mailer
	// Alone says that no other node can be sending, so a claim that is found
	// at the start belongs to a dead process.
	Alone bool
	Log   hclog.Logger
}

// A Dispatcher is one node's worker.
type Dispatcher struct {
	*call.Stores
	pipeline *call.Pipeline
	options  Options

	mutex sync.Mutex
	// busy holds the lane of each job under way, by id.
	busy map[string]string
	// interrupt makes the loop look again, once a job has left its lane.
	interrupt context.CancelFunc

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start starts a dispatcher.
func Start(stores *call.Stores, pipeline *call.Pipeline, options Options) *Dispatcher {
	ctx, stop := context.WithCancel(context.Background())
	p := &Dispatcher{Stores: stores, pipeline: pipeline, options: options, busy: map[string]string{}, stop: stop}
	p.workers.Go(func() {
		for ctx.Err() == nil {
			if err := p.round(ctx); err != nil && ctx.Err() == nil {
				options.Log.Warn("the outbox could not be read", "cause", err)
				sleep(ctx, pause)
			}
		}
	})
	return p
}

// Close waits for the jobs under way, so that none of them ends as unknown.
func (p *Dispatcher) Close() {
	p.stop()
	p.workers.Wait()
}

// round starts the jobs that are due, and waits until more may be.
func (p *Dispatcher) round(lifetime context.Context) error {
	const batch = 64
	ctx, interrupt := context.WithCancel(lifetime)
	defer interrupt()
	busy, full := p.occupied(interrupt)

	d := p.Ledger.Draft()
	jobs, err := outbox.Next(lifetime, d, batch, busy, full)
	if err != nil {
		return err
	}
	wait, due := longestWait, 0
	for _, job := range jobs {
		if left := time.UnixMicro(job.DueAt).Sub(d.Now); left > 0 && !p.orphaned(job) {
			wait = min(wait, left)
			continue
		}
		due++
		if p.occupy(job) {
			p.workers.Go(func() { p.work(lifetime, job) })
		}
	}
	if due == batch {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_ = d.Wait(ctx) // Whatever ends the wait, the next round looks again.
	return nil
}

// orphaned reports whether a job, which this node does not have under way, was
// being sent by a process that is known to be gone.
func (p *Dispatcher) orphaned(job *outbox.Job) bool {
	return p.options.Alone && job.Stage == outbox.Sending
}

func (p *Dispatcher) occupied(interrupt context.CancelFunc) (ids, fullLanes []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.interrupt = interrupt
	counts := map[string]int{}
	for _, lane := range p.busy {
		if counts[lane]++; counts[lane] == laneWidth {
			fullLanes = append(fullLanes, lane)
		}
	}
	if p.options.Mailer == nil {
		fullLanes = append(fullLanes, outbox.Mail)
	}
	return slices.Collect(maps.Keys(p.busy)), fullLanes
}

func (p *Dispatcher) occupy(job *outbox.Job) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	inLane := 0
	for _, lane := range p.busy {
		if lane == job.Lane() {
			inLane++
		}
	}
	if inLane < laneWidth {
		p.busy[job.ID] = job.Lane()
	}
	return inLane < laneWidth
}

// work takes a job through one stage, which shutting down does not cut short.
func (p *Dispatcher) work(lifetime context.Context, job *outbox.Job) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(lifetime), stageTimeout)
	defer cancel()
	var err error
	switch job.Stage {
	case outbox.Queued:
		err = p.send(ctx, job)
	case outbox.Sending:
		err = p.settle(ctx, job, result{outcome: outbox.Unknown, reason: "the server stopped while it was sending"})
	default:
		err = p.follow(ctx, job)
	}
	if err != nil {
		p.options.Log.Warn("a job of the outbox will be tried again", "job", job.ID, "cause", err)
		sleep(lifetime, pause)
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.busy, job.ID)
	p.interrupt()
}

// advance commits what change does to a job, unless another node has moved it
// on since it was seen. It returns the job as changed, or nil.
func (p *Dispatcher) advance(
	ctx context.Context,
	seen *outbox.Job,
	change func(*ledger.Draft, *outbox.Job) error,
) (job *outbox.Job, err error) {
	err = p.Ledger.Transact(ctx, func(d *ledger.Draft) (err error) {
		job, err = outbox.Get(ctx, d, seen.ID)
		if job == nil || job.Stage != seen.Stage || job.Attempts != seen.Attempts {
			job = nil
			return err
		}
		d.Entry = ledger.Entry{Tool: "outbox." + job.Kind, ScopeID: job.ScopeID, Private: job.Private}
		if err := change(d, job); err != nil {
			return err
		}
		outbox.Save(d, job)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return job, nil
}

// backOff returns the wait after a number of attempts: 1 s, 4 s, 16 s and so
// on, up to an hour.
func backOff(attempts int) time.Duration {
	return min(time.Second<<(2*min(attempts-1, 6)), time.Hour)
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
