package records

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// maxRecordBytes bounds a record's fields, as JSON.
const maxRecordBytes = 1 << 20

// A Record is a row of a collection.
type Record struct {
	Collection *Collection
	ID         string
	ScopeID    string
	AuthorID   string
	RunID      string
	Version    int64
	// Position is fixed at creation, and Changed moves with each write.
	Position, Changed    int64
	CreatedAt, UpdatedAt int64

	values []any
	// stored is false for a record that the draft itself inserts, whose
	// position is known only as the statement argument pending.
	stored  bool
	pending any
	encoded []byte
}

// scan reads a row of the collection's columns.
func (c *Collection) scan(rows database.Rows) (*Record, error) {
	r := &Record{Collection: c, values: make([]any, len(c.fields)), stored: true}
	into := append(make([]any, 0, 9+len(c.fields)),
		&r.Position, &r.Changed, &r.ID, &r.ScopeID, &r.AuthorID, &r.RunID, &r.Version, &r.CreatedAt, &r.UpdatedAt)
	for i := range r.values {
		into = append(into, &r.values[i])
	}
	if err := rows.Scan(into...); err != nil {
		return nil, err
	}
	for i, f := range c.fields {
		// A driver may hand over a boolean as a number.
		if number, ok := r.values[i].(int64); ok && f.Type == wire.FieldType_FIELD_TYPE_BOOLEAN {
			r.values[i] = number != 0
		}
	}
	return r, nil
}

// parse returns the values of a plugin's JSON object.
func (c *Collection) parse(fields []byte) ([]any, error) {
	if len(fields) > maxRecordBytes {
		return nil, fault.New(fault.TooLarge, "a record of %s is over the limit of 1 MiB", c.Name)
	}
	members, err := decode[map[string]jsontext.Value](fields)
	if err != nil {
		return nil, fmt.Errorf("the fields of a record of %s: %w", c.Table, err)
	}
	values := make([]any, len(c.fields))
	for i, f := range c.fields {
		values[i] = f.zero()
	}
	for name, raw := range members {
		f := c.byName[name]
		if f == nil || f.stamp != nil {
			return nil, fmt.Errorf("%s has no field %q", c.Table, name)
		}
		if values[f.place], err = f.parse(raw); err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", name, c.Table, err)
		}
	}
	return values, c.checkIndexed(values)
}

func (c *Collection) checkIndexed(values []any) error {
	for i, f := range c.fields {
		if text, _ := values[i].(string); f.indexed && len(text) > maxIndexedBytes {
			return fault.New(fault.TooLarge, "%s is over the limit of %d bytes", f.Name, maxIndexedBytes)
		}
	}
	return nil
}

// JSON returns the record's fields that are neither zero nor sealed.
func (r *Record) JSON() []byte {
	if r.encoded != nil {
		return r.encoded
	}
	out := append(make([]byte, 0, 192), '{')
	for i, f := range r.Collection.fields {
		if f.Sealed || r.values[i] == f.zero() {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(out, '"'), f.Name...), '"', ':')
		out = f.appendJSON(out, r.values[i])
	}
	out = append(out, '}')
	r.encoded = out
	return out
}

// References returns the ids that one of the record's fields holds.
func (r *Record) References(fieldName string) []string {
	f := r.Collection.byName[fieldName]
	return f.texts(f.of(r))
}

// position returns the record's position as a statement argument.
func (r *Record) position() any {
	if r.stored {
		return r.Position
	}
	return r.pending
}

// A uniqueKey is the values of a unique index, in a scope.
type uniqueKey struct {
	collection *Collection
	index      *index
	scopeID    string
	values     []any
}

func (r *Record) uniqueKey(x *index) uniqueKey {
	key := uniqueKey{collection: r.Collection, index: x, scopeID: r.ScopeID}
	for _, f := range x.fields {
		key.values = append(key.values, f.of(r))
	}
	return key
}

// exists reports whether the index holds such a key at all.
func (k uniqueKey) exists() bool {
	for i, f := range k.index.fields {
		if k.index.needs(i) && k.values[i] == f.zero() {
			return false
		}
	}
	return true
}

// args returns the values of the index's columns.
func (k uniqueKey) args() []any {
	if k.index.global {
		return k.values
	}
	return append([]any{k.scopeID}, k.values...)
}

// ledgerKey is touched when a record takes the key or gives it up.
func (k uniqueKey) ledgerKey() ledger.Key {
	parts := []string{"unique", k.index.stored}
	for _, value := range k.args() {
		parts = append(parts, fmt.Sprint(value))
	}
	return ledger.KeyOf(parts...)
}
