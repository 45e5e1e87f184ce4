package call

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// Buckets limit how often something is done, on this node, for each pair of names.
type Buckets struct {
	count    int
	period   time.Duration
	limiters *lru.Cache[bucket, *rate.Limiter]
}

type bucket struct {
	first, second string
	count         int
}

// NewBuckets allows count at once, and as many again in each period. A count of
// zero limits nothing.
func NewBuckets(count int, period time.Duration) Buckets {
	limiters, _ := lru.New[bucket, *rate.Limiter](1 << 16) // It refuses only a size below one.
	return Buckets{count: count, period: period, limiters: limiters}
}

// sized returns buckets of another count that share these ones' memory.
func (b Buckets) sized(count int) Buckets {
	b.count = count
	return b
}

// Take uses up one of a bucket's allowance and returns zero, or returns how
// long to wait for one.
func (b Buckets) Take(first, second string) time.Duration {
	if b.count == 0 || b.limiter(first, second).Allow() {
		return 0
	}
	return max(b.Wait(first, second), time.Millisecond)
}

// Wait returns how long it is until Take would succeed.
func (b Buckets) Wait(first, second string) time.Duration {
	missing := max(0, 1-b.limiter(first, second).Tokens())
	return time.Duration(missing * float64(b.period) / float64(b.count))
}

// Refill restores a bucket's whole allowance.
func (b Buckets) Refill(first, second string) { b.limiters.Remove(bucket{first, second, b.count}) }

func (b Buckets) limiter(first, second string) *rate.Limiter {
	key := bucket{first, second, b.count}
	if limiter, found := b.limiters.Get(key); found {
		return limiter
	}
	fresh := rate.NewLimiter(rate.Limit(float64(b.count)/b.period.Seconds()), b.count)
	if earlier, found, _ := b.limiters.PeekOrAdd(key, fresh); found {
		return earlier
	}
	return fresh
}
