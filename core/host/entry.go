package host

import (
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	fieldName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,39}$`)
	// coreFields are those that a plugin's fields must not pass for.
	coreFields = []string{"plugin", "line", "lines_dropped"}
)

// fieldsOf returns what the log shows of a line. An entry in hclog's JSON gives
// its message and its fields. The text is always a value and never the log's
// message, so it cannot pass for the core's.
func fieldsOf(line []byte) []any {
	var entry map[string]jsontext.Value
	if json.Unmarshal(line, &entry) != nil || entry["@message"] == nil {
		return []any{"line", printable(string(line))}
	}
	fields := []any{"line", textOf(entry["@message"])}
	for _, name := range slices.Sorted(maps.Keys(entry)) {
		switch {
		case slices.Contains(coreFields, name):
			fields = append(fields, "own_"+name, textOf(entry[name]))
		case fieldName.MatchString(name):
			fields = append(fields, name, textOf(entry[name]))
		}
	}
	return fields
}

func textOf(value jsontext.Value) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return printable(text)
}
