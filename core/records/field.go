package records

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/sdk/wire"
)

// maxIndexedBytes keeps a key within what a PostgreSQL index can hold.
const maxIndexedBytes = 512

// zeroTime is time.Time's zero value, in microseconds since the Unix epoch.
var zeroTime = time.Time{}.UnixMicro()

// A field is a column of a collection. Its values are strings, int64s,
// float64s and bools: a time is an int64, and a list or JSON value is its text.
type field struct {
	*wire.Field
	column string
	// place is its position in Record.values, unless stamp is set.
	place int
	// stamp reads a field that the core fills in.
	stamp   func(*Record) any
	indexed bool
}

// stampFields returns the fields that every record has, by name.
func stampFields() map[string]*field {
	fields := map[string]*field{}
	add := func(name string, kind wire.FieldType, stamp func(*Record) any) {
		fields[name] = &field{Field: &wire.Field{Name: name, Type: kind}, column: name, stamp: stamp}
	}
	add("id", wire.FieldType_FIELD_TYPE_TEXT, func(r *Record) any { return r.ID })
	add("author", wire.FieldType_FIELD_TYPE_TEXT, func(r *Record) any { return r.AuthorID })
	add("run_id", wire.FieldType_FIELD_TYPE_TEXT, func(r *Record) any { return r.RunID })
	add("position", wire.FieldType_FIELD_TYPE_INTEGER, func(r *Record) any { return r.Position })
	add("created_at", wire.FieldType_FIELD_TYPE_TIME, func(r *Record) any { return r.CreatedAt })
	add("updated_at", wire.FieldType_FIELD_TYPE_TIME, func(r *Record) any { return r.UpdatedAt })
	return fields
}

func (f *field) check() error {
	text, list := f.Type == wire.FieldType_FIELD_TYPE_TEXT, f.Type == wire.FieldType_FIELD_TYPE_TEXT_LIST
	switch {
	case f.Type < wire.FieldType_FIELD_TYPE_TEXT || f.Type > wire.FieldType_FIELD_TYPE_JSON:
		return errors.New("it has no type")
	case (f.Search || f.RefersTo != "") && !text && !list:
		return errors.New("only text and lists of text can be searched or refer to records")
	case f.Sealed && (f.Search || f.Audited || f.RefersTo != "" || !text && f.Type != wire.FieldType_FIELD_TYPE_JSON):
		return errors.New("only text and JSON can be sealed, and a sealed field can be nothing else")
	case f.Elements && !list:
		return errors.New("only a list of text has elements to index")
	}
	return nil
}

func (f *field) scalar() bool {
	return f.Type != wire.FieldType_FIELD_TYPE_TEXT_LIST && f.Type != wire.FieldType_FIELD_TYPE_JSON
}

func (f *field) comparable() bool { return f.scalar() && !f.Sealed }

func (f *field) indexable() bool { return f.comparable() && (f.stamp == nil || f.Name == "author") }

func (f *field) of(record *Record) any {
	if f.stamp != nil {
		return f.stamp(record)
	}
	return record.values[f.place]
}

func (f *field) zero() any {
	switch f.Type {
	case wire.FieldType_FIELD_TYPE_INTEGER:
		return int64(0)
	case wire.FieldType_FIELD_TYPE_NUMBER:
		return float64(0)
	case wire.FieldType_FIELD_TYPE_BOOLEAN:
		return false
	case wire.FieldType_FIELD_TYPE_TIME:
		return zeroTime
	default:
		return ""
	}
}

func (f *field) zeroSQL() string {
	switch zero := f.zero().(type) {
	case string:
		return "''"
	case bool:
		return "FALSE"
	case int64:
		return strconv.FormatInt(zero, 10)
	}
	return "0"
}

func (f *field) definition(dialect database.Dialect) string {
	kind := dialect.Text
	switch f.zero().(type) {
	case int64:
		kind = "BIGINT"
	case float64:
		kind = "DOUBLE PRECISION"
	case bool:
		kind = "BOOLEAN"
	}
	return f.column + " " + kind + " NOT NULL DEFAULT " + f.zeroSQL()
}

// parse returns the value of some JSON. Null is the zero value.
func (f *field) parse(raw jsontext.Value) (any, error) {
	switch f.Type {
	case wire.FieldType_FIELD_TYPE_TEXT:
		text, err := decode[string](raw)
		if strings.ContainsRune(text, 0) {
			return nil, fault.New(fault.InvalidArgument, "%s must not hold a NUL character", f.Name)
		}
		return text, err
	case wire.FieldType_FIELD_TYPE_INTEGER:
		return decode[int64](raw)
	case wire.FieldType_FIELD_TYPE_NUMBER:
		number, err := decode[float64](raw)
		if number == 0 {
			number = math.Abs(number) // So that zero has one spelling in a key.
		}
		return number, err
	case wire.FieldType_FIELD_TYPE_BOOLEAN:
		return decode[bool](raw)
	case wire.FieldType_FIELD_TYPE_TIME:
		moment, err := decode[time.Time](raw)
		return moment.UnixMicro(), err
	case wire.FieldType_FIELD_TYPE_TEXT_LIST:
		if list, err := decode[[]string](raw); len(list) == 0 || err != nil {
			return "", err
		}
	default:
		if raw.Kind() == 'n' {
			return "", nil
		}
	}
	return string(raw), nil
}

func decode[T any](raw []byte) (value T, err error) {
	err = json.Unmarshal(raw, &value)
	return value, err
}

// appendJSON is the reverse of parse.
func (f *field) appendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(out, value)
	case float64:
		return strconv.AppendFloat(out, value, 'g', -1, 64)
	case int64:
		if f.Type != wire.FieldType_FIELD_TYPE_TIME {
			return strconv.AppendInt(out, value, 10)
		}
		return append(time.UnixMicro(value).UTC().AppendFormat(append(out, '"'), time.RFC3339Nano), '"')
	case string:
		if !f.scalar() {
			return append(out, value...)
		}
		out, _ = jsontext.AppendQuote(out, value) // parse lets in valid text only.
	}
	return out
}

// texts returns the strings in a text or list field's value.
func (f *field) texts(value any) []string {
	text, _ := value.(string)
	switch {
	case text == "":
		return nil
	case f.scalar():
		return []string{text}
	}
	list, _ := decode[[]string]([]byte(text)) // parse has checked it.
	return list
}
