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
	reads []Key
	since int64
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
	if entry, found := c.entries.Get(key); found && !d.ledger.versions.anyChanged(entry.reads, entry.since) {
		d.Depend(entry.reads...)
		return entry.value, nil
	}
	first := len(d.reads)
	value, err := load()
	if err == nil {
		c.entries.Add(key, cached[V]{value: value, reads: slices.Clone(d.reads[first:]), since: d.since})
	}
	return value, err
}
