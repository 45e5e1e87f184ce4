package records

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

const (
	maxCount = 10_000
	// fewScopes is the most scopes that a read names one by one, in its keys
	// and its search terms. Past it, that costs more than it saves.
	fewScopes = 128
)

// Range returns a page of the records that the caller may read.
func (s *Session) Range(ctx context.Context, c *Collection, w *wire.Range) (page paging.Page[*Record], err error) {
	limit, err := paging.Request{Limit: int(w.Paging.GetLimit())}.Count()
	if err != nil {
		return page, err
	}
	p, err := s.plan(ctx, c, w)
	if err != nil {
		return page, err
	}
	p.scan.Columns, p.scan.Limit = c.columns, limit+1
	if !p.empty {
		err = s.draft.DB.Read(ctx, s.dialect.Select(p.scan), func(rows database.Rows) error {
			for rows.Next() {
				record, err := c.scan(rows)
				if err != nil || !page.Add(record, len(record.JSON()), limit) {
					return err
				}
			}
			return nil
		})
	}
	// Only a mutation's result is kept, and so needs to know what it may quote.
	for i := 0; i < len(page.Items) && err == nil && s.draft.Entry.Tool != ""; i++ {
		_, err = s.reveal(ctx, page.Items[i], nil)
	}
	if p.resumable() && !w.Lookup {
		s.feeds, s.news = s.feeds+1, s.news+len(page.Items)
	}
	page.NextCursor = p.nextCursor(page)
	return page, err
}

// Count returns how many records Range would find, up to the read's cap.
func (s *Session) Count(ctx context.Context, c *Collection, w *wire.Range) (count int, err error) {
	if w.CountUpTo > maxCount {
		return 0, fault.New(fault.TooLarge, "a count stops at %d at the latest", maxCount)
	}
	p, err := s.plan(ctx, c, w)
	if err != nil || p.empty {
		return 0, err
	}
	p.scan.Columns, p.scan.Limit = "1", int(w.CountUpTo)
	query := s.dialect.Select(p.scan)
	query.SQL = "SELECT count(*) FROM (" + query.SQL + ") AS counted"
	_, err = s.draft.DB.Row(ctx, query, &count)
	return count, err
}

// A plan is a Range as a scan of an index.
type plan struct {
	collection *Collection
	read       *wire.Range
	scan       database.Scan
	// order holds the fields that decide the order, ahead of the position.
	order []*field
	// empty is set when it is plain that nothing matches.
	empty bool
}

func (s *Session) plan(ctx context.Context, c *Collection, w *wire.Range) (*plan, error) {
	p := &plan{collection: c, read: w, scan: database.Scan{Table: c.Table, Descending: w.Descending}}
	if err := p.useIndex(); err != nil {
		return nil, err
	}
	if err := p.useFilters(); err != nil {
		return nil, err
	}
	if err := p.useWords(); err != nil {
		return nil, err
	}
	if err := p.useCursor(s); err != nil {
		return nil, err
	}
	return p, s.confine(ctx, p)
}

// confine limits the plan to what the caller may read.
func (s *Session) confine(ctx context.Context, p *plan) error {
	c := p.collection
	scopes, err := s.readableScopes(ctx, c, p.read.ScopeId)
	if err != nil {
		return err
	}
	p.scan.Scopes, p.empty = scopes, p.empty || len(scopes) == 0
	if c.reader != nil {
		p.where(c.reader.column+" = ?", s.rights.Caller.Principal.ID)
	}
	if len(scopes) > fewScopes {
		s.draft.Depend(c.scopeKey(""))
		return nil
	}
	for _, id := range scopes {
		s.draft.Depend(c.scopeKey(id))
		if len(p.scan.AllTerms) > 0 {
			p.scan.AnyTerm = append(p.scan.AnyTerm, scopeTerm(id))
		}
	}
	return nil
}

func (s *Session) readableScopes(ctx context.Context, c *Collection, only string) ([]string, error) {
	if only != "" {
		if h, err := s.rights.In(ctx, only); !h.MayRead(c.rules) {
			return nil, err
		}
		return []string{only}, nil
	}
	holdings, err := s.rights.Holdings(ctx, c.rules.Kind)
	ids := make([]string, 0, len(holdings))
	for _, h := range holdings {
		if h.MayRead(c.rules) {
			ids = append(ids, h.ID)
		}
	}
	return ids, err
}

// resumable reports whether new matches can only ever come after the last page.
func (p *plan) resumable() bool { return !p.read.Descending && len(p.order) == 0 }

// identity is what a cursor is bound to.
func (p *plan) identity() any {
	w := p.read
	identity := []any{p.collection.Table, w.ScopeId, w.Index, w.Equal, w.Words, w.Descending, w.Changes}
	for _, filter := range w.Filters {
		identity = append(identity, filter.Field, int(filter.Operator), filter.Value)
	}
	return identity
}

func (p *plan) useCursor(s *Session) error {
	cursor := p.read.Paging.GetCursor()
	switch {
	case cursor == "":
		return nil
	case strings.EqualFold(strings.TrimSpace(cursor), "now") && p.resumable():
		p.scan.After, s.draft.Volatile = []any{s.Horizon}, true
		return nil
	}
	var place []jsontext.Value
	if err := paging.Decode(cursor, p.identity(), &place); err != nil {
		return err
	}
	fields := p.placeFields()
	if len(place) != len(fields) {
		return paging.ErrBadCursor
	}
	for i, f := range fields {
		value, err := f.parse(place[i])
		if err != nil {
			return paging.ErrBadCursor
		}
		p.scan.After = append(p.scan.After, value)
	}
	return nil
}

// changedField gives the order of a feed of changes.
var changedField = &field{
	Field:  &wire.Field{Type: wire.FieldType_FIELD_TYPE_INTEGER},
	column: "changed",
	stamp:  func(r *Record) any { return r.Changed },
}

// placeFields returns all the fields that decide the order.
func (p *plan) placeFields() []*field {
	if p.read.Changes {
		return []*field{changedField}
	}
	return append(slices.Clip(p.order), p.collection.byName["position"])
}

func (p *plan) nextCursor(page paging.Page[*Record]) string {
	if !page.HasMore && !p.resumable() {
		return ""
	}
	var place []jsontext.Value
	for i, f := range p.placeFields() {
		value := f.zero()
		if len(page.Items) > 0 {
			value = f.of(page.Items[len(page.Items)-1])
		} else if p.scan.After != nil {
			value = p.scan.After[i]
		}
		place = append(place, f.appendJSON(nil, value))
	}
	return paging.Encode(p.identity(), place)
}
