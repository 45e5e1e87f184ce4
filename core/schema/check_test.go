package schema_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/fault"
)

const pageSchema = `{"type":"object","properties":{
	"has_more":{"type":"boolean"},
	"messages":{"type":"array","items":{
		"type":"object","additionalProperties":false,"required":["id","text"],
		"properties":{
			"id":{"type":"string"},"channel":{"type":"string"},"author":{"type":"string"},
			"text":{"type":"string","description":"What was said"},"version":{"type":"integer"},
			"state":{"type":"string","enum":["open","closed"]},
			"created_at":{"type":"string","format":"date-time"}}}}}}`

func TestABadResultIsThePluginsFault(t *testing.T) {
	compiled := compile(t, pageSchema)
	for result, reason := range map[string]string{
		``:                                       "ends too soon",
		`null`:                                   "must be an object",
		`{}{}`:                                   "more follows",
		`{"has_more":true,"has_more":true}`:      "given twice",
		`{"messages":[{"id":"a"}]}`:              "messages[0].text is required",
		`{"messages":[{"version":1e999999999}]}`: "out of range",
		`{"deep":` + nested(1000) + `}`:          "levels deep",
	} {
		err := compiled.Check([]byte(result))
		wantError(t, err, reason)
		if fault.From(err).Code != fault.Internal {
			t.Errorf("%.40s: the caller is blamed", result)
		}
	}
}

// Schemas and values draw on the same few parts, so that many values are valid.
var (
	names   = rapid.SampledFrom([]string{"a", "b", `\n`, "\n"})
	scalars = rapid.SampledFrom([]any{nil, true, "a", "bb", `\n`, "\n", 1, 1.5, json.Number("2.0")})
)

func schemas(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return rapid.Bool().AsAny()
	}
	inner := schemas(depth - 1)
	types := rapid.SampledFrom([]string{"object", "array", "string", "integer", "number", "boolean", "null"})
	keywords := []struct {
		name   string
		values *rapid.Generator[any]
	}{
		{"type", rapid.SliceOfNDistinct(types, 1, 4, rapid.ID).AsAny()},
		{"enum", rapid.SliceOfN(scalars, 0, 2).AsAny()},
		{"properties", rapid.MapOfN(names, inner, 1, 3).AsAny()},
		{"required", rapid.SliceOfNDistinct(names, 1, 2, rapid.ID).AsAny()},
		{"additionalProperties", inner},
		{"items", inner},
		{"maxLength", rapid.Just[any](1)},
		{"anyOf", rapid.SliceOfN(inner, 1, 2).AsAny()},
	}
	return rapid.Custom(func(t *rapid.T) any {
		made := map[string]any{}
		for _, keyword := range rapid.SliceOfN(rapid.SampledFrom(keywords), 1, 3).Draw(t, "keywords") {
			made[keyword.name] = keyword.values.Draw(t, keyword.name)
		}
		return made
	})
}

func results(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return scalars
	}
	inner := results(depth - 1)
	return rapid.OneOf(scalars, rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(names, inner, 0, 3).AsAny())
}

func TestCheckAgreesWithTheValidator(t *testing.T) {
	rapid.Check(t, func(property *rapid.T) {
		raw, _ := json.Marshal(map[string]any{
			"type":                 "object",
			"additionalProperties": schemas(2).Draw(property, "schema"),
		})
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("test:///schema", decoded(property, raw)); err != nil {
			property.Fatal(err)
		}
		reference, compiled := compiler.MustCompile("test:///schema"), compile(t, string(raw))
		for _, value := range rapid.SliceOfN(results(2), 30, 30).Draw(property, "results") {
			result, _ := json.Marshal(map[string]any{"value": value})
			got, want := compiled.Check(result), reference.Validate(decoded(property, result))
			if (got == nil) != (want == nil) {
				property.Fatalf("%s against %s: got %v, want %v", result, raw, got, want)
			}
		}
	})
}

func decoded(t *rapid.T, raw []byte) any {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func BenchmarkCheckPage(b *testing.B) {
	message := `{"id":"01hzy3k8m2q7r5t9v4w6x8","channel":"ops","author":"agent-triage","text":"` +
		strings.Repeat("word ", 28) + `","version":1,"state":"open","created_at":"2026-03-01T10:00:00.123456Z"}`
	page := []byte(`{"messages":[` + strings.Repeat(message+",", 19) + message + `],"has_more":true}`)
	for name, raw := range map[string]string{
		"outline":   pageSchema,
		"validator": strings.Replace(pageSchema, `{`, `{"maxProperties":9,`, 1),
	} {
		compiled := compile(b, raw)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := compiled.Check(page); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
