// Package infer derives the JSON Schema of a tool's input or result from a Go
// struct, in the same way for plugins and for the core's own tools.
package infer

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// fixedSchemas describe the types whose JSON does not follow their Go shape.
var fixedSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[time.Time]():          {Type: "string", Format: "date-time"},
	reflect.TypeFor[[]byte]():             {Type: "string", ContentEncoding: "base64"},
	reflect.TypeFor[jsontext.Value]():     {},
	reflect.TypeFor[stdjson.RawMessage](): {},
}

// Schema returns the schema of a tool's input or result. It has no $ref and
// no union of types, for one such schema makes some hosts reject every tool.
func Schema(t reflect.Type, input bool) ([]byte, error) {
	if t.Kind() != reflect.Struct || isText(t) {
		return nil, fmt.Errorf("it must be a struct of named fields, not %s", t)
	}
	known := maps.Clone(fixedSchemas)
	addTextTypes(known, t, map[reflect.Type]bool{})
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		return nil, err
	}
	if err := refine(schema, t, input); err != nil {
		return nil, err
	}
	// What the encoder cannot handle shows now, and not in the first call.
	if _, err := json.Marshal(reflect.New(t).Interface()); err != nil {
		return nil, err
	}
	return schema.MarshalJSON()
}

// addTextTypes describes as a string each type within t that JSON holds as one.
func addTextTypes(known map[reflect.Type]*jsonschema.Schema, t reflect.Type, seen map[reflect.Type]bool) {
	if t = Pointee(t); seen[t] || known[t] != nil {
		return
	}
	seen[t] = true
	switch kind := t.Kind(); {
	case isText(t):
		known[t] = &jsonschema.Schema{Type: "string"}
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		addTextTypes(known, t.Elem(), seen)
	case kind == reflect.Struct:
		for f := range t.Fields() {
			addTextTypes(known, f.Type, seen)
		}
	}
}

// refine walks an inferred schema beside its type. It drops "null", which the
// core treats as absence, and applies the mortise tags of an input.
func refine(schema *jsonschema.Schema, t reflect.Type, input bool) error {
	for _, name := range schema.Types {
		if name != "null" {
			schema.Type = name
		}
	}
	schema.Types = nil
	switch t = Pointee(t); {
	case fixedSchemas[t] != nil || isText(t):
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return refine(schema.Items, t.Elem(), input)
	case t.Kind() == reflect.Map:
		return refine(schema.AdditionalProperties, t.Elem(), input)
	case t.Kind() == reflect.Struct:
		return refineObject(schema, t, input)
	}
	if schema.Type == "" && schema.Description == "" {
		// An empty schema is written as true, which not every host takes.
		schema.Description = "Any JSON value"
	}
	return nil
}

func refineObject(schema *jsonschema.Schema, t reflect.Type, input bool) error {
	fields, err := Fields(t)
	if err != nil {
		return err
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	if !input {
		// A result may gain fields without breaking a client that validates it.
		schema.AdditionalProperties = nil
	}
	for _, f := range fields {
		property := schema.Properties[f.Name]
		err := refine(property, f.Type, input)
		if err == nil && input {
			err = constrain(property, f)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return nil
}

// constrain applies a field's mortise tag to its schema.
func constrain(schema *jsonschema.Schema, f Field) error {
	element := schema
	if schema.Items != nil {
		element = schema.Items
	}
	if f.Has("enum") {
		if element.Type != "string" {
			return errors.New("enum is for strings")
		}
		for value := range strings.SplitSeq(f.Tag["enum"], "|") {
			element.Enum = append(element.Enum, value)
		}
	}
	if f.Has("open") {
		if element.Properties == nil {
			return errors.New("open is for structs")
		}
		element.AdditionalProperties = nil
	}
	return bound(schema, f.Tag["min"], f.Tag["max"])
}

func bound(schema *jsonschema.Schema, least, most string) error {
	parseFloat := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	switch {
	case least == "" && most == "":
		return nil
	case schema.Type == "string":
		return errors.Join(set(&schema.MinLength, least, strconv.Atoi), set(&schema.MaxLength, most, strconv.Atoi))
	case schema.Type == "array":
		return errors.Join(set(&schema.MinItems, least, strconv.Atoi), set(&schema.MaxItems, most, strconv.Atoi))
	case schema.Type == "integer" || schema.Type == "number":
		return errors.Join(set(&schema.Minimum, least, parseFloat), set(&schema.Maximum, most, parseFloat))
	default:
		return errors.New("min and max are for numbers, strings and lists")
	}
}

func set[N any](keyword **N, text string, parse func(string) (N, error)) error {
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return fmt.Errorf("%q cannot be its min or max", text)
	}
	*keyword = &value
	return nil
}
