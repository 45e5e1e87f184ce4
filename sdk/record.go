package sdk

import (
	"fmt"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/sdk/wire"
)

// A Record is what the core stamps on every record. A collection's struct
// embeds it. In a result, the scope and the author appear as their names.
type Record struct {
	ID        string    `json:"id"`
	Scope     Scope     `json:"scope"`
	Author    Principal `json:"author"`
	RunID     string    `json:"run_id,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// Version starts at 1 and rises with each change.
	Version int64 `json:"-"`
	// Position rises in order of creation. It is zero until the record commits.
	Position int64 `json:"-"`
}

func (r *Record) record() *Record { return r }

// An expandedRecord waits in a Tx for Get, with the answer that brought it.
type expandedRecord struct {
	record *wire.Record
	answer *wire.Answer
}

// Get returns a record, or a [NotFound] error if it does not exist or the
// caller may not read it. The records that the expanded fields refer to come
// along. Getting one of those, or the record of a [ByRecord] guard, needs no
// round trip.
func (r *Records[T]) Get(tx *Tx, id string, expand ...string) (*T, error) {
	if held, ok := tx.held(id); ok && held.record.GetCollection() == r.name && len(expand) == 0 {
		value := new(T)
		return value, r.decode(value, held.record, joinsOf(held.answer))
	}
	value, err := r.get(tx, &wire.Get{Collection: r.name, Id: id, Expand: expand})
	if value == nil && err == nil {
		return nil, Errorf(NotFound, "none of the %s that you may read has the id %.40q", r.name, id)
	}
	return value, err
}

// held returns a record that the core has sent without being asked for it.
func (tx *Tx) held(id string) (expandedRecord, bool) {
	if record := tx.call.GetRecord(); record != nil && record.GetId() == id {
		return expandedRecord{record: record, answer: &wire.Answer{
			Scopes:     []*wire.Scope{tx.call.GetScope()},
			Principals: []*wire.Principal{tx.call.GetRecordAuthor()},
		}}, true
	}
	held, ok := tx.expanded[id]
	return held, ok
}

// get returns nil if there is no such record.
func (r *Records[T]) get(tx *Tx, get *wire.Get) (*T, error) {
	page, err := r.read(tx, &wire.Read{Read: &wire.Read_Get{Get: get}})
	if err != nil || len(page.Items) == 0 {
		return nil, err
	}
	return page.Items[0], nil
}

func (r *Records[T]) read(tx *Tx, read *wire.Read) (Page[*T], error) {
	answer, err := tx.read(read)
	if err != nil {
		return Page[*T]{}, err
	}
	for _, related := range answer.GetRelated() {
		if tx.expanded == nil {
			tx.expanded = map[string]expandedRecord{}
		}
		tx.expanded[related.GetId()] = expandedRecord{record: related, answer: answer}
	}
	joins := joinsOf(answer)
	values := make([]T, len(answer.GetRecords()))
	items := make([]*T, len(values))
	for i, record := range answer.GetRecords() {
		items[i] = &values[i]
		if err := r.decode(items[i], record, joins); err != nil {
			return Page[*T]{}, err
		}
	}
	return pageOf(answer, items), nil
}

// joins holds an answer's scopes and authors by id.
type joins struct {
	scopes  map[string]*wire.Scope
	authors map[string]*wire.Principal
}

func joinsOf(answer *wire.Answer) joins {
	j := joins{scopes: map[string]*wire.Scope{}, authors: map[string]*wire.Principal{}}
	for _, scope := range answer.GetScopes() {
		j.scopes[scope.GetId()] = scope
	}
	for _, author := range answer.GetPrincipals() {
		j.authors[author.GetId()] = author
	}
	return j
}

func (r *Records[T]) decode(value *T, record *wire.Record, j joins) error {
	if err := json.Unmarshal(record.GetFields(), value, exactNumbers); err != nil {
		return fmt.Errorf("record %s of %s: %w", record.GetId(), r.name, err)
	}
	*r.stamp(value) = Record{
		ID:        record.GetId(),
		Scope:     scopeFromWire(j.scopes[record.GetScopeId()]),
		Author:    principalFromWire(j.authors[record.GetAuthorId()]),
		RunID:     record.GetRunId(),
		CreatedAt: timeFromWire(record.GetCreatedAt()),
		UpdatedAt: timeFromWire(record.GetUpdatedAt()),
		Version:   record.GetVersion(),
		Position:  record.GetPosition(),
	}
	return nil
}

// encode returns a record's own fields. A zero stamp is left out of the JSON.
// It then clears the sealed fields, so that a result cannot give them away.
func (r *Records[T]) encode(tx *Tx, value *T) []byte {
	stamp := r.stamp(value)
	kept := *stamp
	*stamp = Record{}
	fields, err := json.Marshal(value, asStored)
	*stamp = kept
	tx.fail(err)
	for _, index := range r.sealed {
		reflect.ValueOf(value).Elem().FieldByIndex(index).SetZero()
	}
	return fields
}

// Insert stages a new record and returns it as it will be read.
func (r *Records[T]) Insert(tx *Tx, scope Scope, value T) *T {
	now := tx.Now()
	stamp := r.stamp(&value)
	*stamp = Record{
		ID:        tx.newID(),
		Scope:     scope,
		Author:    tx.Caller(),
		RunID:     tx.RunID(),
		CreatedAt: now,
		UpdatedAt: now,
		Version:   1,
	}
	insert := &wire.Insert{Collection: r.name, Id: stamp.ID, ScopeId: scope.ID, Fields: r.encode(tx, &value)}
	tx.stage(&wire.Write{Write: &wire.Write_Insert{Insert: insert}})
	return &value
}

// Update stages all of a record's fields as they are now, and advances its stamp.
// A sealed field that is zero keeps its stored value.
func (r *Records[T]) Update(tx *Tx, value *T) {
	stamp := r.stamp(value)
	stamp.UpdatedAt = tx.Now()
	stamp.Version++
	update := &wire.Update{Collection: r.name, Id: stamp.ID, Fields: r.encode(tx, value)}
	tx.stage(&wire.Write{Write: &wire.Write_Update{Update: update}})
}

// Delete stages a record's removal.
func (r *Records[T]) Delete(tx *Tx, id string) {
	tx.stage(&wire.Write{Write: &wire.Write_Delete{Delete: &wire.Delete{Collection: r.name, Id: id}}})
}

// Increment adds to an integer field without reading it, so that concurrent
// increments do not conflict. No unique key may hold the field.
func (r *Records[T]) Increment(tx *Tx, id, field string, by int64) {
	increment := &wire.Increment{Collection: r.name, Id: id, Field: field, By: by}
	tx.stage(&wire.Write{Write: &wire.Write_Increment{Increment: increment}})
}
