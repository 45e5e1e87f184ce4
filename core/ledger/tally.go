package ledger

import (
	"sync/atomic"
	"time"

	"github.com/mortise/mortise/core/telemetry"
)

// A tally counts the committer's transactions.
type tally struct{ batches, drafts, nanoseconds atomic.Int64 }

func (t *tally) add(drafts int, took time.Duration) {
	t.batches.Add(1)
	t.drafts.Add(int64(drafts))
	t.nanoseconds.Add(int64(took))
}

// Commits returns what this node's committer has done since it started.
func (l *Ledger) Commits() telemetry.Commits {
	return telemetry.Commits{
		Batches: l.tally.batches.Load(),
		Drafts:  l.tally.drafts.Load(),
		Took:    time.Duration(l.tally.nanoseconds.Load()),
	}
}
