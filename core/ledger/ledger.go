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
	"github.com/mortise/mortise/core/fault"
)

// followInterval is how soon an idle node notices another process's commits.
const followInterval = 500 * time.Millisecond

// A Ledger is one node's view of the installation's commits.
type Ledger struct {
	db       *database.DB
	versions versions
	// tip is the latest entry up to which versions is complete.
	tip        atomic.Pointer[tip]
	publishing sync.Mutex
	// rewound is closed when the database turns out to have lost commits.
	rewound chan struct{}
	rewind  sync.Once

	queue    chan *submission
	catchUps chan chan error
	bell     chan struct{}
	turns    turns
	watchers watchers
	tally    tally

	stop    context.CancelFunc
	stopped <-chan struct{}
	workers sync.WaitGroup
}

// A tip identifies an entry. Entries' times never fall.
type tip struct{ sequence, at int64 }

// ErrRewound means that the database lacks a commit that this node has seen, so
// that nothing which the node has cached can be trusted.
var ErrRewound = fault.New(fault.Unavailable, "the database has lost commits that this server has seen, "+
	"as after a restore or a failover; the server must be restarted")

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
		rewound:  make(chan struct{}),
		stop:     stop,
		stopped:  ctx.Done(),
	}
	l.tip.Store(&tip{sequence: head, at: at})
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
func (l *Ledger) Head() int64 { return l.tip.Load().sequence }

// Rewound is closed once the ledger has failed with ErrRewound.
func (l *Ledger) Rewound() <-chan struct{} { return l.rewound }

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
		known := l.tip.Load()
		err := l.db.Reader().Read(bounded, entriesFrom(known), func(rows database.Rows) error {
			return l.learn(known, rows)
		})
		cancel()
		for _, done := range waiting {
			done <- err
		}
	}
}

func entriesFrom(known *tip) database.Statement {
	const query = "SELECT sequence, at, touched FROM ledger WHERE sequence >= ? ORDER BY sequence"
	return database.SQL(query, known.sequence)
}

// learn takes in the rows of entriesFrom, the first of which it must know already.
func (l *Ledger) learn(known *tip, rows database.Rows) error {
	intact := known.sequence == 0
	for rows.Next() {
		var entry tip
		var touched []byte
		if err := rows.Scan(&entry.sequence, &entry.at, &touched); err != nil {
			return err
		}
		if intact = intact || entry == *known; !intact {
			break
		}
		l.publish(entry.sequence, entry.at, unpackKeys(touched))
	}
	if err := rows.Err(); err != nil || intact {
		return err
	}
	l.rewind.Do(func() { close(l.rewound) })
	return ErrRewound
}

// publish makes a durable commit known. Every earlier one must be known.
func (l *Ledger) publish(sequence, at int64, touched []Key) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	if sequence > l.Head() {
		l.versions.touch(touched, sequence)
		l.tip.Store(&tip{sequence: sequence, at: at})
		l.watchers.wake(touched)
	}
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
