package ledger

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
)

// A Claim holds an idempotency key for a call that acts on the outside world,
// from before it starts until its entry takes the key over. One that outlives
// its deadline stays for good, and means that nobody knows the outcome.
type Claim struct {
	bun.BaseModel `bun:"table:claims"`

	Tool        string
	Fingerprint []byte
	Deadline    int64
}

const claimOf = "principal_id = ? AND client_id = ? AND idempotency_key = ?"

// Claim returns the claim on the key of the draft's entry, or nil.
func (d *Draft) Claim(ctx context.Context) (*Claim, error) {
	e := &d.Entry
	d.Depend(e.idempotencyKey())
	return database.One[Claim](ctx, d.DB, claimOf, e.PrincipalID, e.ClientID, e.Key)
}

// StakeClaim stages a claim on the key of the draft's entry, in place of any
// other. The entry itself then leaves the key unused.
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
	d.Stage(database.SQL("DELETE FROM claims WHERE "+claimOf, e.PrincipalID, e.ClientID, e.Key))
	d.Touch(e.idempotencyKey())
}
