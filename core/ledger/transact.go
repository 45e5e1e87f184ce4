package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/telemetry"
)

const (
	// lossesBeforeTurn is how often a call loses before it takes a turn.
	lossesBeforeTurn = 2
	// A turn lasts long enough for the attempt that lost, within these bounds.
	shortestTurn = 100 * time.Millisecond
	longestTurn  = 5 * time.Second
)

// Transact runs attempt on a fresh draft and commits what it staged, again and
// again until what it read still holds at the commit. An attempt's refusal also
// stands only if what it read still holds. A draft with no entry and no
// statements has nothing to commit.
func (l *Ledger) Transact(ctx context.Context, attempt func(*Draft) error) error {
	var held *turn
	defer func() { l.turns.release(held) }()

	for losses := 1; ; losses++ {
		d := l.Draft()
		d.turn = held
		if err := l.settle(ctx, d, attempt(d)); !errors.Is(err, errStale) {
			return err
		}
		if losses >= lossesBeforeTurn {
			length := min(max(3*time.Since(d.Now), shortestTurn), longestTurn)
			held = l.turns.take(ctx, held, d.staleReads(), length)
		}
		if ctx.Err() != nil {
			return fault.New(fault.Unavailable, "other calls kept changing what this one reads; "+
				"nothing was written, so try again")
		}
	}
}

func (l *Ledger) settle(ctx context.Context, d *Draft, failure error) error {
	switch {
	case failure == nil && (d.Entry.Tool != "" || len(d.statements) > 0):
		return l.tracedCommit(ctx, d)
	case failure != nil && !fault.From(failure).Code.Refusal():
		return failure
	}
	if err := l.CatchUp(ctx); err != nil {
		return err
	}
	if d.Stale() {
		return errStale
	}
	return failure
}

// tracedCommit marks a lost race as such, since that is no failure of the call.
func (l *Ledger) tracedCommit(ctx context.Context, d *Draft) error {
	_, span := telemetry.Start(ctx, "commit")
	err := l.commit(ctx, d)
	if errors.Is(err, errStale) {
		span.Mark("mortise.stale")
		span.End(nil)
	} else {
		span.End(err)
	}
	return err
}

func (d *Draft) staleReads() []Key {
	return slices.DeleteFunc(slices.Clone(d.reads), func(key Key) bool {
		return !d.ledger.versions.changed(key, d.since)
	})
}

// A turn holds back, on this node and for a short time, other commits that
// touch its keys. It only helps a call to win; correctness never rests on it.
type turn struct {
	keys  []Key
	timer *time.Timer
	over  chan struct{}
}

type turns struct {
	mutex   sync.Mutex
	holders map[Key]*turn
}

// take waits until no other turn holds one of the keys, and returns a turn on
// them and on those of the previous one. It returns nil if ctx ends first.
func (t *turns) take(ctx context.Context, previous *turn, keys []Key, length time.Duration) *turn {
	if previous != nil {
		keys = append(keys, previous.keys...)
		slices.Sort(keys)
		keys = slices.Compact(keys)
	}
	for {
		t.mutex.Lock()
		// Under one lock, so that a turn that is renewed keeps its place.
		t.end(previous)
		other := t.holder(keys)
		if other == nil {
			defer t.mutex.Unlock()
			return t.start(keys, length)
		}
		t.mutex.Unlock()
		select {
		case <-other.over:
		case <-ctx.Done():
			return nil
		}
	}
}

// yield lets a turn that the draft would spoil finish first. It waits for one
// turn only, so that a chain of them starves nobody.
func (t *turns) yield(ctx context.Context, d *Draft) {
	if d.turn != nil {
		return
	}
	t.mutex.Lock()
	other := t.holder(d.touches)
	t.mutex.Unlock()
	if other != nil {
		select {
		case <-other.over:
		case <-ctx.Done():
		}
	}
}

func (t *turns) release(held *turn) {
	if held != nil {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.end(held)
	}
}

func (t *turns) holder(keys []Key) *turn {
	for _, key := range keys {
		if other := t.holders[key]; other != nil {
			return other
		}
	}
	return nil
}

func (t *turns) start(keys []Key, length time.Duration) *turn {
	held := &turn{keys: keys, over: make(chan struct{})}
	held.timer = time.AfterFunc(length, func() { t.release(held) })
	if t.holders == nil {
		t.holders = map[Key]*turn{}
	}
	for _, key := range keys {
		t.holders[key] = held
	}
	return held
}

func (t *turns) end(held *turn) {
	if held == nil || held.timer == nil {
		return
	}
	held.timer.Stop()
	held.timer = nil
	for _, key := range held.keys {
		delete(t.holders, key)
	}
	close(held.over)
}
