package call

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// audit records a refused mutation or a refused call of an administrators' tool.
// The entry holds the code alone, since a message may quote an argument, and
// leaves the idempotency key free.
func (c *call) audit(ctx context.Context, failure *fault.Error) {
	if c.job == nil && c.tool != nil && failure.Code.Refusal() && failure.Code != fault.ApprovalPending &&

		(c.tool.Mutates || c.tool.Audience.Who == wire.Audience_AUDIENCE_ADMINS) {
		c.auditRefusal(ctx, entryFor(c.Caller, c.tool.Name), failure.Code)
	}
}

func (p *Pipeline) auditRefusal(ctx context.Context, entry ledger.Entry, code fault.Code) {
	if p.limits.refusals.Take(entry.PrincipalID, "") > 0 {
		return
	}
	// Hanging up does not get a caller out of the log.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	entry.Refusal = string(code)
	err := p.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		d.Entry = entry
		return nil
	})
	if err != nil {
		p.options.Log.Warn("a refusal was not audited", "tool", entry.Tool, "cause", err)
	}
}
