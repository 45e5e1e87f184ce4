package records

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/sdk/wire"
)

func (r *Record) sealedPlace(f *field) string {
	return r.Collection.Table + " " + r.ID + " " + f.column
}

// seal encrypts the sealed fields of a record that a plugin has written. A
// plugin never sees their values again, so one that it leaves out stays as in old.
func (s *Session) seal(r, old *Record) {
	for i, f := range r.Collection.fields {
		switch {
		case !f.Sealed:
		case r.values[i] != f.zero():
			r.values[i] = s.box.Seal(f.appendJSON(nil, r.values[i]), r.sealedPlace(f))
		case old != nil:
			r.values[i] = old.values[i]
		}
	}
}

// Unseal returns a sealed field of a record in a scope, or nil if it is empty.
// It is for the outbox alone.
func (s *Session) Unseal(
	ctx context.Context,
	c *Collection,
	w *wire.SealedMember,
	scopeID string,
) (jsontext.Value, error) {
	f := c.byName[w.Field]
	if f == nil || !f.Sealed {
		return nil, fmt.Errorf("%s has no sealed field %.40q", c.Table, w.Field)
	}
	record, err := s.load(ctx, c, w.Id)
	if record == nil || record.ScopeID != scopeID {
		return nil, orNotFound(err, c, w.Id)
	}
	sealed, _ := f.of(record).(string)
	if sealed == "" {
		return nil, nil
	}
	return s.box.Open(sealed, record.sealedPlace(f))
}
