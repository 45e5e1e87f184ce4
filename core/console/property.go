package console

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/internal/inert"
)

// A control is the way in which a property is typed.
type control int

const (
	jsonControl control = iota
	lineControl
	proseControl
	numberControl
	choiceControl
	textListControl
	numberListControl
)

// longestLine is the greatest maxLength of text that gets a field of one line.
const longestLine = 256

var (
	// Few schemas say that a string is one line, or a secret, so its name counts too.
	lineName   = regexp.MustCompile(`(^|_)(id|name|username|channel|email|url|query|before|after)$`)
	secretName = regexp.MustCompile(`(?i)(password|secret|token|api_?key)$`)

	yesOrNo = []option{{value: "true", label: "Yes"}, {value: "false", label: "No"}}
)

// A property is a member of a JSON object, as a field of a form.
type property struct {
	name, label, hint string
	control           control
	// choices have JSON for values.
	choices     []option
	suggestions []string
	// placeholder says what leaving the field blank means.
	placeholder string
	required    bool
	// secret keeps the value out of every page.
	secret bool
	// blank, unless it is nil, is the value of a blank field.
	blank any
	// stored is the present value, if there is one.
	stored gjson.Result
}

// propertiesOf returns a field for each property of a schema, in its order.
func propertiesOf(s *schema.Schema) (all []property) {
	for key, declared := range gjson.GetBytes(s.JSON(), "properties").ForEach {
		p := property{
			name:     key.Str,
			label:    inert.Text(key.Str),
			hint:     inert.Text(cmp.Or(declared.Get("description").Str, declared.Get("title").Str)),
			required: s.Requires(key.Str),
		}
		p.chooseControl(s.TypeOf(p.name), declared)
		if fallback := declared.Get("default"); fallback.Exists() {
			p.placeholder = "Default: " + inert.Text(fallback.String())
		}
		all = append(all, p)
	}
	return all
}

func (p *property) chooseControl(kind string, declared gjson.Result) {
	switch items := declared.Get("items.type").Str; {
	case declared.Get("enum").IsArray():
		p.control, p.choices = choiceControl, choicesOf(declared.Get("enum"))
	case kind == "boolean":
		p.control, p.choices = choiceControl, yesOrNo
	case kind == "integer", kind == "number":
		p.control = numberControl
	case kind == "string" && isLine(p.name, declared):
		p.control = lineControl
	case kind == "string":
		p.control = proseControl
	case kind == "array" && items == "string":
		p.control, p.choices = textListControl, choicesOf(declared.Get("items.enum"))
	case kind == "array" && (items == "integer" || items == "number"):
		p.control = numberListControl
	}
}

func isLine(name string, declared gjson.Result) bool {
	if longest := declared.Get("maxLength"); longest.Exists() && longest.Int() <= longestLine {
		return true
	}
	return lineName.MatchString(name) || declared.Get("format").Exists() || declared.Get("pattern").Exists()
}

func choicesOf(enum gjson.Result) (choices []option) {
	for _, value := range enum.Array() {
		label := cmp.Or(value.Str, value.Raw)
		choices = append(choices, option{value: inert.Escape(value.Raw), label: inert.Text(label)})
	}
	return choices
}

func (p property) isText() bool { return p.control == lineControl || p.control == proseControl }

// advice is the hint, and how to type a value where that is not plain.
func (p property) advice() string {
	var parts []string
	if p.required {
		parts = append(parts, "Required.")
	}
	if p.hint != "" {
		parts = append(parts, strings.TrimSuffix(p.hint, ".")+".")
	}
	switch {
	case p.control == jsonControl:
		parts = append(parts, "JSON.")
	case p.control == textListControl && len(p.choices) > 0:
		var labels []string
		for _, choice := range p.choices {
			labels = append(labels, choice.label)
		}
		parts = append(parts, "One to a line, of: "+strings.Join(labels, ", ")+".")
	case p.control == textListControl, p.control == numberListControl:
		parts = append(parts, "One to a line.")
	}
	return strings.Join(parts, " ")
}

// text returns the stored value as it would be typed.
func (p property) text() string {
	switch {
	case p.secret || !p.stored.Exists():
		return ""
	case p.isText():
		return p.stored.Str
	case p.control == choiceControl:
		return inert.Escape(p.stored.Raw)
	case p.control == textListControl, p.control == numberListControl:
		return listText(p.stored)
	default:
		return indented(p.stored.Raw)
	}
}

// listText falls back on JSON for a list that lines cannot hold.
func listText(list gjson.Result) string {
	var lines []string
	for _, item := range list.Array() {
		line := item.Str
		if item.Type == gjson.Number {
			line = item.Raw
		}
		if line == "" || line != strings.TrimSpace(line) || strings.ContainsAny(line, "\n[") {
			return indented(list.Raw)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// indented lays JSON out for reading. Numbers and escapes keep their spelling.
func indented(raw string) string {
	value := jsontext.Value(raw)
	if err := value.Indent(jsontext.WithIndent("  ")); err != nil {
		return raw
	}
	return string(value)
}
