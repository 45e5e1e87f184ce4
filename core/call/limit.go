package call

import (
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/mortise/mortise/core/fault"
)

// auditedRefusals is how many of one principal's refusals a minute reach the ledger.
const auditedRefusals = 60

type limits struct {
	calls, toolCalls, refusals *Buckets
}

func newLimits(options Options) limits {
	return limits{
		calls:     NewBuckets(options.RateLimit, time.Minute),
		toolCalls: NewBuckets(options.ToolRateLimit, time.Minute),
		refusals:  NewBuckets(auditedRefusals, time.Minute),
	}
}

// limit charges the call to its principal, and to its principal and tool. A
// caller who is held back on one tool keeps its allowance for the others.
func (c *call) limit() error {
	if c.job != nil {
		return nil
	}
	principal := c.Caller.Principal.ID
	if c.tool != nil {
		if wait := c.limits.toolCalls.Take(principal, c.tool.Name); wait > 0 {
			return fault.Wait(wait,
				fmt.Sprintf("over the limit of %d calls a minute to one tool", c.options.ToolRateLimit))
		}
	}
	if wait := c.limits.calls.Take(principal, ""); wait > 0 {
		return fault.Wait(wait, fmt.Sprintf("over the limit of %d calls a minute", c.options.RateLimit))
	}
	return nil
}

// Buckets limit how often something is done, on this node, for each pair of
// names. A nil Buckets limits nothing.
type Buckets struct {
	count    int
	refill   rate.Limit
	limiters *lru.Cache[[2]string, *rate.Limiter]
}

// NewBuckets allows count at once, and as many again in each period. With a
// count of zero it returns nil.
func NewBuckets(count int, period time.Duration) *Buckets {
	if count == 0 {
		return nil
	}
	limiters, _ := lru.New[[2]string, *rate.Limiter](1 << 16) // It refuses only a size below one.
	return &Buckets{count: count, refill: rate.Limit(float64(count) / period.Seconds()), limiters: limiters}
}

// Take uses up one of a bucket's allowance and returns zero, or returns how
// long to wait for one.
func (b *Buckets) Take(first, second string) time.Duration {
	if b == nil || b.limiter(first, second).Allow() {
		return 0
	}
	return max(b.Wait(first, second), time.Millisecond)
}

// Wait returns how long it is until Take would succeed.
func (b *Buckets) Wait(first, second string) time.Duration {
	missing := max(0, 1-b.limiter(first, second).Tokens())
	return time.Duration(missing / float64(b.refill) * float64(time.Second))
}

// Refill restores a bucket's whole allowance.
func (b *Buckets) Refill(first, second string) { b.limiters.Remove([2]string{first, second}) }

func (b *Buckets) limiter(first, second string) *rate.Limiter {
	key := [2]string{first, second}
	if limiter, found := b.limiters.Get(key); found {
		return limiter
	}
	fresh := rate.NewLimiter(b.refill, b.count)
	if earlier, found, _ := b.limiters.PeekOrAdd(key, fresh); found {
		return earlier
	}
	return fresh
}
