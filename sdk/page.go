package sdk

import "github.com/mortise/mortise/sdk/wire"

// Paging asks for one page of a list. It is a [Forward] or a [Backward], which
// a tool's input embeds. The core also cuts a page short at 64 KiB.
type Paging interface {
	toWire() *wire.Paging
}

// Forward holds the arguments of a list in rising order. The cursor "now"
// starts a [Range] in order of creation or change after all that exists.
type Forward struct {
	After string `json:"after,omitzero" jsonschema:"A next_cursor"`
	Limit int    `json:"limit,omitzero" mortise:"min=1,max=200"`
}

// Backward holds the arguments of a list that has the newest first.
type Backward struct {
	Before string `json:"before,omitzero" jsonschema:"A next_cursor"`
	Limit  int    `json:"limit,omitzero" mortise:"min=1,max=200"`
}

const maxPage = 200

func (f Forward) toWire() *wire.Paging { return paging(f.After, f.Limit) }

func (b Backward) toWire() *wire.Paging { return paging(b.Before, b.Limit) }

func paging(cursor string, limit int) *wire.Paging {
	return &wire.Paging{Cursor: cursor, Limit: uint32(min(max(limit, 0), maxPage))}
}

// More says how a list goes on. A tool's result embeds it.
type More struct {
	// NextCursor is empty at the end of a list. A [Range] in rising order of
	// creation or change always has one, to resume from.
	NextCursor string `json:"next_cursor"`
	HasMore    bool   `json:"has_more"`
}

// A Page is part of a list. It can be a tool's result as it is.
type Page[T any] struct {
	Items []T `json:"items"`
	More
}

// Map converts each item, typically from a record to what a result shows of it.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func pageOf[T any](answer *wire.Answer, items []T) Page[T] {
	return Page[T]{Items: items, More: More{NextCursor: answer.GetNextCursor(), HasMore: answer.GetHasMore()}}
}
