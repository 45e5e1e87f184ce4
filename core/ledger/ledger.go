// Package ledger commits calls, and knows what each commit changed.
//
// A call works on a Draft. It notes a Key for everything that it reads and for
// everything that it would change, and stages its statements. Commit applies
// them together with one Entry, provided that no later commit has touched a key
// that the draft read. So calls behave as if they ran one at a time, with no
// transaction open while they run.
//
// That entry is the idempotency record, the run's event and the audit row. The
// keys stored in it tell every node which of its cached facts have gone stale.
package ledger

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mortise/mortise/core/database"
)

// followInterval is how soon an idle node notices another process's commits.
const followInterval = 500 * time.Millisecond

// A Ledger is one node's view of the installation's commits.
type Ledger struct {
	db       *database.DB
	versions versions
	// head is the latest sequence up to which versions is complete.
	head atomic.Int64
	// latestAt is the time of the latest entry. Entries' times never fall.
	latestAt atomic.Int64

	queue    chan *submission
	catchUps chan chan error
	bell     chan struct{}
	turns    turns
	watchers watchers

	stop    context.CancelFunc
	stopped <-chan struct{}
	workers sync.WaitGroup
}

// Open starts the node's committer. Close stops it.
func Open(ctx context.Context, db *database.DB) (*Ledger, error) {
	var head, at int64
	last := database.SQL("SELECT sequence, at FROM ledger ORDER BY sequence DESC LIMIT 1")
	if _, err := db.Reader().Row(ctx, last, &head, &at); err != nil {
		return nil, fmt.Errorf("reading the ledger: %w", err)
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &Ledger{
		db:       db,
		queue:    make(chan *submission, maxQueued),
		catchUps: make(chan chan error),
		bell:     make(chan struct{}, 1),
		stop:     stop,
		stopped:  ctx.Done(),
	}
	l.head.Store(head)
	l.latestAt.Store(at)
	l.workers.Go(func() { l.commitQueued(ctx) })
	l.workers.Go(func() { l.follow(ctx) })
	l.workers.Go(func() { db.Listen(ctx, l.ring) })
	return l, nil
}

// Close stops committing. Calls that are still queued fail.
func (l *Ledger) Close() {
	l.stop()
	l.workers.Wait()
}

// Head returns the sequence of the latest commit that this node knows of.
func (l *Ledger) Head() int64 { return l.head.Load() }

// Refresh makes this node know of every commit that any server has
// acknowledged. Nothing cached may be trusted before it.
func (l *Ledger) Refresh(ctx context.Context) error {
	if !l.db.Shared() {
		return nil
	}
	return l.CatchUp(ctx)
}

// CatchUp makes this node know of every commit that is in the database.
// Concurrent callers share one query, which starts after they all arrived.
func (l *Ledger) CatchUp(ctx context.Context) error {
	done := make(chan error, 1)
	select {
	case l.catchUps <- done:
		return <-done
	case <-ctx.Done():
		return ctx.Err()
	case <-l.stopped:
		return errStopped
	}
}

// ring has the follower look now. Rings that come while it looks count as one.
func (l *Ledger) ring() {
	select {
	case l.bell <- struct{}{}:
	default:
	}
}

func (l *Ledger) follow(ctx context.Context) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		var waiting []chan error
		select {
		case first := <-l.catchUps:
			waiting = gather(first, l.catchUps, maxQueued)
		case <-l.bell:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		bounded, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := l.db.Reader().Read(bounded, l.unseenEntries(), l.learn)
		cancel()
		for _, done := range waiting {
			done <- err
		}
	}
}

func (l *Ledger) unseenEntries() database.Statement {
	return database.SQL("SELECT sequence, at, touched FROM ledger WHERE sequence > ? ORDER BY sequence", l.Head())
}

// learn takes in the rows of unseenEntries.
func (l *Ledger) learn(rows database.Rows) error {
	for rows.Next() {
		var sequence, at int64
		var touched []byte
		if err := rows.Scan(&sequence, &at, &touched); err != nil {
			return err
		}
		l.publish(sequence, at, unpackKeys(touched))
	}
	return nil
}

// publish makes a durable commit known. Every earlier one must be known.
func (l *Ledger) publish(sequence, at int64, touched []Key) {
	if sequence <= l.Head() {
		return
	}
	l.versions.touch(touched, sequence)
	raise(&l.latestAt, at)
	raise(&l.head, sequence)
	l.watchers.wake(touched)
}

// gather returns first and whatever else is ready, up to limit.
func gather[T any](first T, more <-chan T, limit int) []T {
	items := []T{first}
	for len(items) < limit {
		select {
		case item := <-more:
			items = append(items, item)
		default:
			return items
		}
	}
	return items
}
