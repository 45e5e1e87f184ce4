// Package approval keeps the calls that wait for a person's decision. An
// approval is for one idempotency key and the exact arguments that came with it.
// Those are sealed while it waits, and erased once it is settled.
package approval

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/core/seal"
)

// The states of an approval. Denied and Expired are for good, and so is Used
// unless its call turns out to have done nothing.
const (
	Pending  = "pending"
	Approved = "approved"
	Denied   = "denied"
	Expired  = "expired"
	Used     = "used"
)

const (
	// lifetime is how long a request waits for a decision, and how long an
	// approval then waits for its call.
	lifetime = 24 * time.Hour
	// maxPending keeps one agent from burying its owner.
	maxPending = 100
	// maxArguments is more than a person can be expected to read.
	maxArguments = 256 << 10
)

// An Approval is one call's request, and what became of it.
type Approval struct {
	bun.BaseModel `bun:"table:approvals"`

	ID          string `bun:",pk"`
	PrincipalID string
	Key         string `bun:"idempotency_key"`
	Fingerprint []byte
	Tool        string
	RunID       string
	// Sealed holds the arguments while the approval is pending.
	Sealed    string
	State     string
	DecidedBy string
	CreatedAt int64
	ExpiresAt int64
}

func keyOf(principalID, key string) ledger.Key { return ledger.KeyOf("approval", principalID, key) }

// StateAt returns the state at a time, whether or not the expiry has been stored.
func (a *Approval) StateAt(now time.Time) string {
	if (a.State == Pending || a.State == Approved) && a.ExpiresAt <= now.UnixMicro() {
		return Expired
	}
	return a.State
}

// Arguments returns the arguments of a pending call, or nil.
func (a *Approval) Arguments(box *seal.Box, now time.Time) ([]byte, error) {
	if a.StateAt(now) != Pending {
		return nil, nil
	}
	return box.Open(a.Sealed, a.ID)
}

// Find returns the approval for a principal's idempotency key, or nil.
func Find(ctx context.Context, d *ledger.Draft, principalID, key string) (*Approval, error) {
	d.Depend(keyOf(principalID, key))
	return database.One[Approval](ctx, d.DB, "principal_id = ? AND idempotency_key = ?", principalID, key)
}

// Get returns the approval with an id, or nil.
func Get(ctx context.Context, d *ledger.Draft, id string) (*Approval, error) {
	found, err := database.One[Approval](ctx, d.DB, "id = ?", id)
	if found != nil {
		d.Depend(keyOf(found.PrincipalID, found.Key))
	}
	return found, err
}

// Request stages a pending approval for the call that the draft's entry describes.
func Request(ctx context.Context, d *ledger.Draft, box *seal.Box, arguments []byte) (*Approval, error) {
	entry := d.Entry
	if len(arguments) > maxArguments {
		return nil, fault.New(fault.TooLarge, "a call that needs approval may have at most 256 KiB of arguments")
	}
	pendingKey := ledger.KeyOf("approvals of", entry.PrincipalID)
	d.Depend(pendingKey)
	waiting, err := d.DB.NewSelect().Table("approvals").
		Where("state = ? AND principal_id = ? AND expires_at > ?", Pending, entry.PrincipalID, d.Now.UnixMicro()).
		Count(ctx)
	if err != nil {
		return nil, err
	}
	if waiting >= maxPending {
		return nil, fault.Wait(time.Minute, "100 of your calls already wait for approval, which is the limit")
	}
	a := &Approval{
		ID:          d.NewID(),
		PrincipalID: entry.PrincipalID,
		Key:         entry.Key,
		Fingerprint: entry.Fingerprint,
		Tool:        entry.Tool,
		RunID:       entry.RunID,
		State:       Pending,
		CreatedAt:   d.Now.UnixMicro(),
		ExpiresAt:   d.Now.Add(lifetime).UnixMicro(),
	}
	a.Sealed = box.Seal(arguments, a.ID)
	d.StageQuery(d.DB.NewInsert().Model(a))
	d.Touch(keyOf(a.PrincipalID, a.Key), pendingKey)
	d.Effect("asked for approval", a.ID)
	return a, nil
}

// Settle stages a new state for an approval that the draft has read.
func Settle(d *ledger.Draft, a *Approval, state string) {
	if state == Approved {
		a.ExpiresAt = d.Now.Add(lifetime).UnixMicro()
	}
	store(d, a, state)
}

// Restore stages giving back the approval, if any, that a call used and then did
// nothing with. Its expiry stays as it was.
func Restore(ctx context.Context, d *ledger.Draft, principalID, key string) error {
	a, err := Find(ctx, d, principalID, key)
	if a != nil && a.State == Used {
		store(d, a, Approved)
	}
	return err
}

func store(d *ledger.Draft, a *Approval, state string) {
	a.State, a.Sealed = state, ""
	d.StageQuery(d.DB.NewUpdate().Model(a).WherePK())
	d.Touch(keyOf(a.PrincipalID, a.Key))
	d.Effect("approval", a.ID, state)
}

// A Filter selects approvals. An empty field selects all.
type Filter struct {
	// OwnerID is the owner of the agents that asked.
	OwnerID string
	// Settled selects those that no longer wait for a decision, and not those that do.
	Settled bool
}

// List returns a page of approvals, newest first.
func List(ctx context.Context, d *ledger.Draft, filter Filter, request paging.Request) (paging.Page[*Approval], error) {
	query, waits := d.DB.NewSelect().Model((*Approval)(nil)), "state = ? AND expires_at > ?"
	if filter.Settled {
		waits = "NOT (" + waits + ")"
	}
	query.Where(waits, Pending, d.Now.UnixMicro())
	if filter.OwnerID != "" {
		query.Where("principal_id IN (SELECT id FROM principals WHERE kind = 'agent' AND owner_id = ?)", filter.OwnerID)
	}
	return paging.Select(ctx, query, request, paging.Order[*Approval, string]{
		Query:      []any{"approvals", filter},
		Column:     "id",
		Descending: true,
		Value:      func(a *Approval) string { return a.ID },
		Size:       func(a *Approval) int { return len(a.Sealed) },
	})
}

// ExpireOld stores the expiry of the approvals that are past it at the given
// time, which erases their arguments.
func ExpireOld(ctx context.Context, l *ledger.Ledger, now time.Time) (err error) {
	for more := true; more && err == nil; {
		err = l.Transact(ctx, func(d *ledger.Draft) error {
			a, err := database.One[Approval](ctx, d.DB, "state IN (?, ?) AND expires_at <= ?",
				Pending, Approved, now.UnixMicro())
			if more = a != nil; more {
				d.Depend(keyOf(a.PrincipalID, a.Key))
				d.Entry.Tool = "approvals.expire"
				Settle(d, a, Expired)
			}
			return err
		})
	}
	return err
}
