package sdk

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A field is a struct field as JSON sees it.
type field struct {
	name   string
	index  []int
	goType reflect.Type
	// tag holds the words of the mortise tag, and what follows their "=".
	tag map[string]string
}

// tagWords says of each word of the mortise tag whether it takes a value.
var tagWords = map[string]bool{
	"min": true, "max": true, "enum": true, "open": false,
	"search": false, "elements": false, "refers": true, "audited": false,
}

// fieldsOf returns a struct's fields, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) ([]field, error) {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		jsonTag := f.Tag.Get("json")
		if f.Anonymous && (jsonTag != "" || f.Type.Kind() != reflect.Struct || isName(f.Type)) {
			return nil, fmt.Errorf("%s cannot be embedded like this in %s; give the field a name", f.Type, t)
		}
		if f.Anonymous || !f.IsExported() || jsonTag == "-" {
			continue
		}
		name, _, _ := strings.Cut(jsonTag, ",")
		name = cmp.Or(name, f.Name)
		if slices.ContainsFunc(fields, func(other field) bool { return other.name == name }) {
			return nil, fmt.Errorf("%s has two fields named %s", t, name)
		}
		tag, err := parseTag(f.Tag.Get("mortise"))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", name, err)
		}
		fields = append(fields, field{name: name, index: f.Index, goType: f.Type, tag: tag})
	}
	return fields, nil
}

func parseTag(text string) (map[string]string, error) {
	tag := map[string]string{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		word, value, _ := strings.Cut(strings.TrimSpace(item), "=")
		if takesValue, known := tagWords[word]; !known || takesValue != (value != "") {
			return nil, fmt.Errorf("its mortise tag has %q, which is none of "+
				"min=N, max=N, enum=A|B, open, search, elements, refers=NAME and audited", item)
		}
		tag[word] = value
	}
	return tag, nil
}

func (f field) has(word string) bool {
	_, ok := f.tag[word]
	return ok
}

// isName reports whether JSON holds only the name of a value of this type.
func isName(t reflect.Type) bool { return t == scopeType || t == principalType }

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
