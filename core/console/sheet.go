package console

import (
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
)

// A sheet is the fields of a form that together make a JSON object.
type sheet []property

// The names of a property's fields. They start with _, so that a property of
// any name is apart from the console's fields and from the tool's arguments.
func (p property) field() string        { return "_value." + url.QueryEscape(p.name) }
func (p property) formerField() string  { return "_former." + url.QueryEscape(p.name) }
func (p property) removalField() string { return "_remove." + url.QueryEscape(p.name) }

// holding returns the sheet filled in from a JSON object.
func (s sheet) holding(object []byte) sheet {
	filled, members := slices.Clone(s), gjson.ParseBytes(object).Map()
	for i, p := range filled {
		filled[i].stored = members[p.name]
	}
	return filled
}

// values returns what a form holds. A blank field is absent.
func (s sheet) values(form url.Values) (schema.Arguments, error) {
	values := schema.Arguments{}
	for _, p := range s {
		value, err := p.parse(typed(form, p.field()))
		if err != nil {
			return nil, err
		}
		if value != nil {
			values[p.name] = value
		}
	}
	return values, nil
}

// changes returns only what was edited since the form was drawn, with nil for
// what was cleared. A secret is drawn blank, so leaving it so keeps it.
func (s sheet) changes(form url.Values) (changes schema.Arguments, err error) {
	changes = schema.Arguments{}
	for _, p := range s {
		if text := typed(form, p.field()); text != typed(form, p.formerField()) || form.Has(p.removalField()) {
			if changes[p.name], err = p.parse(text); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// typed undoes the CRLF that a browser sends for each new line.
func typed(form url.Values, field string) string {
	return strings.ReplaceAll(form.Get(field), "\r\n", "\n")
}

func (p property) parse(text string) (any, error) {
	if !p.isText() {
		text = strings.TrimSpace(text)
	}
	switch isList := p.control == textListControl || p.control == numberListControl; {
	case text == "":
		return p.blank, nil
	case p.isText():
		return text, nil
	case isList && (text[0] != '[' || !jsontext.Value(text).IsValid()):
		return p.parseLines(text)
	default:
		return p.parseJSON(text)
	}
}

func (p property) parseLines(text string) (items []any, err error) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		var item any = line
		if p.control == numberListControl {
			if item, err = p.parseJSON(line); err != nil {
				return nil, err
			}
		}
		items = append(items, item)
	}
	return items, nil
}

// parseJSON rounds no number. Its error holds none of the text, which may be secret.
func (p property) parseJSON(text string) (any, error) {
	if !jsontext.Value(text).IsValid() {
		wanted := "valid JSON"
		if p.control == numberControl || p.control == numberListControl {
			wanted = "a number"
		}
		return nil, fault.New(fault.InvalidArgument, "what is typed for %s is not %s", p.label, wanted)
	}
	wrapped, err := schema.Parse([]byte(`{"value":` + text + `}`))
	return wrapped["value"], err
}
