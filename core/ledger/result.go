package ledger

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/database"
)

// resultLifetime is how long a repeated call gets its first result. Its key is
// kept for good.
const resultLifetime = 7 * 24 * time.Hour

// A Precedent is the call that has already used, or claimed, an idempotency key.
type Precedent struct {
	Tool        string
	Fingerprint []byte
	ScopeID     string
	Reports     string
	// Result is nil once it has been erased.
	Result []byte
	// Needs is what KeepResult was given.
	Needs string
	// ClaimedUntil is the deadline of a claim, and zero for a call that has committed.
	ClaimedUntil int64
}

func (e *Entry) idempotencyKey() Key {
	return KeyOf("idempotency", e.PrincipalID, e.ClientID, e.Key)
}

// Precedent returns the call that used or claimed the key of the draft's entry, or nil.
// If another uses the key before the draft commits, the draft goes stale.
func (d *Draft) Precedent(ctx context.Context) (*Precedent, error) {
	d.Depend(d.Entry.idempotencyKey())
	e := &d.Entry
	query := database.SQL(`SELECT tool, fingerprint, scope_id, reports, body, coalesce(needs, ''), 0
		FROM ledger LEFT JOIN results USING (sequence)
		WHERE principal_id = ? AND client_id = ? AND idempotency_key = ? AND idempotency_key <> ''
		UNION ALL SELECT tool, fingerprint, '', '', NULL, '', deadline FROM claims
		WHERE principal_id = ? AND client_id = ? AND idempotency_key = ?`,
		e.PrincipalID, e.ClientID, e.Key, e.PrincipalID, e.ClientID, e.Key)
	var p Precedent
	found, err := d.DB.Row(ctx, query,
		&p.Tool, &p.Fingerprint, &p.ScopeID, &p.Reports, &p.Result, &p.Needs, &p.ClaimedUntil)
	if !found || err != nil {
		return nil, err
	}
	return &p, nil
}

// KeepResult stores the call's result for replay. held names the records that
// it may quote, apart from those that the call creates, and needs says
// what it took to read all that it may quote.
func (d *Draft) KeepResult(result []byte, held []string, needs string) {
	sequence := sequenceOf{d}
	d.Stage(database.SQL("INSERT INTO results (sequence, body, needs) VALUES (?, ?, ?)", sequence, result, needs))
	for _, id := range held {
		d.Stage(database.SQL("INSERT INTO result_records (record_id, sequence) VALUES (?, ?)", id, sequence))
	}
}

// EraseResults erases every earlier result that may quote a record. Its
// position tells which call created it.
func (d *Draft) EraseResults(recordID string, position int64) {
	d.Stage(
		database.SQL("DELETE FROM results WHERE sequence = ?", position>>positionBits),
		database.SQL(`DELETE FROM results
			WHERE sequence IN (SELECT sequence FROM result_records WHERE record_id = ?)`, recordID),
		database.SQL("DELETE FROM result_records WHERE record_id = ?", recordID),
	)
}

// EraseOldResults erases the results that have outlived their week at the
// given time, a slice to a commit.
func (l *Ledger) EraseOldResults(ctx context.Context, now time.Time) error {
	const slice = 5000
	d := l.Draft()
	last, err := d.lastBefore(ctx, now.Add(-resultLifetime))
	for err == nil {
		var oldest int64
		var found bool
		found, err = d.DB.Row(ctx, database.SQL("SELECT sequence FROM results ORDER BY sequence LIMIT 1"), &oldest)
		if err != nil || !found || oldest > last {
			break
		}
		err = l.Transact(ctx, func(d *Draft) error {
			through := min(last, oldest+slice)
			d.Stage(
				database.SQL("DELETE FROM results WHERE sequence <= ?", through),
				database.SQL("DELETE FROM result_records WHERE sequence <= ?", through),
			)
			return nil
		})
	}
	return err
}
