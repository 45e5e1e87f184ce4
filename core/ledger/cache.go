package ledger

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A Cache keeps facts until a commit touches something that was read to find
// them. Its values are shared, and must not be changed.
type Cache[K comparable, V any] struct {
	entries *lru.Cache[K, cached[V]]
}

type cached[V any] struct {
	value V
	basis Basis
}

// A Basis is the reads that a fact rests on.
type Basis struct {
	reads []Key
	since int64
}

// Size returns the bytes that the basis holds.
func (b Basis) Size() int { return 8 * len(b.reads) }

// Mark returns the place among the draft's reads that BasisFrom starts at.
func (d *Draft) Mark() int { return len(d.reads) }

// BasisFrom returns what the draft has read since a mark.
func (d *Draft) BasisFrom(mark int) Basis {
	return Basis{reads: slices.Compact(slices.Sorted(slices.Values(d.reads[mark:]))), since: d.since}
}

// Rely reports whether a basis still holds, and if so makes the draft depend on it.
func (d *Draft) Rely(basis Basis) bool {
	if d.ledger.versions.anyChanged(basis.reads, basis.since) {
		return false
	}
	d.Depend(basis.reads...)
	return true
}

// NewCache returns a cache of at most size facts.
func NewCache[K comparable, V any](size int) Cache[K, V] {
	entries, err := lru.New[K, cached[V]](size)
	if err != nil {
		panic(err)
	}
	return Cache[K, V]{entries: entries}
}

// Get returns the fact, calling load if it is missing or stale. Either way the
// draft comes to depend on all that load reads. An error is not kept.
func (c Cache[K, V]) Get(d *Draft, key K, load func() (V, error)) (V, error) {
	if entry, found := c.entries.Get(key); found && d.Rely(entry.basis) {
		return entry.value, nil
	}
	mark := d.Mark()
	value, err := load()
	if err == nil {
		c.entries.Add(key, cached[V]{value: value, basis: d.BasisFrom(mark)})
	}
	return value, err
}
