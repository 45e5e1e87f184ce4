package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxSchemaDepth = 48
	// wrapper is the one argument of a tool whose own cannot stand at the top.
	wrapper = "arguments"
)

// What the core keeps for itself, or refuses, at the top of a schema.
var (
	coreArguments = []string{"idempotency_key", "run_id", "confirm", "wait_seconds"}
	indirections  = []string{"$ref", "allOf", "anyOf", "oneOf"}
)

// An input is a server's input schema in a form that the core takes.
type input struct {
	schema jsontext.Value
	// wrapped says that the server's arguments are the value of wrapper.
	wrapped bool
}

// adapt says why not, if a schema cannot be made fit. One bad schema in the
// manifest would make the core refuse every tool.
func adapt(schema jsontext.Value) (in input, err error) {
	if schema == nil {
		schema = jsontext.Value("{}")
	}
	if schema.Kind() != '{' {
		return in, errors.New("its input schema is not an object")
	}
	if in.schema, err = relax(schema, false, 0); err != nil {
		return in, fmt.Errorf("its input schema %w", err)
	}
	var top map[string]any
	if err := json.Unmarshal(in.schema, &top); err != nil {
		return in, fmt.Errorf("its input schema cannot be read: %w", err)
	}
	switch top["type"] {
	case "object":
	case nil:
		in.schema = withFirst(in.schema, `"type":"object"`)
	default:
		return in, errors.New(`its input schema must have "type": "object"`)
	}
	if in.wrapped = needsWrapping(top); in.wrapped {
		if top["$id"] == nil {
			// An id of its own keeps its references pointing at its own parts.
			in.schema = withFirst(in.schema, `"$id":"urn:mortise:arguments"`)
		}
		in.schema = fmt.Appendf(nil, `{"type":"object","properties":{%q:%s},"required":[%[1]q]}`, wrapper, in.schema)
	}
	if err := compile(in.schema); err != nil {
		return in, fmt.Errorf("its input schema does not compile: %w", err)
	}
	return in, nil
}

func needsWrapping(top map[string]any) bool {
	properties, _ := top["properties"].(map[string]any)
	return slices.ContainsFunc(coreArguments, func(name string) bool { return properties[name] != nil }) ||
		slices.ContainsFunc(indirections, func(keyword string) bool { return top[keyword] != nil })
}

// withFirst puts a member at the start of a compact object.
func withFirst(object jsontext.Value, member string) jsontext.Value {
	if string(object) != "{}" {
		member += ","
	}
	return slices.Concat([]byte("{"+member), object[1:])
}

// relax compacts a schema, and drops the patterns that Go cannot compile, which
// the server checks anyway. Members keep their order, since models follow it.
// An object that is named holds schemas under names, and not keywords.
func relax(value jsontext.Value, named bool, depth int) (jsontext.Value, error) {
	kind := value.Kind()
	if kind != '{' && kind != '[' {
		return value, nil
	}
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("is nested over %d levels", maxSchemaDepth)
	}
	// The value is valid, so reading it cannot fail.
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.ReadToken()
	var parts [][]byte
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var keyword string
		var label []byte
		if kind == '{' {
			name, _ := decoder.ReadToken()
			label, _ = jsontext.AppendQuote(nil, name.String())
			if label = append(label, ':'); !named {
				keyword = name.String()
			}
		}
		part, _ := decoder.ReadValue()
		part, err := relaxKeyword(keyword, part, depth+1)
		if err != nil {
			return nil, err
		}
		if part != nil {
			parts = append(parts, append(label, part...))
		}
	}
	closing, _ := decoder.ReadToken()
	return slices.Concat([]byte{byte(kind)}, bytes.Join(parts, []byte(",")), []byte{byte(closing.Kind())}), nil
}

// relaxKeyword returns nil for a keyword to drop.
func relaxKeyword(keyword string, value jsontext.Value, depth int) (jsontext.Value, error) {
	var text string
	_ = json.Unmarshal(value, &text) // Any other value leaves it empty.
	switch keyword {
	case "const", "default", "enum", "examples":
		return value, nil
	case "pattern":
		if !isPattern(text) {
			return nil, nil
		}
	case "$ref", "$dynamicRef", "$recursiveRef":
		if !strings.HasPrefix(text, "#") {
			return nil, fmt.Errorf("refers to %.100s, which is outside it", value)
		}
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		if value.Kind() != '{' {
			return nil, fmt.Errorf("has %s that are not an object", keyword)
		}
		return relax(value, true, depth)
	}
	return relax(value, false, depth)
}

func isPattern(text string) bool {
	_, err := regexp.Compile(text)
	return err == nil
}

func compile(schema jsontext.Value) error {
	const location = "mortise:///schema"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	// The default loader reads files. This one knows no scheme.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	_, err = compiler.Compile(location)
	return err
}

// unwrap returns the arguments as the server expects them.
func (in input) unwrap(arguments jsontext.Value) (jsontext.Value, error) {
	if !in.wrapped {
		return arguments, nil
	}
	var members map[string]jsontext.Value
	err := json.Unmarshal(arguments, &members)
	return members[wrapper], err
}
