// Package schema holds the JSON Schemas of tools and the arguments that they
// describe. It promises that arguments which mean the same thing have the same
// bytes once accepted, that a refusal names the argument at fault without
// repeating its value, and that no schema makes the server open a file or URL.
package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// location is the name under which the validator knows a schema.
const location = "mortise:///schema"

// A Schema is the compiled JSON Schema of an object. It never changes, and is
// safe for concurrent use.
type Schema struct {
	document  object
	published []byte
	validator *jsonschema.Schema
	shape     *shape
}

// Compile checks a schema and prepares it for use. The schema must describe an
// object directly, and may refer only to its own parts.
func Compile(raw []byte) (*Schema, error) {
	var document object
	if err := json.Unmarshal(raw, &document); err != nil {
		return nil, fmt.Errorf("the schema is not a JSON object: %w", err)
	}
	return compile(document)
}

// MustCompile is Compile for a schema in the source, and panics if it is bad.
func MustCompile(raw string) *Schema {
	compiled, err := Compile([]byte(raw))
	if err != nil {
		panic(err)
	}
	return compiled
}

func compile(document object) (*Schema, error) {
	published, err := publishable(document.encode())
	if err != nil {
		return nil, err
	}
	validator, err := newValidator(published)
	if err != nil {
		return nil, fmt.Errorf("the schema does not compile: %w", err)
	}
	// A single tool with a union at the top makes some hosts reject them all.
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf"} {
		if document.get(keyword) != nil {
			return nil, fmt.Errorf("the schema may not have %s at its top level", keyword)
		}
	}
	if string(document.get("type")) != `"object"` {
		return nil, errors.New(`the schema must have "type": "object"`)
	}
	return &Schema{
		document:  document,
		published: published,
		validator: validator,
		shape:     shapes{}.of(validator),
	}, nil
}

func newValidator(raw []byte) (*jsonschema.Schema, error) {
	value, err := pluginLimits().decode(raw, 0)
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	// A loader that knows no scheme replaces the default, which reads files.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, value); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// JSON returns the schema as it is published, with its members in the order in
// which they were written. The caller must not change the bytes.
func (s *Schema) JSON() []byte { return s.published }

// Has reports whether the schema declares the argument.
func (s *Schema) Has(name string) bool { return s.shape.properties[name] != nil }

// Requires reports whether the argument must be given.
func (s *Schema) Requires(name string) bool {
	return slices.Contains(s.validator.Required, name)
}

// TypeOf returns the argument's JSON type, such as "string", leaving null
// aside. It is empty if the argument is unknown or has no single type.
func (s *Schema) TypeOf(name string) string {
	if !s.Has(name) {
		return ""
	}
	return s.shape.properties[name].types.sole()
}

// With returns a schema that has one more argument, after the others.
func (s *Schema) With(name string, property []byte, required bool) (*Schema, error) {
	if s.Has(name) {
		return nil, fmt.Errorf("the argument name %q is taken", name)
	}
	if !jsontext.Value(property).IsValid() {
		return nil, fmt.Errorf("the schema of the argument %q is not JSON", name)
	}
	var properties object
	if declared := s.document.get("properties"); declared != nil {
		if err := json.Unmarshal(declared, &properties); err != nil {
			return nil, err
		}
	}
	document := s.document.with("properties", properties.with(name, property).encode())
	if required && !s.Requires(name) {
		names, err := json.Marshal(append(slices.Clone(s.validator.Required), name))
		if err != nil {
			return nil, err
		}
		document = document.with("required", names)
	}
	return compile(document)
}

// Closed returns a schema that refuses undeclared arguments, unless this one
// already says what becomes of them. It always has "properties", which some
// hosts insist on.
func (s *Schema) Closed() (*Schema, error) {
	document := s.document
	if document.get("properties") == nil {
		document = document.with("properties", jsontext.Value("{}"))
	}
	if document.get("additionalProperties") == nil && document.get("unevaluatedProperties") == nil {
		document = document.with("additionalProperties", jsontext.Value("false"))
	}
	return compile(document)
}

// Opened returns a schema that lets top-level members be missing or added, as
// they are when the core answers a replay or hands out a secret.
func (s *Schema) Opened() (*Schema, error) {
	return compile(s.document.without("required", "additionalProperties", "unevaluatedProperties"))
}
