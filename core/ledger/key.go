package ledger

import (
	"encoding/binary"
	"sync/atomic"
)

// A Key names something that can be read and changed: a record, a collection
// in a scope, a grant, a credential. Keys are stored, and compared across nodes
// and versions, so KeyOf never changes.
type Key uint64

// KeyOf returns the key with the given name: FNV-1a over its parts, each ended
// by a byte that text never holds.
func KeyOf(parts ...string) Key {
	const offset, prime = 14695981039346656037, 1099511628211
	hash := Key(offset)
	for _, part := range parts {
		for i := range len(part) {
			hash = (hash ^ Key(part[i])) * prime
		}
		hash = (hash ^ 0xff) * prime
	}
	return hash
}

func packKeys(keys []Key) []byte {
	packed := make([]byte, 0, 8*len(keys))
	for _, key := range keys {
		packed = binary.BigEndian.AppendUint64(packed, uint64(key))
	}
	return packed
}

func unpackKeys(packed []byte) []Key {
	keys := make([]Key, len(packed)/8)
	for i := range keys {
		keys[i] = Key(binary.BigEndian.Uint64(packed[8*i:]))
	}
	return keys
}

const slotBits = 18

// versions holds the sequence of the last commit to touch each key, in fixed
// memory. Keys that share a slot can make a fresh read look stale, which costs
// a rerun or a reload. A stale read never looks fresh.
type versions [1 << slotBits]atomic.Int64

func (v *versions) slot(key Key) *atomic.Int64 {
	const spread = 0x9e3779b97f4a7c15
	return &v[uint64(key)*spread>>(64-slotBits)]
}

func (v *versions) touch(keys []Key, sequence int64) {
	for _, key := range keys {
		v.slot(key).Store(sequence)
	}
}

func (v *versions) changed(key Key, since int64) bool {
	return v.slot(key).Load() > since
}

func (v *versions) anyChanged(keys []Key, since int64) bool {
	for _, key := range keys {
		if v.changed(key, since) {
			return true
		}
	}
	return false
}
