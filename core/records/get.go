package records

import (
	"context"
	"fmt"
	"strings"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/sdk/wire"
)

// Get returns the record with an id, or nil if the caller may read no such record.
func (s *Session) Get(ctx context.Context, c *Collection, id string) (*Record, error) {
	record, err := s.load(ctx, c, id)
	return s.reveal(ctx, record, err)
}

// GetByKey is Get for a unique key.
func (s *Session) GetByKey(ctx context.Context, c *Collection, w *wire.Key) (*Record, error) {
	key, err := c.parseKey(w)
	if err != nil {
		return nil, err
	}
	record, err := s.loadByKey(ctx, key)
	if record != nil {
		s.draft.Depend(recordKey(record.ID))
	}
	return s.reveal(ctx, record, err)
}

func (s *Session) reveal(ctx context.Context, record *Record, err error) (*Record, error) {
	if record == nil {
		return nil, err
	}
	if readable, err := s.mayRead(ctx, record); !readable {
		return nil, err
	}
	s.remember(record.ID, record)
	return record, nil
}

// load returns a record as the draft's writes would leave it, whoever may read
// it, or nil.
func (s *Session) load(ctx context.Context, c *Collection, id string) (*Record, error) {
	s.draft.Depend(recordKey(id))
	return s.peek(ctx, c, id)
}

// peek is load for a caller that relies on nothing that can change.
func (s *Session) peek(ctx context.Context, c *Collection, id string) (*Record, error) {
	record, seen := s.seen[id]
	switch {
	case seen && record != nil && record.Collection == c:
		return record, nil
	case seen || !wire.IsID(id):
		return nil, nil
	}
	return s.selectOne(ctx, c, "id = ?", id)
}

// loadByKey returns the record that holds a key, or nil. The draft comes to
// depend on which record that is, and not on its other fields.
func (s *Session) loadByKey(ctx context.Context, key uniqueKey) (*Record, error) {
	if !key.exists() {
		return nil, nil
	}
	name := key.ledgerKey()
	if id, staged := s.keys[name]; staged {
		return s.seen[id], nil
	}
	s.draft.Depend(name)
	where := strings.Join(key.index.columns, " = ? AND ") + " = ?"
	if key.index.predicate != "" {
		where += " AND " + key.index.predicate
	}
	return s.selectOne(ctx, key.collection, where, key.args()...)
}

func (s *Session) selectOne(ctx context.Context, c *Collection, where string, args ...any) (record *Record, err error) {
	query := database.SQL("SELECT "+c.columns+" FROM "+database.Quote(c.Table)+" WHERE "+where, args...)
	err = s.draft.DB.Read(ctx, query, func(rows database.Rows) (err error) {
		if rows.Next() {
			record, err = c.scan(rows)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return record, nil
}

func (c *Collection) parseKey(w *wire.Key) (uniqueKey, error) {
	x := c.indexes[w.GetIndex()]
	if x == nil || !x.unique || len(w.Values) != len(x.fields) {
		return uniqueKey{}, fmt.Errorf("%s has no unique index %q of %d fields", c.Table, w.GetIndex(),
			len(w.GetValues()))
	}
	values, err := x.parse(w.Values)
	return uniqueKey{collection: c, index: x, scopeID: w.ScopeId, values: values}, err
}

// parse returns values for the first of the index's fields.
func (x *index) parse(raw [][]byte) (values []any, err error) {
	values = make([]any, len(raw))
	for i, f := range x.fields[:len(raw)] {
		if values[i], err = f.parse(raw[i]); err != nil {
			return nil, fmt.Errorf("the value for %s: %w", f.Name, err)
		}
	}
	return values, nil
}
