package sdk

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/sdk/wire"
)

// A Range selects records, by default all of them in order of creation. Its
// methods return a narrower copy, until Page, First, All or Count reads it. The
// core refuses a range that no index serves.
type Range[T any] struct {
	records    *Records[T]
	scopeID    string
	index      string
	equal      []any
	words      string
	filters    []filter
	descending bool
	changes    bool
	lookup     bool
	expand     []string
}

type filter struct {
	field    string
	operator Operator
	value    any
}

// An Operator compares a field with a value, in [Range.Where].
type Operator int32

// The operators.
const (
	Equal    = Operator(wire.Operator_OPERATOR_EQUAL)
	NotEqual = Operator(wire.Operator_OPERATOR_NOT_EQUAL)
	Less     = Operator(wire.Operator_OPERATOR_LESS)
	AtMost   = Operator(wire.Operator_OPERATOR_AT_MOST)
	Greater  = Operator(wire.Operator_OPERATOR_GREATER)
	AtLeast  = Operator(wire.Operator_OPERATOR_AT_LEAST)
	// OneOf takes a slice of at most 200 values.
	OneOf = Operator(wire.Operator_OPERATOR_IN)
	// Has takes one element of a list that is tagged "elements".
	Has = Operator(wire.Operator_OPERATOR_HAS)
)

// In selects a scope's records. The zero Scope, which an optional argument
// leaves behind, stands for every scope where the caller may read them.
func (r *Records[T]) In(scope Scope) Range[T] { return Range[T]{records: r, scopeID: scope.ID} }

// Index follows a declared index. The values must equal its first fields, and
// its other fields give the order.
func (r Range[T]) Index(name string, equal ...any) Range[T] {
	r.index, r.equal = name, equal
	return r
}

// Words keeps the records that hold every word of the text, whatever the case
// and accents. The text is never syntax. Empty text keeps all records, and
// other text with no word in it keeps none.
func (r Range[T]) Words(text string) Range[T] {
	r.words = text
	return r
}

// Where keeps the records that pass a test of a field, or of one of id, author,
// run_id, position, created_at and updated_at.
func (r Range[T]) Where(field string, operator Operator, value any) Range[T] {
	r.filters = append(slices.Clip(r.filters), filter{field: field, operator: operator, value: value})
	return r
}

// Descending reverses the order, which by default puts the newest first.
func (r Range[T]) Descending() Range[T] {
	r.descending = true
	return r
}

// Changes orders a [Feed] by last change. It goes with no index and no words.
func (r Range[T]) Changes() Range[T] {
	r.changes = true
	return r
}

// Expand brings along the records that these fields refer to, for [Records.Get].
func (r Range[T]) Expand(fields ...string) Range[T] {
	r.expand = slices.Concat(r.expand, fields)
	return r
}

// Page reads one page.
func (r Range[T]) Page(tx *Tx, paging Paging) (Page[*T], error) {
	read, err := r.toWire(paging.toWire(), 0)
	if err != nil {
		return Page[*T]{}, err
	}
	return r.records.read(tx, read)
}

// First returns the first record, or nil if there is none.
func (r Range[T]) First(tx *Tx) (*T, error) {
	r.lookup = true
	page, err := r.Page(tx, Forward{Limit: 1})
	if err != nil || len(page.Items) == 0 {
		return nil, err
	}
	return page.Items[0], nil
}

// All reads page after page to the end. It is for ranges known to be short.
func (r Range[T]) All(tx *Tx) ([]*T, error) {
	r.lookup = true
	var all []*T
	for next := (Forward{Limit: maxPage}); ; {
		page, err := r.Page(tx, next)
		if err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); !page.HasMore {
			return all, nil
		}
		next.After = page.NextCursor
	}
}

// Count counts the records, and stops at upTo, which is from 1 to 10,000.
func (r Range[T]) Count(tx *Tx, upTo uint32) (int, error) {
	read, err := r.toWire(nil, max(upTo, 1))
	if err != nil {
		return 0, err
	}
	answer, err := tx.read(read)
	return int(answer.GetCount()), err
}

func (r Range[T]) toWire(paging *wire.Paging, countUpTo uint32) (*wire.Read, error) {
	equal, err := encodeValues(r.equal)
	if err != nil {
		return nil, err
	}
	filters := make([]*wire.Filter, len(r.filters))
	for i, f := range r.filters {
		filters[i] = &wire.Filter{Field: f.field, Operator: wire.Operator(f.operator)}
		if filters[i].Value, err = json.Marshal(f.value, inUTC); err != nil {
			return nil, err
		}
	}
	return &wire.Read{Read: &wire.Read_Range{Range: &wire.Range{
		Collection: r.records.name,
		ScopeId:    r.scopeID,
		Index:      r.index,
		Equal:      equal,
		Words:      r.words,
		Filters:    filters,
		Descending: r.descending,
		Changes:    r.changes,
		Paging:     paging,
		Expand:     r.expand,
		CountUpTo:  countUpTo,
		Lookup:     r.lookup,
	}}}, nil
}
