package schema

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A typeSet is a set of JSON types.
type typeSet uint8

const (
	typeNull typeSet = 1 << iota
	typeBoolean
	typeInteger
	typeNumber
	typeString
	typeArray
	typeObject

	typeAny = typeObject<<1 - 1
)

// typeNames is in the order of the bits.
var typeNames = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

func (t typeSet) has(other typeSet) bool { return t&other != 0 }

// sole names the one type in the set other than null, if there is just one.
func (t typeSet) sole() string {
	for bit, name := range typeNames {
		if t&^typeNull == 1<<bit {
			return name
		}
	}
	return ""
}

// A shape is the outline of a schema: what type of value goes where.
type shape struct {
	types      typeSet
	words      []string // the strings of an enum
	properties map[string]*shape
	required   []string
	others     *shape // of undeclared members; nil if there may be none
	items      *shape
	// complete means that the schema asks nothing beyond this outline.
	complete bool
}

// anything is the shape of a schema that is absent.
var anything = func() *shape {
	s := &shape{types: typeAny, complete: true}
	s.others, s.items = s, s
	return s
}()

// shapes remembers the outlines made so far, since a schema may contain itself.
type shapes map[*jsonschema.Schema]*shape

func (known shapes) of(schema *jsonschema.Schema) *shape {
	if schema == nil {
		return anything
	}
	if s := known[schema]; s != nil {
		return s
	}
	source := unwrap(schema)
	s := &shape{
		types:      typesOf(source),
		properties: map[string]*shape{},
		required:   source.Required,
		complete:   fitsOutline(schema),
	}
	known[schema] = s
	if source.Enum != nil {
		for _, value := range source.Enum.Values {
			if word, ok := value.(string); ok {
				s.words = append(s.words, word)
			}
		}
	}
	for name, property := range source.Properties {
		s.properties[name] = known.of(property)
	}
	s.others = known.ofOthers(source)
	s.items = known.ofItems(source)
	return s
}

func (known shapes) ofOthers(schema *jsonschema.Schema) *shape {
	if len(schema.PatternProperties) > 0 {
		return anything
	}
	if schema.AdditionalProperties == false {
		return nil
	}
	others, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return known.of(others)
}

func (known shapes) ofItems(schema *jsonschema.Schema) *shape {
	if len(schema.PrefixItems) > 0 {
		return anything
	}
	if items, ok := schema.Items.(*jsonschema.Schema); ok {
		return known.of(items)
	}
	return known.of(schema.Items2020)
}

// member returns the shape of an object's member, or nil if it is not allowed.
func (s *shape) member(name string) *shape {
	if declared := s.properties[name]; declared != nil {
		return declared
	}
	return s.others
}

// unwrap looks through a schema that only points at another: a reference, or a
// choice between one schema and null, which is how many generators write
// "optional".
func unwrap(schema *jsonschema.Schema) *jsonschema.Schema {
	seen := map[*jsonschema.Schema]bool{}
	for schema.Types == nil && !seen[schema] {
		seen[schema] = true
		inner := slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf, []*jsonschema.Schema{schema.Ref})
		inner = slices.DeleteFunc(inner, func(s *jsonschema.Schema) bool {
			return s == nil || typesOf(s) == typeNull
		})
		if len(inner) == 1 {
			schema = inner[0]
		}
	}
	return schema
}

func typesOf(schema *jsonschema.Schema) typeSet {
	var types typeSet
	switch {
	case schema.Types != nil:
		for _, name := range schema.Types.ToStrings() {
			types |= 1 << slices.Index(typeNames, name)
		}
	case schema.Enum != nil:
		for _, value := range schema.Enum.Values {
			types |= typeOfValue(value)
		}
	case schema.Bool == nil || *schema.Bool:
		types = typeAny
	}
	return types
}

func typeOfValue(value any) typeSet {
	switch value.(type) {
	case nil:
		return typeNull
	case bool:
		return typeBoolean
	case json.Number:
		return typeNumber
	case string:
		return typeString
	case []any:
		return typeArray
	default:
		return typeObject
	}
}

// outlined names the fields of a compiled schema that a shape holds or that
// constrain nothing. Any other, even one that a later version of the validator
// adds, makes the shape incomplete.
var outlined = []string{
	"Bool", "Types", "Enum", "Properties", "Required", "AdditionalProperties", "Items2020",
	"DraftVersion", "Location", "ID", "Title", "Description", "Default", "Comment",
	"ReadOnly", "WriteOnly", "Examples", "Deprecated",
}

func fitsOutline(schema *jsonschema.Schema) bool {
	for field, value := range reflect.ValueOf(schema).Elem().Fields() {
		if field.IsExported() && !value.IsZero() && !slices.Contains(outlined, field.Name) {
			return false
		}
	}
	if schema.Enum == nil {
		return true
	}
	notWord := func(value any) bool { return typeOfValue(value) != typeString }
	return len(schema.Enum.Values) > 0 && !slices.ContainsFunc(schema.Enum.Values, notWord)
}
