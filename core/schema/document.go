package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An object is a JSON object that keeps its members in order. Models fill in
// arguments in the order in which a schema lists them, so order has meaning.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// UnmarshalJSONFrom reads the members in order, and compacts their values.
func (o *object) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	opening, err := in.ReadToken()
	if err != nil {
		return err
	}
	if opening.Kind() != '{' {
		return errors.New("an object is expected")
	}
	for in.PeekKind() != '}' {
		var next member
		if err := json.UnmarshalDecode(in, &next.name); err != nil {
			return err
		}
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		if next.value, err = jsontext.AppendFormat(nil, value); err != nil {
			return err
		}
		*o = append(*o, next)
	}
	_, err = in.ReadToken()
	return err
}

func (o object) encode() jsontext.Value {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, m.name), ':')
		out = append(out, m.value...)
	}
	return append(out, '}')
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

// with returns a copy in which the member is replaced, or else comes last.
func (o object) with(name string, value jsontext.Value) object {
	changed := slices.Clone(o)
	if i := o.index(name); i >= 0 {
		changed[i].value = value
		return changed
	}
	return append(changed, member{name: name, value: value})
}

func (o object) without(names ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool {
		return slices.Contains(names, m.name)
	})
}

// publishable returns a schema, or a list of them, without x-mcp-header: the
// checks that MCP attaches to it would reveal a tool that a caller cannot see.
// It refuses a reference that leaves the document.
func publishable(value jsontext.Value) (jsontext.Value, error) {
	switch value.Kind() {
	case '{':
		var keywords object
		if err := json.Unmarshal(value, &keywords); err != nil {
			return nil, err
		}
		return keywords.without("x-mcp-header").rewrite(publishableKeyword)
	case '[':
		return publishableList(value)
	default:
		return value, nil
	}
}

func publishableList(value jsontext.Value) (jsontext.Value, error) {
	var list []jsontext.Value
	err := json.Unmarshal(value, &list)
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = publishable(list[i])
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(list)
}

func publishableKeyword(keyword member) (jsontext.Value, error) {
	switch keyword.name {
	case "const", "default", "enum", "examples":
		return keyword.value, nil
	case "$ref", "$dynamicRef", "$recursiveRef":
		if !strings.HasPrefix(string(keyword.value), `"#`) {
			return nil, fmt.Errorf("the schema refers to %s, which is outside it", keyword.value)
		}
		return keyword.value, nil
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		var named object
		if err := json.Unmarshal(keyword.value, &named); err != nil {
			return nil, fmt.Errorf("the schema's %s must be an object", keyword.name)
		}
		return named.rewrite(func(m member) (jsontext.Value, error) { return publishable(m.value) })
	default:
		return publishable(keyword.value)
	}
}

// rewrite encodes the object with each value replaced.
func (o object) rewrite(replace func(member) (jsontext.Value, error)) (jsontext.Value, error) {
	changed := make(object, len(o))
	for i, m := range o {
		value, err := replace(m)
		if err != nil {
			return nil, err
		}
		changed[i] = member{name: m.name, value: value}
	}
	return changed.encode(), nil
}
