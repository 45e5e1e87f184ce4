package schema_test

import (
	"strings"
	"testing"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
)

const issueSchema = `{
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"text": {"type": "string", "maxLength": 20},
		"limit": {"type": "integer", "minimum": 1},
		"ratio": {"type": "number", "maximum": 0.5},
		"confirm": {"type": "boolean"},
		"labels": {"type": "array", "items": {"type": "string"}},
		"state": {"enum": ["firing", "resolved"]},
		"unit": {"type": "string", "enum": ["mb", "Mb", ""]},
		"parent_id": {"type": "string"},
		"channel": {"type": "string"},
		"free": true,
		"counts": {"type": "object", "additionalProperties": {"type": "integer"}},
		"card": {"anyOf": [{"$ref": "#/$defs/card"}, {"type": "null"}]},
		"loop": {"$ref": "#/properties/loop"}
	},
	"$defs": {"card": {
		"type": "object",
		"additionalProperties": false,
		"required": ["id"],
		"properties": {
			"id": {"type": "string", "minLength": 1},
			"size": {"type": "integer"},
			"cards": {"type": "array", "items": {"$ref": "#/$defs/card"}}
		}
	}}
}`

func accept(compiled *schema.Schema, raw string) (schema.Arguments, error) {
	arguments, err := schema.Parse([]byte(raw))
	if err != nil {
		return nil, err
	}
	return arguments, compiled.Accept(arguments)
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestLooseArgumentsAreTakenAsIfWellTyped(t *testing.T) {
	compiled := compile(t, issueSchema)
	for _, c := range []struct{ given, want string }{
		{``, `{}`},
		{" null\n", `{}`},
		{"\uFEFF" + `{"limit":1}`, `{"limit":1}`},
		{`{"limit":"20","ratio":" 2.50e-1 "}`, `{"limit":20,"ratio":0.25}`},
		{`{"limit":5.0}`, `{"limit":5}`},
		{`{"limit":"9007199254740993"}`, `{"limit":9007199254740993}`},
		{`{"confirm":"True"}`, `{"confirm":true}`},
		{`{"labels":"[\"bug\", 7, false]"}`, `{"labels":["bug","7","false"]}`},
		{`{"text":1.10}`, `{"text":"1.10"}`},
		{`{"text":"[1]","free":"20"}`, `{"free":"20","text":"[1]"}`},
		{`{"state":" Resolved ","unit":"Mb"}`, `{"state":"resolved","unit":"Mb"}`},
		{`{"parent_id":null,"text":null,"card":null}`, `{}`},
		{`{"parent_id":"","channel":"","limit":"","state":"","labels":"","card":""}`, `{}`},
		{`{"text":"","unit":"","free":""}`, `{"free":"","text":"","unit":""}`},
		{`{"free":{"id":"","a":null}}`, `{"free":{"a":null,"id":""}}`},
		{`{"counts":{"a":"1"}}`, `{"counts":{"a":1}}`},
		{
			`{"card":"{\"id\":1,\"size\":null,\"cards\":[{\"id\":\"b\",\"size\":\"2\"}]}"}`,
			`{"card":{"cards":[{"id":"b","size":2}],"id":"1"}}`,
		},
		{`{"free":` + nested(63) + `}`, `{"free":` + nested(63) + `}`},
	} {
		arguments, err := accept(compiled, c.given)
		if err != nil {
			t.Errorf("%s: %v", c.given, err)
			continue
		}
		wantJSON(t, arguments.JSON(), c.want)
	}
}

func TestRefusalsAreShortAndNameTheCause(t *testing.T) {
	compiled := compile(t, issueSchema)
	long := strings.Repeat("x", 100_000)
	for _, c := range []struct{ given, want string }{
		{`{"limit":"many"}`, "limit must be an integer, not a string"},
		{`{"limit":1.5}`, "limit must be an integer, not a number"},
		{`{"limit":0,"ratio":1}`, "limit must be at least 1; ratio must be at most 0.5"},
		{`{"confirm":"1"}`, "confirm must be a boolean"},
		{`{"state":"` + long + `"}`, `state must be one of "firing", "resolved"`},
		{`{"unit":"MB"}`, "unit must be one of"},
		{`{"text":"` + long + `"}`, "text must have at most 20 characters, not 100000"},
		{`{"chanel":"ops"}`, "unknown argument chanel (valid: card, channel, confirm,"},
		{`{"` + long + `":1}`, `unknown argument "xxxx`},
		{`{"\u001b[2J":1}`, `unknown argument "\x1b[2J"`},
		{`{"card":{"id":""}}`, "card.id must not be empty"},
		{`{"card":{"id":null}}`, "card.id must be a string, not null"},
		{
			`{"card":{"id":"a","cards":[{"ID":"b"}]}}`,
			"unknown argument card.cards[0].ID (valid: cards, id, size); card.cards[0].id is required",
		},
		{`{"labels":[` + strings.Repeat("{},", 999) + `{}]}`, "and 997 more"},
		{`{"labels":"[\"\\u0000\"]"}`, "labels must be an array"},
		{`{"labels":"` + nested(64) + `"}`, "labels must be an array, not a string"},
		{`{"loop":1}`, "loop is not allowed"},
		{`{"limit":1e999999999}`, "limit is out of range"},
		{`{"limit":1e-99999999999999999999}`, "limit is out of range"},
		{`{"limit":` + strings.Repeat("9", 100_000) + `}`, "limit is out of range"},
		{`{"limit":"1e999999999"}`, "limit must be an integer"},
		{`{"card":{"id":"a","id":"b"}}`, "card.id is given twice"},
		{`{"labels":["a\u0000"]}`, "labels[0] holds a NUL"},
		{`{"text":"` + "\xff" + `"}`, "not valid UTF-8"},
		{`{"text":"\ud800 alone"}`, "surrogate"},
		{`{"free":` + nested(64) + `}`, "more than 64 levels"},
		{`{"text":"a"`, "ends too soon"},
		{`{"labels":[1,]}`, "malformed JSON at byte"},
		{`{limit:1}`, "malformed JSON at byte 1"},
		{`{} {}`, "more follows"},
		{`[]`, "must be a JSON object, not an array"},
	} {
		_, err := accept(compiled, c.given)
		wantError(t, err, c.want)
		if err != nil && (!fault.Is(err, fault.InvalidArgument) || len(err.Error()) > 300) {
			t.Errorf("%.60s: the error is not a short invalid_argument: %.400v", c.given, err)
		}
	}
}

func TestTooManyValuesAreRefused(t *testing.T) {
	_, err := schema.Parse([]byte(`{"free":[` + strings.Repeat("0,", 100_000) + `0]}`))
	if !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v, want too_large", err)
	}
}

func BenchmarkAcceptPublish(b *testing.B) {
	compiled := compile(b, `{"type":"object","additionalProperties":false,"required":["channel","text"],"properties":{
		"channel":{"type":"string"},"text":{"type":"string","minLength":1,"maxLength":16000},
		"idempotency_key":{"type":"string","minLength":1,"maxLength":128},"run_id":{"type":"string"}}}`)
	raw := `{"channel":"ops","text":"` + strings.Repeat("word ", 40) + `","idempotency_key":"k-1","run_id":"r"}`
	b.ReportAllocs()
	for b.Loop() {
		arguments, err := accept(compiled, raw)
		if err != nil {
			b.Fatal(err)
		}
		arguments.JSON()
	}
}
