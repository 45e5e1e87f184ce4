package call

import (
	"context"
	"crypto/hmac"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/approval"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

// approve holds back a call whose caller's policy wants a person's approval. It
// reports whether it has staged the request for one, in place of the call.
func (c *call) approve(ctx context.Context) (requested bool, err error) {
	w := c.work
	if c.job != nil || w.Caller.Principal.Policy == nil || c.key == "" {
		return false, nil
	}
	// An approval that has been asked for binds its key even if the policy changes.
	a, err := approval.Find(ctx, w.Draft, w.Caller.Principal.ID, c.key)
	switch {
	case err != nil:
		return false, err
	case a != nil:
		return false, c.useApproval(a)
	case !access.ViewerOf(w.Caller).NeedsApproval(c.tool.Audience):
		return false, nil
	case w.Caller.Credential.Class == identity.ClassSchedule:
		return false, fault.New(fault.Forbidden,
			"the policy of %s wants approval for %s, and a scheduled call cannot wait for one",
			w.Caller.Principal.Username, c.tool.Name)
	}
	if a, err = approval.Request(ctx, w.Draft, w.Box, c.Arguments.JSON()); err != nil {
		return false, err
	}
	w.Draft.Entry.Key, w.Draft.Entry.Fingerprint = "", nil
	w.AfterCommit = func(context.Context) ([]byte, error) { return nil, stillPending(a) }
	return true, nil
}

func (c *call) useApproval(a *approval.Approval) error {
	if !hmac.Equal(a.Fingerprint, c.fingerprint) {
		return keyReused(a.Tool)
	}
	d := c.work.Draft
	switch state := a.StateAt(d.Now); state {
	case approval.Pending:
		return stillPending(a)
	case approval.Approved:
		approval.Settle(d, a, approval.Used)
		return nil
	case approval.Used:
		// Only another client of the same agent comes this far: its keys are its own.
		return fault.New(fault.Conflict, "approval %s has been used; ask again with a new idempotency_key", a.ID)
	default:
		return fault.New(fault.Forbidden, "approval %s is %s, so this call will never run", a.ID, state)
	}
}

func stillPending(a *approval.Approval) error {
	return fault.New(fault.ApprovalPending, "nothing has been done yet: this call waits for a person's approval (%s) "+
		"until %s; repeat it later, with the same arguments and idempotency_key",
		a.ID, time.UnixMicro(a.ExpiresAt).UTC().Format(time.RFC3339))
}
