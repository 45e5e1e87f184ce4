package ledger

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/database"
)

// StakeClaim stages a claim on the key of the draft's entry, in place of any
// other. The entry itself then leaves the key unused.
//
// A claim holds the key for a call that acts on the outside world, from before
// it starts until its entry takes the key over. One that outlives its deadline
// stays for good, and means that nobody knows the outcome.
func (d *Draft) StakeClaim(deadline time.Time) {
	e := &d.Entry
	d.DropClaim()
	d.Stage(database.SQL(`INSERT INTO claims (principal_id, client_id, idempotency_key, tool, fingerprint, deadline)
		VALUES (?, ?, ?, ?, ?, ?)`, e.PrincipalID, e.ClientID, e.Key, e.Tool, e.Fingerprint, deadline.UnixMicro()))
	e.Key, e.Fingerprint = "", nil
}

// DropClaim stages the end of the claim on the key of the draft's entry.
func (d *Draft) DropClaim() {
	e := &d.Entry
	d.Stage(database.SQL("DELETE FROM claims WHERE principal_id = ? AND client_id = ? AND idempotency_key = ?",
		e.PrincipalID, e.ClientID, e.Key))
	d.Touch(e.idempotencyKey())
}

// AbandonClaims is for a server that is starting. If no other can use its
// database, the calls that hold claims died with the last one, and their repeats
// need not wait for the deadlines.
func (l *Ledger) AbandonClaims(ctx context.Context) error {
	if l.db.Shared() {
		return nil
	}
	return l.Transact(ctx, func(d *Draft) error {
		now := d.Now.UnixMicro()
		d.Stage(database.SQL("UPDATE claims SET deadline = ? WHERE deadline > ?", now, now))
		return nil
	})
}
