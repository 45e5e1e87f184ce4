// Package paging cuts every list in the same way: by count and by size, with
// an opaque cursor that works only for the query that it came from.
//
// A cursor holds a place in an order and no rights, so forging one gains nothing.
package paging

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/fault"
)

const (
	defaultLimit = 50
	// MaxLimit bounds a page's items.
	MaxLimit = 200

	maxBytes = 64 << 10
	// itemOverhead stands for the id, names and times that each item is shown with.
	itemOverhead = 160
	sealLength   = 6
)

// ErrBadCursor refuses a cursor that is damaged or belongs to another query.
var ErrBadCursor = fault.New(fault.InvalidArgument, "the cursor is not one that this list returned "+
	"for these arguments; pass next_cursor unchanged, with the same filters, or leave it out")

// A Request asks for a page.
type Request struct {
	Cursor string
	// Limit is zero for the default.
	Limit int
}

// Count returns how many items the page may hold.
func (r Request) Count() (int, error) {
	switch {
	case r.Limit == 0:
		return defaultLimit, nil
	case r.Limit < 0 || r.Limit > MaxLimit:
		return 0, fault.New(fault.InvalidArgument, "limit must be from 1 to %d", MaxLimit)
	}
	return r.Limit, nil
}

// A Page is part of a list.
type Page[T any] struct {
	Items      []T
	NextCursor string
	HasMore    bool
	bytes      int
}

// Add appends an item of the given size if the page has room, and otherwise
// notes that there is more. The first item always fits.
func (p *Page[T]) Add(item T, size, limit int) bool {
	p.bytes += size + itemOverhead
	if len(p.Items) == limit || len(p.Items) > 0 && p.bytes > maxBytes {
		p.HasMore = true
		return false
	}
	p.Items = append(p.Items, item)
	return true
}

// Encode returns the cursor for a place in a query's order. Both are written
// as JSON.
func Encode(query, place any) string {
	payload, _ := json.Marshal(place) // A place holds values that came from JSON.
	return base64.RawURLEncoding.EncodeToString(append(seal(query, payload), payload...))
}

// Decode reads a cursor's place into the pointer place.
func Decode(cursor string, query, place any) error {
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(cursor))
	if err != nil || len(raw) < sealLength {
		return ErrBadCursor
	}
	payload := raw[sealLength:]
	if !bytes.Equal(raw[:sealLength], seal(query, payload)) || json.Unmarshal(payload, place) != nil {
		return ErrBadCursor
	}
	return nil
}

func seal(query any, payload []byte) []byte {
	text, _ := json.Marshal(query)
	sum := sha256.Sum256(append(text, payload...))
	return sum[:sealLength]
}

// An Order says how a list of T is sorted by a unique value.
type Order[T, V any] struct {
	// Query identifies the list and its filters.
	Query any
	// Column holds the value, for Select.
	Column     string
	Descending bool
	Value      func(T) V
	// Size is the length of an item's free text.
	Size func(T) int
}

// Select returns a page of a query's rows.
func Select[T, V any](
	ctx context.Context,
	query *bun.SelectQuery,
	request Request,
	order Order[T, V],
) (Page[T], error) {
	return Fetch(request, order, func(after *V, count int) (items []T, err error) {
		comparison, direction := " > ?", ""
		if order.Descending {
			comparison, direction = " < ?", " DESC"
		}
		if after != nil {
			query.Where(order.Column+comparison, *after)
		}
		err = query.OrderExpr(order.Column+direction).Limit(int64(count)).Scan(ctx, &items)
		return items, err
	})
}

// Fetch returns a page of what fetch finds. That is at least count items, if
// there are so many, from the start or after the given value.
func Fetch[T, V any](
	request Request,
	order Order[T, V],
	fetch func(after *V, count int) ([]T, error),
) (Page[T], error) {
	var page Page[T]
	limit, err := request.Count()
	if err != nil {
		return page, err
	}
	var after *V
	if request.Cursor != "" {
		after = new(V)
		if err := Decode(request.Cursor, order.Query, after); err != nil {
			return page, err
		}
	}
	items, err := fetch(after, limit+1)
	if err != nil {
		return page, err
	}
	for _, item := range items {
		if !page.Add(item, order.Size(item), limit) {
			page.NextCursor = Encode(order.Query, order.Value(page.Items[len(page.Items)-1]))
			break
		}
	}
	return page, nil
}
