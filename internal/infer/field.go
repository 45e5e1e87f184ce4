package infer

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Field is a struct field as JSON sees it.
type Field struct {
	Name  string
	Index []int
	Type  reflect.Type
	// Tag holds the words of the mortise tag, and what follows their "=".
	Tag map[string]string
}

// tagWords says of each word of the mortise tag whether it takes a value.
var tagWords = map[string]bool{
	"min": true, "max": true, "enum": true, "open": false, "secret": false,
	"search": false, "elements": false, "refers": true, "audited": false, "sealed": false,
}

// Fields returns a struct's fields, with those of the structs that it embeds.
func Fields(t reflect.Type) ([]Field, error) {
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		jsonTag := f.Tag.Get("json")
		if f.Anonymous && (jsonTag != "" || f.Type.Kind() != reflect.Struct || isText(f.Type)) {
			return nil, fmt.Errorf("%s cannot be embedded like this in %s; give the field a name", f.Type, t)
		}
		if f.Anonymous || !f.IsExported() || jsonTag == "-" {
			continue
		}
		name, _, _ := strings.Cut(jsonTag, ",")
		name = cmp.Or(name, f.Name)
		if slices.ContainsFunc(fields, func(other Field) bool { return other.Name == name }) {
			return nil, fmt.Errorf("%s has two fields named %s", t, name)
		}
		tag, err := parseTag(f.Tag.Get("mortise"))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", name, err)
		}
		fields = append(fields, Field{Name: name, Index: f.Index, Type: f.Type, Tag: tag})
	}
	return fields, nil
}

func parseTag(text string) (map[string]string, error) {
	tag := map[string]string{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		word, value, _ := strings.Cut(strings.TrimSpace(item), "=")
		if takesValue, known := tagWords[word]; !known || takesValue != (value != "") {
			return nil, fmt.Errorf("its mortise tag has %q, which is none of "+
				"min=N, max=N, enum=A|B, open, secret, search, elements, refers=NAME, audited and sealed", item)
		}
		tag[word] = value
	}
	return tag, nil
}

// Has reports whether the field's mortise tag has a word.
func (f Field) Has(word string) bool {
	_, ok := f.Tag[word]
	return ok
}

// isText reports whether JSON holds a value of this type as a string.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// Pointee returns the type behind any number of pointers.
func Pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
