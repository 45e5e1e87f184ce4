package sdk

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mortise/mortise/internal/infer"
	"github.com/mortise/mortise/sdk/wire"
)

// Records is a declared collection of records of type T. It is a [Part], and
// also the handle that handlers read and write through.
type Records[T any] struct {
	name    string
	options []CollectionOption
	// owner is the plugin that an imported collection belongs to.
	owner string
	stamp func(*T) *Record
	// sealed holds the index of each sealed field of T.
	sealed [][]int
}

// stamped is satisfied by a pointer to a struct that embeds Record.
type stamped[T any] interface {
	*T
	record() *Record
}

// Collection declares a collection of T, a struct that embeds [Record]. Each
// other field is stored under its JSON name. Strings, numbers, booleans, times
// and lists of strings can be filtered, and the rest is kept as JSON. The
// options must include [In].
func Collection[T any, P stamped[T]](name string, options ...CollectionOption) *Records[T] {
	stamp := func(value *T) *Record { return P(value).record() }
	records := &Records[T]{name: name, options: options, stamp: stamp}
	fields, _ := infer.Fields(reflect.TypeFor[T]()) // declare reports the error.
	for _, f := range fields {
		if f.Has("sealed") {
			records.sealed = append(records.sealed, f.Index)
		}
	}
	return records
}

// Import declares that a plugin reads a collection that another has [Exported].
// T needs only the fields that it uses.
func Import[T any, P stamped[T]](plugin, collection string) *Records[T] {
	records := Collection[T, P](plugin + "." + collection)
	records.owner = plugin
	return records
}

func (r *Records[T]) declare(d *declaration) {
	if r.owner != "" {
		Needs(r.owner).declare(d)
		return
	}
	collection := &wire.Collection{Name: r.name}
	for _, option := range r.options {
		option.applyToCollection(collection)
	}
	d.manifest.Collections = append(d.manifest.Collections, collection)
	if err := describeFields(collection, reflect.TypeFor[T]()); err != nil {
		d.mistake("collection %s: %v", r.name, err)
	}
	if collection.GetKind() == "" {
		d.mistake("collection %s: state with sdk.In which kind of scope holds it", r.name)
	}
}

// isName reports whether JSON holds only the name of a value of this type.
func isName(t reflect.Type) bool { return t == scopeType || t == reflect.TypeFor[Principal]() }

func describeFields(collection *wire.Collection, t reflect.Type) error {
	fields, err := infer.Fields(t)
	if err != nil {
		return err
	}
	stamp, _ := t.FieldByName("Record")
	for _, f := range fields {
		if len(f.Index) > len(stamp.Index) && slices.Equal(f.Index[:len(stamp.Index)], stamp.Index) {
			continue
		}
		described, err := describeField(f)
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
		collection.Fields = append(collection.Fields, described)
	}
	return nil
}

func describeField(f infer.Field) (*wire.Field, error) {
	described := &wire.Field{
		Name:     f.Name,
		Type:     fieldType(f.Type),
		Search:   f.Has("search"),
		Elements: f.Has("elements"),
		RefersTo: f.Tag["refers"],
		Audited:  f.Has("audited"),
		Sealed:   f.Has("sealed"),
	}
	isList := described.GetType() == wire.FieldType_FIELD_TYPE_TEXT_LIST
	isText := described.GetType() == wire.FieldType_FIELD_TYPE_TEXT
	switch {
	case isName(infer.Pointee(f.Type)):
		return nil, fmt.Errorf("an %s cannot be stored; store its ID", infer.Pointee(f.Type))
	case (f.Has("search") || f.Has("refers")) && !isText && !isList:
		return nil, errors.New("search and refers are for a string or a list of strings")
	case f.Has("sealed") && !isText && described.GetType() != wire.FieldType_FIELD_TYPE_JSON:
		return nil, errors.New("sealed is for a string, or a value that is kept as JSON")
	case f.Has("elements") && !isList:
		return nil, errors.New("elements is for a list of strings")
	}
	return described, nil
}

func fieldType(t reflect.Type) wire.FieldType {
	switch zero := reflect.Zero(t); {
	case t == timeType:
		return wire.FieldType_FIELD_TYPE_TIME
	case t.Kind() == reflect.String, t.Kind() != reflect.Pointer && t.Implements(textType):
		return wire.FieldType_FIELD_TYPE_TEXT
	case t.Kind() == reflect.Bool:
		return wire.FieldType_FIELD_TYPE_BOOLEAN
	case zero.CanInt(), zero.CanUint():
		return wire.FieldType_FIELD_TYPE_INTEGER
	case zero.CanFloat():
		return wire.FieldType_FIELD_TYPE_NUMBER
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return wire.FieldType_FIELD_TYPE_TEXT_LIST
	default:
		return wire.FieldType_FIELD_TYPE_JSON
	}
}

// A CollectionOption says more about a [Collection].
type CollectionOption interface {
	applyToCollection(*wire.Collection)
}

type collectionOption func(*wire.Collection)

func (o collectionOption) applyToCollection(c *wire.Collection) { o(c) }

// Read sets the least role that reads a collection, by default the kind's first.
func Read(role string) CollectionOption {
	return collectionOption(func(c *wire.Collection) { c.ReadRole = role })
}

// Write sets the least role that writes a collection, by default the kind's
// last. In a tool's own scope, the tool's guard counts in its place.
func Write(role string) CollectionOption {
	return collectionOption(func(c *wire.Collection) { c.WriteRole = role })
}

// ReadOnlyBy shows each record to one principal alone: its "author", or the one
// whose id the named field holds.
func ReadOnlyBy(field string) CollectionOption {
	return collectionOption(func(c *wire.Collection) { c.ReaderField = field })
}

// Owned lets only a record's author, or the given role, change or delete it.
func Owned(overrideRole string) CollectionOption {
	return collectionOption(func(c *wire.Collection) { c.OwnerOverrideRole = overrideRole })
}

// Exported lets other plugins [Import] a collection.
func Exported() CollectionOption {
	return collectionOption(func(c *wire.Collection) { c.Exported = true })
}

// A FeedOption is an option for a collection or a query.
type FeedOption struct{}

// Feed lets a collection be read in order of change, with [Range.Changes].
//
// It gives a query the argument wait_seconds. While each [Range.Page] that it
// reads in rising order is empty, the core waits for news and runs it again.
func Feed() FeedOption { return FeedOption{} }

func (FeedOption) applyToCollection(c *wire.Collection) { c.Feed = true }

func (FeedOption) applyToTool(spec *toolSpec) { spec.tool.Feed = true }

// Index orders each scope's records by some fields, then by creation, for
// [Range.Index]. The fields may include "author". Indexed text is at most 512 bytes.
func Index(name string, fields ...string) CollectionOption {
	return withIndex(&wire.Index{Name: name, Fields: fields})
}

// SparseIndex is an [Index] that leaves out, at no cost, the records whose
// first field is zero.
func SparseIndex(name string, fields ...string) CollectionOption {
	return withIndex(&wire.Index{Name: name, Fields: fields, Sparse: true})
}

// Unique declares a key that no two records of a scope share, for
// [Records.Key]. A record with empty text in one of the fields has no such key.
func Unique(name string, fields ...string) CollectionOption {
	return withIndex(&wire.Index{Name: name, Fields: fields, Unique: true})
}

// GloballyUnique is like [Unique], across all scopes.
func GloballyUnique(name string, fields ...string) CollectionOption {
	return withIndex(&wire.Index{Name: name, Fields: fields, Unique: true, Global: true})
}

func withIndex(index *wire.Index) CollectionOption {
	return collectionOption(func(c *wire.Collection) { c.Indexes = append(c.Indexes, index) })
}
