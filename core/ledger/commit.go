package ledger

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
)

const (
	maxQueued = 4096
	maxBatch  = 256
	// A connection that stalls is given up after batchTimeout.
	batchTimeout     = 20 * time.Second
	slowBatchTimeout = time.Hour
)

var (
	errStale   = errors.New("a read went stale")
	errStopped = fault.New(fault.Unavailable, "the server is shutting down; try again shortly")
)

// A submission is a draft that waits for the committer.
type submission struct {
	draft *Draft
	// taken is set by whoever comes first: the committer, to write the draft, or
	// its caller, to withdraw it. planned says that it was the committer.
	taken   atomic.Bool
	planned bool
	// refusal is why the present batch leaves it out.
	refusal error
	done    chan error
}

// commit applies a draft and returns once that is durable. It returns errStale,
// with nothing written, if something that the draft read has changed.
func (l *Ledger) commit(ctx context.Context, d *Draft) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d.seal()
	l.turns.yield(ctx, d)
	s := &submission{draft: d, done: make(chan error, 1)}
	select {
	case l.queue <- s:
	default:
		return fault.New(fault.Unavailable, "the server has too many writes waiting; try again shortly")
	}
	select {
	case err := <-s.done:
		return err
	case <-ctx.Done():
		return s.withdraw(ctx.Err())
	case <-l.stopped:
		return s.withdraw(errStopped)
	}
}

func (s *submission) withdraw(cause error) error {
	if s.taken.CompareAndSwap(false, true) {
		return cause
	}
	return outcomeUnknown(cause)
}

// seal does a draft's share of the commit on its own goroutine.
func (d *Draft) seal() {
	if d.Entry.Key != "" {
		d.Touch(d.Entry.idempotencyKey())
	}
	if d.Entry.Summary == "" && d.Entry.Refusal == "" {
		d.Entry.Summary = d.summary()
	}
	slices.Sort(d.touches)
	d.touches = slices.Compact(d.touches)
}

func outcomeUnknown(cause error) error {
	return fault.New(fault.OutcomeUnknown, "the database did not confirm the write; "+
		"repeat the call with the same idempotency key to find out").Because(cause)
}

// commitQueued commits together whatever queued up during the last commit.
func (l *Ledger) commitQueued(ctx context.Context) {
	for {
		select {
		case first := <-l.queue:
			l.commitBatch(ctx, gather(first, l.queue, maxBatch))
		case <-ctx.Done():
			return
		}
	}
}

func (l *Ledger) commitBatch(ctx context.Context, batch []*submission) {
	timeout := batchTimeout
	if slices.ContainsFunc(batch, func(s *submission) bool { return s.draft.Slow }) {
		timeout = slowBatchTimeout
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	known, started := l.tip.Load(), time.Now()
	err := l.db.Write(bounded, entriesFrom(known), func(unseen database.Rows) ([]database.Statement, error) {
		if err := l.learn(known, unseen); err != nil {
			return nil, err
		}
		return l.plan(batch), nil
	})
	l.tally.add(len(batch), time.Since(started))

	switch {
	case errors.Is(err, database.ErrRejected) && len(batch) > 1:
		// Halving finds the draft at fault and lets the others through.
		l.commitBatch(ctx, batch[:len(batch)/2])
		l.commitBatch(ctx, batch[len(batch)/2:])
		return
	case errors.Is(err, database.ErrUncertain):
		err = outcomeUnknown(err)
	}

	// Everything is published before anybody is answered, so that a draft
	// that lost to one of this batch sees the winner when it runs again.
	for _, s := range batch {
		if entry := &s.draft.Entry; err == nil && s.refusal == nil && entry.Tool != "" {
			l.publish(entry.Sequence, entry.At, s.draft.touches)
		}
	}
	for _, s := range batch {
		if s.refusal != nil {
			s.done <- s.refusal
		} else {
			s.done <- err
		}
	}
}

// plan numbers the drafts that may commit, and returns their statements. The
// write lock is held, and every earlier commit is known.
func (l *Ledger) plan(batch []*submission) []database.Statement {
	statements := make([]database.Statement, 0, 5*len(batch))
	touched := make(map[Key]struct{}, 4*len(batch))
	sequence := l.Head()
	at := max(time.Now().UnixMicro(), l.tip.Load().at)

	for _, s := range batch {
		d := s.draft
		s.planned = s.planned || s.taken.CompareAndSwap(false, true)
		if s.refusal = nil; !s.planned || d.Stale() || d.readAny(touched) {
			s.refusal = errStale
			continue
		}
		statements = append(statements, d.statements...)
		if d.Entry.Tool == "" {
			continue
		}
		sequence++
		d.Entry.Sequence, d.Entry.At = sequence, at
		statements = append(statements, d.Entry.insert(d.touches))
		for _, key := range d.touches {
			touched[key] = struct{}{}
		}
	}
	return statements
}

func (d *Draft) readAny(keys map[Key]struct{}) bool {
	return slices.ContainsFunc(d.reads, func(key Key) bool {
		_, found := keys[key]
		return found
	})
}
