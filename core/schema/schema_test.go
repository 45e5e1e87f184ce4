package schema_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mortise/mortise/core/schema"
)

func compile(t testing.TB, raw string) *schema.Schema {
	t.Helper()
	compiled, err := schema.Compile([]byte(raw))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %.300v, want one with %q", err, part)
	}
}

func wantJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestUnusableSchemasAreRefusedWithTheReason(t *testing.T) {
	file := filepath.Join(t.TempDir(), "valid.json")
	if err := os.WriteFile(file, []byte(`{"type":"object"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	property := func(body string) string { return `{"type":"object","properties":{"a":` + body + `}}` }
	for raw, reason := range map[string]string{
		``:                                  "not a JSON object",
		`[]`:                                "not a JSON object",
		`{"type":"object","type":"object"}`: "duplicate",
		`{"type":"string"}`:                 `"type": "object"`,
		`{"type":"object","anyOf":[{}]}`:    "anyOf at its top level",
		`{"type":"object","properties":[]}`: "properties must be an object",
		`{"type":"object","$schema":"file://` + file + `"}`: "does not compile",
		property(`{"$ref":"file://` + file + `"}`):          "outside it",
		property(`{"items":[{"$ref":"valid.json"}]}`):       "outside it",
		property(`{"$ref":"#/$defs/missing"}`):              "does not compile",
		property(`{"type":"text"}`):                         "does not compile",
		property(`{"pattern":"("}`):                         "does not compile",
		property(`{"maximum":1e999999999}`):                 "out of range",
	} {
		_, err := schema.Compile([]byte(raw))
		wantError(t, err, reason)
	}
}

func TestPublishingKeepsOrderAndDropsTheHeaderAnnotation(t *testing.T) {
	compiled := compile(t, `{"type": "object", "properties": {
		"z": {"x-mcp-header": "Z", "type": "array", "items": {"x-mcp-header": 1}},
		"x-mcp-header": {"default": {"x-mcp-header": 9007199254740993}},
		"$ref": {"type": "string"}}}`)
	wantJSON(t, compiled.JSON(), `{"type":"object","properties":{"z":{"type":"array","items":{}},`+
		`"x-mcp-header":{"default":{"x-mcp-header":9007199254740993}},"$ref":{"type":"string"}}}`)
}

func TestWithAddsAnArgumentToACopy(t *testing.T) {
	const raw = `{"type":"object","properties":{"z":{"type":["null","array"]}},"required":["z"]}`
	original := compile(t, raw)
	extended, err := original.With("a", []byte(`{"type": "string"}`), true)
	if err != nil {
		t.Fatal(err)
	}
	wantJSON(t, original.JSON(), raw)
	wantJSON(t, extended.JSON(),
		`{"type":"object","properties":{"z":{"type":["null","array"]},"a":{"type":"string"}},"required":["z","a"]}`)
	if original.Has("a") || !extended.Requires("a") || extended.TypeOf("z") != "array" {
		t.Error("the schemas misreport their arguments")
	}
	_, err = extended.With("a", []byte(`{}`), false)
	wantError(t, err, `"a" is taken`)
}

func TestClosedRespectsWhatASchemaSays(t *testing.T) {
	const open = `{"type":"object","properties":{},"additionalProperties":true}`
	for raw, want := range map[string]string{
		`{"type":"object"}`: `{"type":"object","properties":{},"additionalProperties":false}`,
		open:                open,
	} {
		closed, err := compile(t, raw).Closed()
		if err != nil {
			t.Fatal(err)
		}
		wantJSON(t, closed.JSON(), want)
	}
}

func TestOpenedLoosensOnlyTheTopLevel(t *testing.T) {
	const properties = `"properties":{"a":{"required":["b"],"additionalProperties":false}}`
	opened, err := compile(t, `{"type":"object","required":["a"],"additionalProperties":false,`+properties+`}`).Opened()
	if err != nil {
		t.Fatal(err)
	}
	wantJSON(t, opened.JSON(), `{"type":"object",`+properties+`}`)
}
