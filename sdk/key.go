package sdk

import "github.com/mortise/mortise/sdk/wire"

// A Key names at most one record, by the values of a unique key.
type Key[T any] struct {
	records *Records[T]
	key     *wire.Key
	err     error
}

// Key takes the name of a [Unique] key and a value for each of its fields. To
// look up a [GloballyUnique] one, the scope may be zero.
func (r *Records[T]) Key(scope Scope, name string, values ...any) Key[T] {
	encoded, err := encodeValues(values)
	return Key[T]{records: r, key: &wire.Key{Index: name, ScopeId: scope.ID, Values: encoded}, err: err}
}

// Lookup returns the record, or nil if there is none that the caller may read.
// It expands fields as [Records.Get] does.
func (k Key[T]) Lookup(tx *Tx, expand ...string) (*T, error) {
	if k.err != nil {
		return nil, k.err
	}
	return k.records.get(tx, &wire.Get{Collection: k.records.name, Key: k.key, Expand: expand})
}

// Increment is like [Records.Increment], and creates the record if need be.
func (k Key[T]) Increment(tx *Tx, field string, by int64) {
	tx.fail(k.err)
	increment := &wire.Increment{Collection: k.records.name, Id: tx.newID(), Key: k.key, Field: field, By: by}
	tx.stage(&wire.Write{Write: &wire.Write_Increment{Increment: increment}})
}
