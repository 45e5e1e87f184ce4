package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxDefinitionBytes = 64 << 10

// A definition is what is pinned of a server's tool. Its annotations are left
// out, since nothing here believes them.
type definition struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitempty"`
	OutputSchema jsontext.Value `json:"outputSchema,omitempty"`
}

// readDefinition returns as much as it could read, even with an error.
func readDefinition(text []byte) (d definition, err error) {
	switch err := json.Unmarshal(text, &d); {
	case err != nil:
		return d, fmt.Errorf("its definition cannot be read: %w", err)
	case d.Name == "":
		return d, errors.New("it has no name")
	case len(d.String()) > maxDefinitionBytes:
		return d, fmt.Errorf("its definition is over %d KiB", maxDefinitionBytes>>10)
	}
	return d, nil
}

// String returns the text of a pin. It spells out what does not print, so that a
// reviewer sees it, and a result that is made inert still holds the same JSON.
func (d definition) String() string {
	encoded, _ := json.Marshal(d) // What was decoded can be encoded.
	var text []byte
	for _, r := range string(encoded) {
		if unicode.IsPrint(r) {
			text = utf8.AppendRune(text, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	return string(text)
}

// equal ignores the order of members, which some servers do not keep.
func (d definition) equal(other definition) bool { return sameJSON(d.String(), other.String()) }

func sameJSON(a, b string) bool {
	x, y := jsontext.Value(a), jsontext.Value(b)
	exact := jsontext.CanonicalizeRawInts(false)
	return a == b || x.Canonicalize(exact) == nil && y.Canonicalize(exact) == nil && bytes.Equal(x, y)
}
