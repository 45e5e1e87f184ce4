package call

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mortise/mortise/core/fault"
)

// auditedRefusals is how many of one principal's refusals a minute reach the ledger.
const auditedRefusals = 60

type limits struct {
	calls, refusals Buckets
}

func newLimits() limits {
	return limits{calls: NewBuckets(0, time.Minute), refusals: NewBuckets(auditedRefusals, time.Minute)}
}

// limit charges the call to its principal, and to its principal and tool. A
// caller who is held back on one tool keeps its allowance for the others.
func (c *call) limit() error {
	if c.job != nil {
		return nil
	}
	principal, perTool, inAll := c.Caller.Principal.ID, &c.options.ToolRateLimit, &c.options.RateLimit
	if policy := c.Caller.Principal.Policy; policy != nil {
		perTool, inAll = cmp.Or(policy.ToolRateLimit, perTool), cmp.Or(policy.RateLimit, inAll)
	}
	if c.tool != nil {
		if wait := c.limits.calls.sized(*perTool).Take(principal, c.tool.Name); wait > 0 {
			return fault.Wait(wait,
				fmt.Sprintf("over the limit of %d calls a minute to one tool", *perTool))
		}
	}
	if wait := c.limits.calls.sized(*inAll).Take(principal, ""); wait > 0 {
		return fault.Wait(wait, fmt.Sprintf("over the limit of %d calls a minute", *inAll))
	}
	return nil
}
