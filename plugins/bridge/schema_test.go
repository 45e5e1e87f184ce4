package bridge

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/sdk/wire"
)

func coreRefuses(tools ...*wire.Tool) error {
	empty, err := catalog.New()
	if err == nil {
		_, err = empty.With(&wire.Manifest{Name: Name, Tools: tools})
	}
	return err
}

func mutation(name string, schema []byte) *wire.Tool {
	return &wire.Tool{Name: name, Kind: wire.ToolKind_TOOL_KIND_MUTATION, InputSchema: schema}
}

func TestAnyNamesBecomeOnesThatTheCoreTakesTogether(t *testing.T) {
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA1_. -]{0,4}`), rapid.StringMatching(`a{36,40}`))
	rapid.Check(t, func(t *rapid.T) {
		prefix := rapid.StringMatching(validPrefix.String()).Filter(func(p string) bool { return p != "admin" }).
			Draw(t, "prefix")
		taken := map[string]bool{}
		var tools []*wire.Tool
		for _, name := range rapid.SliceOfN(names, 1, 6).Draw(t, "names") {
			short := shortName(prefix, name, taken)
			taken[short] = true
			tools = append(tools, mutation(versionedName(prefix, short), nil))
		}
		if err := coreRefuses(tools...); err != nil {
			t.Fatal(err)
		}
	})
}

func anySchema(depth int) *rapid.Generator[any] {
	leaves := rapid.SampledFrom([]any{
		true, nil, 1, "object", "string", "#", "#/$defs/a", "other.json", "(?=a)", []any{"a"}, map[string]any{},
	})
	if depth == 0 {
		return leaves
	}
	keywords := rapid.SampledFrom(strings.Fields(
		"a run_id type properties properties $defs $ref $id anyOf required pattern default additionalProperties"))
	inner := anySchema(depth - 1)
	object := rapid.MapOfN(keywords, inner, 0, 3).AsAny()
	return rapid.OneOf(object, object, leaves, rapid.SliceOfN(inner, 1, 2).AsAny())
}

func TestTheCoreTakesEverySchemaThatIsAdapted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, err := json.Marshal(anySchema(3).Draw(t, "schema"), json.Deterministic(true))
		if err != nil {
			t.Fatal(err)
		}
		if in, flaw := adapt(schema); flaw == nil {
			if err := coreRefuses(mutation("a.b.v1", in.schema)); err != nil {
				t.Fatalf("%s became %s: %v", schema, in.schema, err)
			}
		}
	})
}

func TestAdaptingKeepsOrderAndDropsOnlyForeignPatterns(t *testing.T) {
	in, err := adapt([]byte(`{"properties": {"z":{"pattern":"^(?!x)"}, "pattern":{"pattern":"^a","default":null}}}`))
	want := `{"type":"object","properties":{"z":{},"pattern":{"pattern":"^a","default":null}}}`
	if err != nil || string(in.schema) != want {
		t.Errorf("got %s, %v", in.schema, err)
	}
}
