package call

import (
	"context"
	"crypto/hmac"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

// alreadyDone answers a repeat whose first result is erased, or no longer the
// caller's to see. Output schemas are opened so that it fits every one.
const alreadyDone = `{"already_done":true,` +
	`"note":"A call with this idempotency key was carried out earlier. Its result is no longer available."}`

// replay answers for a key that has been used. It comes before the scope and
// the run are looked up, so that repeating the call that ended either succeeds.
func (c *call) replay(ctx context.Context) (bool, error) {
	if c.key == "" {
		return false, nil
	}
	w := c.work
	precedent, err := w.Draft.Precedent(ctx)
	if precedent == nil {
		return false, err
	}
	if !hmac.Equal(precedent.Fingerprint, c.fingerprint) {
		return false, keyReused(precedent.Tool)
	}
	if precedent.ClaimedUntil != 0 {
		return false, w.meetClaim(precedent.ClaimedUntil)
	}

	w.Draft.Entry = ledger.Entry{}
	w.result = Result{JSON: []byte(alreadyDone), Replayed: true}
	entitled, err := c.stillEntitled(ctx, precedent.ScopeID)
	if entitled {
		entitled, err = w.Rights.StillMeets(ctx, precedent.Needs)
	}
	if entitled && precedent.Result != nil {
		w.result.JSON, w.reported = precedent.Result, precedent.Reports
		c.recallContent()
	}
	return true, err
}

func keyReused(tool string) error {
	return fault.New(fault.Conflict, "this idempotency_key was already used, for %s with other arguments; "+
		"repeat that call exactly, or use a new key for a new change", tool)
}

// stillEntitled reports whether the caller could make the call in its scope now.
func (c *call) stillEntitled(ctx context.Context, scopeID string) (bool, error) {
	if scopeID == "" {
		return true, nil
	}
	h, err := c.work.Rights.In(ctx, scopeID)
	if guard := c.tool.Guard; guard != nil && h.Rank > 0 && h.Kind == guard.Kind {
		return c.work.Rights.Admit(h, guard.Need) == nil, err
	}
	return h.Rank > 0, err
}

// keepResult stores a keyed mutation's result for replay. A call that deletes a
// record keeps none, since the result could quote it.
func (c *call) keepResult() {
	if c.key == "" {
		return
	}
	if held, deletes := c.work.Records.Held(); !deletes {
		c.work.Draft.KeepResult(c.work.result.JSON, held, c.work.Rights.Needs())
	}
}
