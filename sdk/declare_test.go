package sdk

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/sdk/wire"
)

func TestSchemasHaveOneTypeForEachProperty(t *testing.T) {
	type item struct {
		Size *int `json:"size,omitzero" mortise:"min=1,max=9"`
	}
	type input struct {
		Channel Scope      `json:"channel" jsonschema:"Where"`
		Text    *string    `json:"text" mortise:"max=80"`
		Tags    []string   `json:"tags,omitempty" mortise:"enum=a|b,max=2"`
		Items   []*item    `json:"items,omitzero" mortise:"open"`
		Address netip.Addr `json:"address,omitzero"`
		Bytes   []byte     `json:"bytes,omitzero"`
		Loose   any        `json:"loose,omitzero"`
	}
	const want = `{"type":"object","properties":{` +
		`"channel":{"type":"string","description":"Where"},` +
		`"text":{"type":"string","maxLength":80},` +
		`"tags":{"type":"array","items":{"type":"string","enum":["a","b"]},"maxItems":2},` +
		`"items":{"type":"array","items":{"type":"object","properties":` +
		`{"size":{"type":"integer","minimum":1,"maximum":9}}}},` +
		`"address":{"type":"string"},` +
		`"bytes":{"type":"string","contentEncoding":"base64"},` +
		`"loose":{"description":"Any JSON value"}` +
		`},"required":["channel","text"],"additionalProperties":false}`
	tool := compiled(t, notes, echo[input]()).manifest.GetTools()[0]
	if got := string(tool.GetInputSchema()); got != want {
		t.Errorf("the input schema is\n%s\nwant\n%s", got, want)
	}
	for _, keyword := range []string{"null", "maxLength", "additionalProperties"} {
		if output := string(tool.GetOutputSchema()); strings.Contains(output, keyword) {
			t.Errorf("the output schema has %s: %s", keyword, output)
		}
	}
}

type inChannel struct {
	Channel Scope `json:"channel"`
}

func mutation[T any](options ...ToolOption) *Tool {
	return Mutation("test.echo.v1", "Echo.", func(_ *Tx, in T) (T, error) { return in, nil }, options...)
}

func expectProto(t *testing.T, got proto.Message, want string) {
	t.Helper()
	parsed := got.ProtoReflect().New().Interface()
	if err := prototext.Unmarshal([]byte(want), parsed); err != nil {
		t.Fatal(err)
	}
	if !proto.Equal(got, parsed) {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestGuardsFollowFromTheCollections(t *testing.T) {
	const byChannel = `name: {kind: "channel" arguments: "channel"} `
	team := Kind{Name: "team", Roles: []string{"player", "coach"}}
	cases := map[string]struct {
		parts []Part
		want  string
	}{
		"a query":       {[]Part{echo[inChannel](), notes}, byChannel + `role: "viewer"`},
		"a mutation":    {[]Part{mutation[inChannel](), notes}, byChannel + `role: "operator"`},
		"a stated role": {[]Part{mutation[inChannel](Role("viewer")), notes}, byChannel + `role: "viewer"`},
		"by record": {
			[]Part{mutation[none](ByRecord(notes, "id"), ExplicitGrant()), notes},
			`record: {collection: "notes" argument: "id"} role: "operator" explicit_grant: true`,
		},
		"the last role of its own kind": {
			[]Part{mutation[inChannel](Under("league")), team, Collection[note]("plays", In("team"))},
			`name: {kind: "team" arguments: ["league", "channel"]} role: "coach"`,
		},
		"the caller's own scope": {
			[]Part{mutation[none](In("account")), notes, Collection[note]("drafts", In("account"))},
			`builtin: "account" role: "owner"`,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			expectProto(t, compiled(t, c.parts...).manifest.GetTools()[0].GetGuard(), c.want)
		})
	}
}

func TestAStructBecomesACollection(t *testing.T) {
	type everything struct {
		note
		Count   int32          `json:"count"`
		Share   float64        `json:"share"`
		Done    bool           `json:"done" mortise:"audited"`
		Due     time.Time      `json:"due"`
		Extra   map[string]int `json:"extra"`
		Skipped string         `json:"-"`
	}
	all := Collection[everything]("all", In("channel"), Feed(), Exported(), Owned("operator"), ReadOnlyBy("author"),
		SparseIndex("due", "due"), GloballyUnique("count", "count"))
	expectProto(t, compiled(t, all, Import[note]("other", "notes")).manifest, `
		name: "test" version: "1.0.0" needs: "other"
		collections: {
			name: "all" kind: "channel" feed: true exported: true owner_override_role: "operator" reader_field: "author"
			fields: [
				{name: "text" type: FIELD_TYPE_TEXT search: true},
				{name: "labels" type: FIELD_TYPE_TEXT_LIST elements: true},
				{name: "parent" type: FIELD_TYPE_TEXT refers_to: "notes"},
				{name: "count" type: FIELD_TYPE_INTEGER},
				{name: "share" type: FIELD_TYPE_NUMBER},
				{name: "done" type: FIELD_TYPE_BOOLEAN audited: true},
				{name: "due" type: FIELD_TYPE_TIME},
				{name: "extra" type: FIELD_TYPE_JSON}
			]
			indexes: [
				{name: "due" fields: "due" sparse: true},
				{name: "count" fields: "count" unique: true global: true}
			]
		}`)
}

func TestWritesReachTheCoreInOrder(t *testing.T) {
	tool := writer(func(tx *Tx) {
		guarded, _ := notes.Get(tx, "guarded")
		guarded.Labels = []string{"bug"}
		notes.Update(tx, guarded)
		notes.Increment(tx, "a", "count", 2)
		notes.Key(tx.Scope(), "number", 7).Increment(tx, "count", -1)
		tx.Offer(tx.ChangeScope(tx.Scope(), ScopeChange{Archived: new(false)}), "bob", "viewer")
		tx.Join(tx.Scope())
		tx.DeleteScope(tx.Scope())
	})
	expectProto(t, &wire.Outcome{Writes: play(t, tool, `{}`, nil).outcome.GetWrites()}, `writes: [
		{update: {collection: "notes" id: "guarded" fields: '{"text":"note guarded","labels":["bug"]}'}},
		{increment: {collection: "notes" id: "a" field: "count" by: 2}},
		{increment: {collection: "notes" id: "`+idPrefix+`00" field: "count" by: -1
			key: {index: "number" scope_id: "ops-id" values: "7"}}},
		{change_scope: {id: "ops-id" archived: false}},
		{set_grant: {scope_id: "ops-id" principal: "bob" role: "viewer" offer: true}},
		{join: {scope_id: "ops-id"}},
		{delete_scope: {id: "ops-id"}}
	]`)
}

func TestMistakesAreNamedAtTheStart(t *testing.T) {
	type misspelt struct {
		Text string `json:"text" mortise:"serach"`
	}
	type unbounded struct {
		Flag bool `json:"flag" mortise:"max=1"`
	}
	type twoScopes struct {
		inChannel
		Other Scope `json:"other"`
	}
	type tree struct {
		Children []tree `json:"children"`
	}
	type clash struct {
		Record
		Writer string `json:"author"`
	}
	type counted struct {
		Record
		Count int `json:"count" mortise:"search"`
	}
	type pointed struct{ *Record }
	lax := Collection[note]("lax", In("channel"), Write("viewer"))
	cases := map[string][]Part{
		`field text: its mortise tag has "serach"`:          {echo[misspelt]()},
		"field flag: min and max are for":                   {echo[unbounded]()},
		"tool test.echo.v1: its input: it must be a struct": {echo[string]()},
		"cycle":                                  {echo[tree]()},
		"fields channel and other":               {notes, echo[twoScopes]()},
		"sdk.In which kind of scope channel":     {echo[inChannel]()},
		"its guard has no scope":                 {echo[none](Role("viewer"))},
		"state its least role":                   {notes, lax, mutation[inChannel]()},
		"imply no single one":                    {Collection[note]("n", In("channel")), mutation[inChannel]()},
		"declared twice":                         {echo[none](), echo[none]()},
		"only a query can be a resource":         {mutation[none](Resource("test://x", "X"))},
		"collection n: state with sdk.In":        {Collection[note]("n")},
		"two fields named author":                {Collection[clash]("n", In("channel"))},
		"field count: search and refers are for": {Collection[counted]("n", In("channel"))},
		"*sdk.Record cannot be embedded":         {Collection[pointed]("n", In("channel"))},
		"kind team: it needs at least one role":  {Kind{Name: "team"}},
	}
	for want, parts := range cases {
		if err := New("test", "1.0.0", parts...).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mistake with %q", err, want)
		}
	}
}
