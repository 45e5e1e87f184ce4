package records

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// Insert stages a new record. Its id must be one that no record has.
func (s *Session) Insert(ctx context.Context, c *Collection, w *wire.Insert) error {
	values, err := c.parse(w.Fields)
	if err != nil {
		return err
	}
	return s.insert(ctx, &Record{Collection: c, ID: w.Id, ScopeID: w.ScopeId, values: values})
}

func (s *Session) insert(ctx context.Context, r *Record) error {
	c, d := r.Collection, s.draft
	r.AuthorID, r.pending = s.rights.Caller.Principal.ID, d.NextPosition()
	h, err := s.authorize(ctx, r, r.AuthorID)
	if err != nil {
		return err
	}
	if err := s.moveKeys(ctx, nil, r); err != nil {
		return err
	}
	s.seal(r, nil)
	now := d.Now.UnixMicro()
	stamps := []any{r.pending, r.pending, r.ID, r.ScopeID, r.AuthorID, d.Entry.RunID, int64(1), now, now}
	d.Stage(database.SQL(c.insert, append(stamps, r.values...)...))
	if c.hasTerms {
		d.Stage(s.dialect.AddTerms(c.Table, r.pending, r.terms()))
	}
	s.remember(r.ID, r)
	d.Effect("created", describe(nil, r), "in", h.String())
	return nil
}

// Update stages new values for all of a record's fields.
func (s *Session) Update(ctx context.Context, c *Collection, w *wire.Update) error {
	values, err := c.parse(w.Fields)
	if err != nil {
		return err
	}
	old, h, err := s.changeable(ctx, c, w.Id)
	if err != nil {
		return err
	}
	if s.counted[w.Id] {
		return fmt.Errorf("updating %s would undo its increment in the same call; update it first", w.Id)
	}
	changed := *old
	changed.values, changed.encoded = values, nil
	if err := s.moveKeys(ctx, old, &changed); err != nil {
		return err
	}
	s.seal(&changed, old)
	d := s.draft
	// Only the fields that differ are set, so that the others' indexes are left alone.
	assignments, args, termsMayDiffer := "", []any{d.NextPosition(), d.Now.UnixMicro()}, false
	for i, f := range c.fields {
		if values[i] != old.values[i] {
			assignments, args = assignments+", "+f.column+" = ?", append(args, values[i])
			termsMayDiffer = termsMayDiffer || f.Search || f.Elements
		}
	}
	d.Stage(database.SQL(c.update(assignments), append(args, w.Id)...))
	if termsMayDiffer {
		if terms := changed.terms(); !slices.Equal(terms, old.terms()) {
			d.Stage(s.dialect.RemoveTerms(c.Table, old.position()), s.dialect.AddTerms(c.Table, old.position(), terms))
		}
	}
	s.remember(w.Id, &changed)
	d.Touch(recordKey(w.Id))
	d.Effect("updated", describe(old, &changed), "in", h.String())
	return nil
}

// Delete stages the removal of a record, from search and stored results too.
func (s *Session) Delete(ctx context.Context, c *Collection, w *wire.Delete) error {
	id := w.Id
	old, h, err := s.changeable(ctx, c, id)
	if err != nil {
		return err
	}
	if err := s.moveKeys(ctx, old, nil); err != nil {
		return err
	}
	erase(s.dialect, s.draft, old)
	s.remember(id, nil)
	s.draft.Touch(recordKey(id))
	s.draft.Effect("deleted", c.Name+"/"+id, "in", h.String())
	return nil
}

func erase(dialect database.Dialect, d *ledger.Draft, r *Record) {
	c := r.Collection
	d.Stage(database.SQL("DELETE FROM "+database.Quote(c.Table)+" WHERE id = ?", r.ID))
	if c.hasTerms {
		d.Stage(dialect.RemoveTerms(c.Table, r.position()))
	}
	if r.stored {
		d.EraseResults(r.ID, r.Position)
	}
}

// Increment stages an addition to a field. It does not depend on the field's
// value, so increments never conflict with each other.
func (s *Session) Increment(ctx context.Context, c *Collection, w *wire.Increment) error {
	f := c.byName[w.Field]
	if f == nil || f.stamp != nil || f.Type != wire.FieldType_FIELD_TYPE_INTEGER || c.isKeyField(f) {
		return fmt.Errorf("%s has no integer field %q outside its unique indexes", c.Table, w.Field)
	}
	if w.Key == nil {
		record, err := s.peek(ctx, c, w.Id)
		if record == nil {
			return orNotFound(err, c, w.Id)
		}
		return s.add(ctx, record, f, w.By)
	}

	key, err := c.parseKey(w.Key)
	if err != nil {
		return err
	}
	record, err := s.loadByKey(ctx, key)
	if err != nil {
		return err
	}
	if record != nil {
		return s.add(ctx, record, f, w.By)
	}
	if record, err = s.blank(key, w.Id); err != nil {
		return err
	}
	record.values[f.place] = w.By
	return s.insert(ctx, record)
}

// blank returns a new record that holds a key and nothing else.
func (s *Session) blank(key uniqueKey, id string) (*Record, error) {
	c := key.collection
	values, _ := c.parse([]byte("{}"))
	for i, f := range key.index.fields {
		if f.stamp == nil {
			values[f.place] = key.values[i]
		} else if key.values[i] != s.rights.Caller.Principal.ID {
			return nil, fault.New(fault.NotFound,
				"there is no such record of %s, and only its author can create it", c.Name)
		}
	}
	if !key.exists() {
		return nil, fault.New(fault.InvalidArgument, "the key %s of %s must not be empty", key.index.name, c.Name)
	}
	return &Record{Collection: c, ID: id, ScopeID: key.scopeID, values: values}, c.checkIndexed(values)
}

func (s *Session) add(ctx context.Context, r *Record, f *field, by int64) error {
	// Counting is not editing, so it is open to more than the record's owner.
	h, err := s.authorize(ctx, r, s.rights.Caller.Principal.ID)
	if fault.Is(err, fault.NotFound) {
		return orNotFound(nil, r.Collection, r.ID)
	}
	if err != nil {
		return err
	}
	if s.counted == nil {
		s.counted = map[string]bool{}
	}
	s.counted[r.ID] = true
	c, d := r.Collection, s.draft
	sum := ", " + f.column + " = " + s.dialect.AddIntegers(f.column)
	d.Stage(database.SQL(c.update(sum), d.NextPosition(), d.Now.UnixMicro(), by, r.ID))
	d.Touch(recordKey(r.ID))
	d.Effect("counted", f.Name, "of", c.Name+"/"+r.ID, "in", h.String())
	return nil
}

func orNotFound(err error, c *Collection, id string) error {
	if err != nil {
		return err
	}
	return access.NotFound("record of "+c.Name, id)
}

// changeable returns a record that the caller may change.
func (s *Session) changeable(ctx context.Context, c *Collection, id string) (*Record, access.Holding, error) {
	old, err := s.load(ctx, c, id)
	if old == nil {
		return nil, access.Holding{}, orNotFound(err, c, id)
	}
	h, err := s.authorize(ctx, old, old.AuthorID)
	if fault.Is(err, fault.NotFound) {
		err = orNotFound(nil, c, id)
	}
	return old, h, err
}

// authorize checks a write to a record, and notes that its collection changes.
func (s *Session) authorize(ctx context.Context, r *Record, authorID string) (access.Holding, error) {
	c := r.Collection
	h, err := s.rights.MayWrite(ctx, r.ScopeID, c.rules, authorID)
	if err == nil {
		s.rights.Attribute(h)
		s.draft.Touch(c.scopeKey(r.ScopeID), c.scopeKey(""))
	}
	return h, err
}

// moveKeys frees the unique keys that a record gives up, and takes its new ones
// if they are free. old is nil for an insertion, and changed for a deletion.
func (s *Session) moveKeys(ctx context.Context, old, changed *Record) error {
	either := old
	if either == nil {
		either = changed
	}
	for _, x := range either.Collection.uniques {
		if old != nil && changed != nil && slices.Equal(old.uniqueKey(x).values, changed.uniqueKey(x).values) {
			continue
		}
		if old != nil {
			s.assignKey(old.uniqueKey(x), "")
		}
		if changed == nil {
			continue
		}
		key := changed.uniqueKey(x)
		switch other, err := s.loadByKey(ctx, key); {
		case err != nil:
			return err
		case other != nil:
			return fault.New(fault.Conflict, "%s already holds a record with that %s", either.Collection.Name, x.name)
		}
		s.assignKey(key, changed.ID)
	}
	return nil
}

func (s *Session) assignKey(key uniqueKey, id string) {
	if !key.exists() {
		return
	}
	if s.keys == nil {
		s.keys = map[ledger.Key]string{}
	}
	name := key.ledgerKey()
	s.keys[name] = id
	s.draft.Touch(name)
}

// auditable matches the values that are a fixed word, and so not content.
var auditable = regexp.MustCompile(`^[a-z0-9_-]{1,32}$`)

// describe names a record for an effect line, with its audited fields that
// differ from those of old.
func describe(old, r *Record) string {
	var details []string
	for i, f := range r.Collection.fields {
		if !f.Audited || old != nil && old.values[i] == r.values[i] {
			continue
		}
		if value := fmt.Sprint(r.values[i]); auditable.MatchString(value) {
			details = append(details, f.Name+" "+value)
		}
	}
	name := r.Collection.Name + "/" + r.ID
	if len(details) == 0 {
		return name
	}
	return name + " (" + strings.Join(details, ", ") + ")"
}
