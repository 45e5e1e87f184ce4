package ledger

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/paging"
)

// An Entry records one commit or one refusal. It never changes.
type Entry struct {
	bun.BaseModel `bun:"table:ledger"`

	// Sequence and At are set by the commit.
	Sequence int64
	At       int64
	// PrincipalID is empty for what the server does by itself.
	PrincipalID string
	ClientID    string
	Tool        string
	Key         string `bun:"idempotency_key"`
	// Fingerprint is a keyed hash of the tool and its arguments.
	Fingerprint []byte
	RunID       string
	ScopeID     string
	// Private hides the summary from anybody with no role in the scope.
	Private bool
	// Refusal is the error code of a call that was refused.
	Refusal string
	// Summary is by default made from the draft's effects.
	Summary   string
	Reference string
	// Reports is the delivery whose outcome the call answers with.
	Reports string
}

func (e *Entry) insert(touched []Key) database.Statement {
	return database.SQL(`INSERT INTO ledger (sequence, at, principal_id, client_id, tool, idempotency_key,
		fingerprint, run_id, scope_id, private, refusal, summary, reference, reports, touched)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		e.Sequence, e.At, e.PrincipalID, e.ClientID, e.Tool, e.Key,
		e.Fingerprint, e.RunID, e.ScopeID, e.Private, e.Refusal, e.Summary, e.Reference, e.Reports, packKeys(touched))
}

// An EntryFilter selects entries. A zero field selects all.
type EntryFilter struct {
	PrincipalID string
	Tool        string
	RunID       string
	// Outcome is "ok", "refused", or the code of a refusal.
	Outcome string
	// Since and Until are inclusive.
	Since, Until int64
	OldestFirst  bool
}

// Entries returns a page of the entries that pass the filter.
func Entries(ctx context.Context, d *Draft, filter EntryFilter, request paging.Request) (paging.Page[*Entry], error) {
	d.Volatile = true
	query := d.DB.NewSelect().Model((*Entry)(nil))
	if filter.PrincipalID != "" {
		query.Where("principal_id = ?", filter.PrincipalID)
	}
	if filter.Tool != "" {
		query.Where("tool = ?", filter.Tool)
	}
	if filter.RunID != "" {
		query.Where("run_id <> '' AND run_id = ?", filter.RunID)
	}
	switch filter.Outcome {
	case "":
	case "ok":
		query.Where("refusal = ''")
	case "refused":
		query.Where("refusal <> ''")
	default:
		query.Where("refusal <> '' AND refusal = ?", filter.Outcome)
	}
	if err := narrowByTime(ctx, d, query, filter); err != nil {
		return paging.Page[*Entry]{}, err
	}
	return paging.Select(ctx, query, request, paging.Order[*Entry, int64]{
		Query:      []any{"entries", filter},
		Column:     "sequence",
		Descending: !filter.OldestFirst,
		Value:      func(e *Entry) int64 { return e.Sequence },
		Size:       func(e *Entry) int { return len(e.Summary) },
	})
}

func narrowByTime(ctx context.Context, d *Draft, query *bun.SelectQuery, filter EntryFilter) error {
	if filter.Since != 0 {
		last, err := d.lastBefore(ctx, time.UnixMicro(filter.Since))
		if err != nil {
			return err
		}
		query.Where("sequence > ? AND at >= ?", last, filter.Since)
	}
	if filter.Until != 0 {
		last, err := d.lastBefore(ctx, time.UnixMicro(filter.Until+1))
		if err != nil {
			return err
		}
		query.Where("sequence <= ?", last)
	}
	return nil
}

// lastBefore returns the sequence of the last entry before a time. Sequences
// have no gaps and times never fall, so bisection spares every write an index.
func (d *Draft) lastBefore(ctx context.Context, moment time.Time) (int64, error) {
	low, high := int64(0), d.since
	for low < high {
		middle := (low + high + 1) / 2
		var at int64
		if _, err := d.DB.Row(ctx, database.SQL("SELECT at FROM ledger WHERE sequence = ?", middle), &at); err != nil {
			return 0, err
		}
		if at < moment.UnixMicro() {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low, nil
}
