package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON returns the arguments in canonical form: no white space, members sorted
// by name, and one spelling for each number and string. Unlike RFC 8785 it
// rounds nothing. It panics on a value of a type that Arguments may not hold.
func (a Arguments) JSON() []byte { return appendObject(make([]byte, 0, 256), a) }

func appendValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, value)
	case json.Number:
		return append(out, canonicalNumber(string(value))...)
	case int, int64, float64:
		return append(out, canonicalNumber(fmt.Sprint(value))...)
	case string:
		return appendString(out, value)
	case []any:
		return appendArray(out, value)
	case map[string]any:
		return appendObject(out, value)
	default:
		panic(fmt.Sprintf("schema: arguments hold a %T", value))
	}
}

func appendString(out []byte, text string) []byte {
	// The only error is broken UTF-8, which is written as U+FFFD all the same.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

func appendArray(out []byte, items []any) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendValue(out, item)
	}
	return append(out, ']')
}

func appendObject(out []byte, members map[string]any) []byte {
	names := make([]string, 0, 16)
	for name := range members {
		names = append(names, name)
	}
	slices.Sort(names)
	out = append(out, '{')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, name), ':')
		out = appendValue(out, members[name])
	}
	return append(out, '}')
}
