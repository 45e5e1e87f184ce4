package compat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/compat"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

func having(tools ...*wire.Tool) *wire.Manifest { return &wire.Manifest{Tools: tools} }

// object returns the schema of an object whose member x has a schema.
func object(x string) []byte {
	const tree = `{"type":"object","properties":{"next":{"$ref":"#/$defs/tree"}}}`
	return fmt.Appendf(nil, `{"type":"object","properties":{"x":%s},"$defs":{"tree":%s}}`, x, tree)
}

func taking(x string) *wire.Manifest {
	return having(&wire.Tool{Name: "a.b.v1", InputSchema: object(x)})
}

func giving(x string) *wire.Manifest {
	return having(&wire.Tool{Name: "a.b.v1", OutputSchema: object(x)})
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if want = slices.DeleteFunc(want, func(s string) bool { return s == "" }); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSchemasMayOnlyTakeMoreAndGiveTheSame(t *testing.T) {
	const text, pair = `{"type":"string"}`, `{"properties":{"a":{},"b":{}}}`
	const nullable = `{"anyOf":[{"type":"string"},{"type":"null"}]}`
	for _, c := range []struct {
		tool                func(string) *wire.Manifest
		before, after, want string
	}{
		{taking, text, `{"type":"string","description":"Words"}`, ""},
		{taking, text, nullable, ""},
		{taking, nullable, text, "argument x no longer takes the type null"},
		{taking, `{"type":"integer"}`, `{"type":"number"}`, ""},
		{taking, `{"type":"number"}`, `{"type":"integer"}`, "argument x no longer takes the type number"},
		{taking, `{"maxLength":5}`, `{"maxLength":6}`, ""},
		{taking, `{"maxLength":5}`, `{"maxLength":4}`, "argument x is narrowed by maxLength"},
		{taking, `{"enum":["a","b"]}`, `{"enum":["a"]}`, "argument x is narrowed by enum"},
		{taking, `{"items":{}}`, `{"items":{"pattern":"a"}}`, "argument x[] is narrowed by pattern"},
		{taking, pair, `{"properties":{"a":{}}}`, "argument x.b is removed"},
		{taking, `{"properties":{"a":{}}}`, pair, ""},
		{taking, `{}`, `{"required":["a"]}`, "argument x.a is newly required"},
		{taking, `{"$ref":"#/$defs/tree"}`, `{"$ref":"#/$defs/tree"}`, ""},
		{taking, `{"$ref":"#/$defs/tree"}`, `{"type":"object"}`, "argument x.next is removed"},
		{giving, nullable, text, ""},
		{giving, text, `{"type":"integer"}`, "result member x may now have the type integer"},
		{giving, `{"items":` + pair + `}`, `{"items":{"properties":{"b":{}}}}`, "result member x[].a is removed"},
	} {
		got := strings.Join(compat.Breaking(c.tool(c.before), c.tool(c.after)), "; ")
		if strings.TrimPrefix(got, "a.b.v1: ") != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestCompatibleSchemaTakesWhateverTheOldOneTook(t *testing.T) {
	bounds := []string{"", `,"minimum":1`, `,"minimum":2`, `,"maximum":1`, `,"maximum":2`}
	schemas := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(`{"type":%s%s%s}`,
			rapid.SampledFrom([]string{`"integer"`, `"number"`, `["number","boolean"]`}).Draw(t, "type"),
			rapid.SampledFrom(bounds).Draw(t, "bound"),
			rapid.SampledFrom([]string{"", `,"enum":[1,2]`, `,"const":2`, `,"multipleOf":2`}).Draw(t, "rule"))
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after := schemas.Draw(t, "before"), schemas.Draw(t, "after")
		if compat.Breaking(taking(before), taking(after)) != nil {
			if before == after {
				t.Fatal("a schema breaks itself")
			}
			return
		}
		for _, value := range []any{0, 1, 1.5, 2, 3, true} {
			takes := func(x string) bool {
				return schema.MustCompile(string(object(x))).Accept(schema.Arguments{"x": value}) == nil
			}
			if takes(before) && !takes(after) {
				t.Fatalf("%v is no longer taken", value)
			}
		}
	})
}

func TestToolKeepsItsKindAndItsPortableName(t *testing.T) {
	first := &wire.Tool{Name: "a.b.v1", PortableName: "ab", Kind: wire.ToolKind_TOOL_KIND_QUERY}
	mutating := &wire.Tool{Name: "a.b.v1", PortableName: "ab", Kind: wire.ToolKind_TOOL_KIND_MUTATION}
	heir := &wire.Tool{Name: "a.b.v2", PortableName: "ab"}

	expect(t, compat.Breaking(having(first), having(first, &wire.Tool{Name: "a.b.v2"})))
	expect(t, compat.Breaking(having(first), having(mutating)), "a.b.v1: the query becomes a mutation")
	expect(t, compat.Diff(having(first), having(mutating)), "~ tool a.b.v1: kind")
	expect(t, compat.Breaking(having(first), having(heir)), "a.b.v1: its portable name ab moves to a.b.v2")
	expect(t, compat.Diff(having(first), having(heir)), "+ tool a.b.v2", "- tool a.b.v1")
	expect(t, compat.Dropped(having(first), having(heir)), "a.b.v1")
}

func TestOnlyAskingForMoreIsANewPermission(t *testing.T) {
	modest := &wire.Manifest{
		Sandbox:   &wire.Sandbox{Directory: true, MemoryMib: 600},
		Schedules: []*wire.Schedule{{Tool: "a.b.v1", EverySeconds: 60}},
	}
	greedy := &wire.Manifest{
		Sandbox:     &wire.Sandbox{Directory: true, Network: true, MemoryMib: 700},
		Schedules:   []*wire.Schedule{{Tool: "a.b.v1", EverySeconds: 5}},
		Collections: []*wire.Collection{{Kind: "channel"}, {Kind: "channel"}, {Kind: "account"}},
	}
	expect(t, compat.NewPermissions(greedy, modest))
	expect(t, compat.NewPermissions(modest, greedy), "use the network",
		"work in its callers' scopes of the kind channel", "use 700 MiB of memory", "run a.b.v1 every 5s")
}

func TestChangingWhoMayCallAToolIsANewPermission(t *testing.T) {
	const name = "a.b.v1"
	plain := having(&wire.Tool{Name: name})
	for _, narrow := range []*wire.Tool{
		{Name: name, Guard: &wire.Guard{Find: &wire.Guard_Builtin{Builtin: "installation"}, Role: "admin"}},
		{Name: name, Audience: wire.Audience_AUDIENCE_PEOPLE},
		{Name: name, External: true},
	} {
		expect(t, compat.NewPermissions(having(narrow), having(narrow)))
		expect(t, compat.NewPermissions(having(narrow), plain), "change who may call a.b.v1")
	}
	expect(t, compat.NewPermissions(plain, having(&wire.Tool{Name: name, Publishers: true})),
		"change who may call a.b.v1")
}

func TestNewRulesOverStoredRecordsNeedApproval(t *testing.T) {
	ruled := func(read, public string) *wire.Manifest {
		return &wire.Manifest{
			Kinds:       []*wire.ScopeKind{{Name: "desk", Roles: []string{"guest", "staff"}, PublicRole: public}},
			Collections: []*wire.Collection{{Name: "notes", Kind: "desk", ReadRole: read}},
		}
	}
	expect(t, compat.NewPermissions(ruled("staff", ""), ruled("staff", "")))
	expect(t, compat.NewPermissions(ruled("staff", ""), ruled("guest", "staff")),
		"change who may read or write its notes", "change the rules of its scopes of the kind desk")
}

func TestAnOpenToolOfAPluginThatReachesOutNeedsApproval(t *testing.T) {
	online := func(tools ...*wire.Tool) *wire.Manifest {
		return &wire.Manifest{Sandbox: &wire.Sandbox{Network: true}, Tools: tools}
	}
	expect(t, compat.NewPermissions(online(), online(&wire.Tool{Name: "a.b.v1", External: true})))
	expect(t, compat.NewPermissions(online(), online(&wire.Tool{Name: "a.b.v1"})),
		"offer a.b.v1, which is not marked as external")
}
