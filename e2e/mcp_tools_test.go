package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func mcpToolNames(c *testbed.Caller) []string {
	return c.RPC("tools/list", nil).OK().Texts("tools.#.name")
}

func TestMCPListsDescribeEveryToolInBothSpellings(t *testing.T) {
	portable := regexp.MustCompile(`^[a-z0-9_]{1,40}$`)
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const request = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
		versioned := postMCP(s.Admin, request).OK().Get("result.tools").Array()
		renamed := s.Admin.Do(http.MethodPost, "/api/mcp", request).OK().Get("result.tools").Array()
		if len(versioned) == 0 || len(versioned) != len(renamed) {
			t.Fatalf("the paths list %d and %d tools", len(versioned), len(renamed))
		}
		for i, tool := range versioned {
			name, other := tool.Get("name").Str, renamed[i].Get("name").Str
			if !strings.Contains(name, ".v") || !portable.MatchString(other) ||
				tool.Get("inputSchema").Raw != renamed[i].Get("inputSchema").Raw {
				t.Errorf("%s does not pair with %s", name, other)
			}
			for _, member := range []string{"title", "description", "inputSchema.type", "outputSchema.type"} {
				if tool.Get(member).Str == "" {
					t.Errorf("%s has no %s", name, member)
				}
			}
		}
	})
}

func TestMCPAnnotationsFollowTheToolAndTheCaller(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		const (
			query    = `tools.#(name=="messages.get.v1").annotations.`
			mutation = `tools.#(name=="messages.publish.v1").annotations.`
		)
		s.Agent().RPC("tools/list", nil).OK().
			Expect(query+"readOnlyHint", true).
			Expect(mutation+"readOnlyHint", false).
			Expect(mutation+"destructiveHint", false).
			Expect(mutation+"idempotentHint", true)
		// A person may leave the key out.
		s.Admin.RPC("tools/list", nil).OK().Expect(mutation+"idempotentHint", false)
	})
}

func TestMCPHiddenToolLooksLikeNoTool(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const hidden, absent = "admin_list_users", "admin_list_ghosts"
		agent := s.Agent()
		s.Admin.Call(hidden, nil).OK()
		for _, arguments := range []string{`{}`, `{"limit":"many"}`, `{"a":1,"a":2}`} {
			got, want := agent.Call(hidden, arguments), agent.Call(absent, arguments)
			got.Fails(testbed.UnknownTool)
			if strings.ReplaceAll(got.Body, hidden, absent) != want.Body {
				t.Errorf("the answers differ:\n%v\n%v", got, want)
			}
		}
	})
}

func TestMCPHeadersNarrowWhatIsListedAndCallable(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent, start := s.Agent(), testbed.Args{"purpose": "narrowing"}

		readOnly := agent.With("X-MCP-Readonly", "true")
		readOnly.RPC("tools/list", nil).OK().Expect("tools.#(annotations.readOnlyHint==false)", nil)
		readOnly.Call("list_runs", nil).OK()
		readOnly.Mutate("start_run", start).Fails(testbed.UnknownTool)
		agent.With("X-MCP-Readonly", "ture").Mutate("start_run", start).Fails("-32600", "X-MCP-Readonly")

		chat := agent.With("X-MCP-Toolsets", "channels, messages")
		names := mcpToolNames(chat)
		if !slices.Contains(names, "channels.list.v1") || !slices.Contains(names, "messages.get.v1") ||
			slices.Contains(names, "notifications.get.v1") {
			t.Errorf("two toolsets list %v", names)
		}
		chat.Call("search_notifications", nil).Fails(testbed.UnknownTool)
		agent.With("X-MCP-Toolsets", strings.Repeat("a,", 600)).RPC("tools/list", nil).Fails("-32600", "1024")

		agent.With("X-MCP-Readonly", "false").Mutate("start_run", start).OK()
	})
}

func TestMCPBadArgumentsAreAResultThatNamesTheCause(t *testing.T) {
	nestedList := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	rows := map[string]string{
		`{"purpose":"a","purpose":"b"}`:  "given twice",
		`{"Purpose":"a"}`:                "Purpose",
		`{"purpose":"a\u0000b"}`:         "NUL",
		"{\"purpose\":\"a\xffb\"}":       "UTF-8",
		`{"purpose":"\ud83d"}`:           "surrogate",
		`{"purpose":[1e999]}`:            "purpose",
		`{"purpose":` + nestedList + `}`: "nested",
		`["purpose"]`:                    "object",
	}
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		for arguments, cause := range rows {
			reply := agent.Call("start_run", arguments).HasStatus(200).Fails("invalid_argument", cause)
			reply.JSON = reply.Body
			reply.Expect("result.isError", true).Expect("result.structuredContent", nil)
			if text := reply.Text("result.content.0.text"); !strings.Contains(text, cause) ||
				!strings.Contains(text, "call again") {
				t.Errorf("a model would read %q", text)
			}
		}
		agent.Call("list_runs", nil).OK().Expect("runs.#", 0)
	})
}

func TestMCPCallsThatCannotRunStillCount(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{Env: []string{"MORTISE_RATE_LIMIT=12"}})
	for tool, arguments := range map[string]string{
		"no_such_tool":     `{}`,
		"admin_list_users": `{}`,
		"get_run":          `{"run_id":{}}`,
		"start_run":        `{"purpose":"a","purpose":"b"}`,
	} {
		agent := s.Agent()
		var last *testbed.Reply
		for range 30 {
			last = agent.Call(tool, arguments)
		}
		if last.Fails("rate_limited").HasStatus(200).Int("error.retry_after_seconds") < 1 {
			t.Errorf("want a time to wait; %v", last)
		}
	}
}

func TestMCPResourcesShowOnlyWhatTheCallerMayRead(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		mine, theirs := s.Channel(), s.Channel()
		agent := s.Grant(mine, s.Agent(), "viewer")
		agent.RPC("resources/list", nil).OK().Expect("resources.#.uri", []string{"mortise://channels"})
		agent.RPC("resources/templates/list", nil).OK().Expect("resourceTemplates.#.uriTemplate", []string{
			"mortise://channels/{name}", "mortise://notifications/{id}", "mortise://notifications/{id}/activity",
		})

		const channels = "mortise://channels"
		for _, uri := range []string{channels, channels + "/" + mine, channels + "/%23" + mine} {
			reply := agent.RPC("resources/read", testbed.Args{"uri": uri}).OK().Expect("contents.0.uri", uri)
			if text := reply.Text("contents.0.text"); !strings.Contains(text, mine) || strings.Contains(text, theirs) {
				t.Errorf("%s reads %s", uri, text)
			}
		}
		for _, uri := range []string{channels + "/" + theirs, channels + "/" + mine + "/more", "other:x"} {
			params := testbed.Args{"uri": uri}
			agent.RPC("resources/read", params).Fails("-32002").Expect("error.data.uri", uri)
			modernRPC(agent, "resources/read", uri, params).Fails("-32602").Expect("error.data.uri", uri)
		}
		for escape, cause := range map[string]string{"%00": "NUL", "%FF": "UTF-8"} {
			agent.RPC("resources/read", testbed.Args{"uri": channels + "/" + escape}).Fails("-32602", cause)
		}
	})
}

func TestMCPListsFollowThePlugins(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	const tool, template = `tools.#(name=="notifications.get.v1").name`, `resourceTemplates.#(uriTemplate%"*notif*")`
	agent := s.Agent()
	for _, step := range []string{"disable", "enable"} {
		before := mcpToolNames(agent)
		s.Admin.Post("/plugins/notifications/"+step, nil).OK()
		hasTool := agent.RPC("tools/list", nil).OK().Get(tool).Exists()
		hasTemplate := agent.RPC("resources/templates/list", nil).OK().Get(template).Exists()
		if want := step == "enable"; hasTool != want || hasTemplate != want {
			t.Errorf("after %s, the list goes from %v to %v", step, before, mcpToolNames(agent))
		}
	}
}

func TestMCPAuditsAMutationWhoseArgumentsDoNotParse(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		agent := s.Agent()
		agent.Call("start_run", `{"purpose":"a","purpose":"b"}`).Fails("invalid_argument")
		s.Admin.Call("admin_audit_log", testbed.Args{"principal": agent.Username}).OK().
			Expect("entries.#.outcome", []string{"invalid_argument"})
	})
}
