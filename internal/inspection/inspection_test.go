package inspection_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/inspection"
	"github.com/mortise/mortise/sdk/wire"
)

func query(name, properties string) *wire.Tool {
	return &wire.Tool{
		Name:        name,
		Description: "Ask.",
		Kind:        wire.ToolKind_TOOL_KIND_QUERY,
		InputSchema: []byte(`{"type":"object","$defs":{"s":{"type":"string"}},"properties":{` + properties + `}}`),
	}
}

func inspect(t *testing.T, tools ...*wire.Tool) inspection.Report {
	t.Helper()
	inspector, err := inspection.New(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer inspector.Close()
	return inspector.Inspect(&wire.Manifest{Name: "test", Tools: tools})
}

func TestSchemasThatHostsRejectAreFoundByPath(t *testing.T) {
	for properties, want := range map[string]string{
		`"a":{"$ref":"#/$defs/s"}`:                                "input.a uses $ref",
		`"a":{"type":"array","items":{"type":["string","null"]}}`: "input.a[] has a list of types",
		`"a":{"anyOf":[{"type":"array"}]}`:                        "input.a is an array with no items",
		`"a":true`:                                                "input.a is not a schema object",
		`"a[]":{"type":"string"}`:                                 "input.a[] has a name",
	} {
		got := inspect(t, query("test.ask.v1", properties))
		if len(got.Hazards) != 1 || !strings.Contains(got.Hazards[0], want) {
			t.Errorf("for %s the report is %+v, want %q", properties, got, want)
		}
	}
}

func TestValuesThatLookLikeKeywordsAreNoHazard(t *testing.T) {
	got := inspect(t, query("test.ask.v1", `"type":{"type":"object","default":{"$ref":"x","type":["a"]}}`))
	if len(got.Hazards)+len(got.Refusals) > 0 || len(got.Costs) != 1 {
		t.Errorf("the report is %+v", got)
	}
}

func TestEveryRefusedToolIsNamed(t *testing.T) {
	got := inspect(t, query("test.Ask", ""), query("test.fine.v1", ""), query("runs.get.v1", ""))
	for _, name := range []string{"test.Ask", "runs.get.v1"} {
		if !slices.ContainsFunc(got.Refusals, func(r string) bool { return strings.Contains(r, name) }) {
			t.Errorf("%s is not among %q", name, got.Refusals)
		}
	}
}

func TestTwoToolsWithOneNameAreRefused(t *testing.T) {
	if got := inspect(t, query("test.a_b.v1", ""), query("test.a.b.v1", "")); len(got.Refusals) != 1 {
		t.Errorf("the report is %+v", got)
	}
}
