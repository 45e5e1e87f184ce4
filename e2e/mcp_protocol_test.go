package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testbed"
)

const (
	versionKey      = "io.modelcontextprotocol/protocolVersion"
	capabilitiesKey = "io.modelcontextprotocol/clientCapabilities"
	versionHeader   = "MCP-Protocol-Version"
)

var modernMeta = testbed.Args{versionKey: modernVersion, capabilitiesKey: testbed.Args{}}

// modernHeaders returns a caller that sends the routing headers of 2026-07-28.
func modernHeaders(c *testbed.Caller, method, name string) *testbed.Caller {
	return c.With(versionHeader, modernVersion).With("Mcp-Method", method).With("Mcp-Name", name)
}

func modernRPC(c *testbed.Caller, method, name string, params testbed.Args) *testbed.Reply {
	return modernHeaders(c, method, name).RPC(method, params.With("_meta", modernMeta))
}

func postMCP(c *testbed.Caller, body string) *testbed.Reply {
	return c.Do(http.MethodPost, "/mcp", body)
}

func TestMCPChallengesBeforeItRefusesAMethod(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		for _, method := range []string{"GET", "HEAD", "PUT", "DELETE", "OPTIONS"} {
			challenged := s.Nobody().Do(method, "/mcp", nil).HasStatus(401)
			refused := agent.Do(method, "/api/mcp", nil).HasStatus(405)
			if !strings.HasPrefix(challenged.Header.Get("WWW-Authenticate"), "Bearer") ||
				refused.Header.Get("Allow") != "POST" {
				t.Errorf("%s gives %v, then %v", method, challenged.Header, refused.Header)
			}
		}
		s.As("mta_mistyped").RPC("initialize", nil).HasStatus(401).Fails("unauthenticated")
	})
}

func TestMCPRefusesOtherHostsAndOrigins(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		agent := s.Agent()
		alias := strings.Replace(s.URL(), "127.0.0.1", "localhost", 1)
		agent.With("Origin", alias).With("Host", strings.TrimPrefix(alias, "http://")).RPC("ping", nil).OK()
		agent.With("Origin", "https://other.example").RPC("ping", nil).HasStatus(403)
		agent.With("Host", "other.example").RPC("ping", nil).HasStatus(403).
			Fails("forbidden", "other.example", "MORTISE_PUBLIC_URL")
	})
}

func TestMCPNamesWhatIsWrongWithAMessage(t *testing.T) {
	const start = `{"jsonrpc":"2.0","id":7,"method":`
	rows := []struct {
		body   string
		status int
		code   int
		id     any
		cause  string
	}{
		{``, 400, -32700, nil, "not valid JSON"},
		{start + `"ping"`, 400, -32700, 7, "not valid JSON"},
		{start + `"ping"} {}`, 400, -32700, 7, "not valid JSON"},
		{start + `"tools/call","params":{"name":"list_runs","arguments":{"a":}}}`, 400, -32700, 7, "at byte"},
		{start + `"ping","params":{"a":` + strings.Repeat("[", 20000), 400, -32700, 7, "nested"},
		{`[` + start + `"ping"}]`, 400, -32600, nil, "batches"},
		{`"ping"`, 400, -32600, nil, "must be an object"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, 400, -32600, nil, `"id"`},
		{`{"jsonrpc":"2.0","method":"tools/call"}`, 400, -32600, nil, `needs an "id"`},
		{`{"jsonrpc":"2.0","id":7,"result":{}}`, 400, -32600, 7, `"method"`},
		{`{"id":7,"method":"ping"}`, 400, -32600, 7, `"jsonrpc"`},
		{start + `"ping","method":"tools/list"}`, 400, -32600, 7, "repeated"},
		{start + `"tools/call","params":{"name":"a","name":"b"}}`, 400, -32600, 7, "/params/name"},
		{start + `"tools/call","params":{"name":5}}`, 200, -32602, 7, "/params/name must be a string"},
		{start + `"tools/call"}`, 200, -32602, 7, "/params/name"},
		{start + `"tools/list","params":{"cursor":"x"}}`, 200, -32602, 7, "cursor"},
		{start + `"tools/destroy"}`, 200, -32601, 7, "tools/destroy"},
	}
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		for _, row := range rows {
			reply := postMCP(agent, row.body).HasStatus(row.status)
			reply.JSON = reply.Body
			reply.Expect("error.code", row.code).Expect("id", row.id)
			if !strings.Contains(reply.Text("error.message"), row.cause) {
				t.Errorf("want %q; %v", row.cause, reply)
			}
		}
	})
}

func TestMCPBodyLimitIsEightMiB(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
		agent, full := s.Agent(), list+strings.Repeat(" ", 8<<20-len(list))
		postMCP(agent, full).OK()
		postMCP(agent, full+" ").HasStatus(413).Fails("too_large", "8 MiB")
	})
}

func TestMCPReturnsTheRequestIDAsItCame(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		for _, id := range []string{`0`, `-1`, `9007199254740993`, `""`, `"1"`, `"a\"é"`} {
			for _, method := range []string{"ping", "tools/list", "no/such"} {
				reply := postMCP(agent, `{"jsonrpc":"2.0","id":`+id+`,"method":"`+method+`"}`)
				if got := reply.Get("id").Raw; got != id {
					t.Errorf("the id %s came back as %s; %v", id, got, reply)
				}
			}
		}
	})
}

func TestMCPRefusesOtherVersions(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		agent := s.Agent()
		for _, version := range []string{"2024-11-05", "2025-03-26", "1999-01-01", "2030-01-01", "latest"} {
			inBody := testbed.Args{"_meta": modernMeta.With(versionKey, version)}
			for _, reply := range []*testbed.Reply{
				agent.With(versionHeader, version).RPC("tools/list", nil),
				agent.With(versionHeader, version).RPC("server/discover", inBody),
				agent.RPC("tools/list", inBody),
			} {
				reply.HasStatus(400).Fails("-32022").
					Expect("error.data.supported", mcpVersions).
					Expect("error.data.requested", version)
			}
		}
	})
}

func TestMCPHoldsModernRequestsToTheirHeaders(t *testing.T) {
	const method, tool = "tools/call", "list_runs"
	rows := []struct {
		header, value string
		meta          testbed.Args
		code          fault.Code
	}{
		{versionHeader, "", modernMeta, "-32020"},
		{versionHeader, "2025-11-25", modernMeta, "-32020"},
		{"Mcp-Method", "", modernMeta, "-32020"},
		{"Mcp-Method", "tools/list", modernMeta, "-32020"},
		{"Mcp-Name", "", modernMeta, "-32020"},
		{"Mcp-Name", "start_run", modernMeta, "-32020"},
		{"Mcp-Name", tool, testbed.Args{versionKey: modernVersion}, "-32602"},
		{"Mcp-Name", tool, testbed.Args{capabilitiesKey: testbed.Args{}}, "-32602"},
	}
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		agent := modernHeaders(s.Agent(), method, tool)
		for _, row := range rows {
			params := testbed.Args{"name": tool, "_meta": row.meta}
			agent.With(row.header, row.value).RPC(method, params).HasStatus(400).Fails(row.code)
		}
		modernRPC(agent, method, "=?base64?bGlzdF9ydW5z?=", testbed.Args{"name": tool}).OK().
			Expect("resultType", "complete")
		modernRPC(agent, method, tool, testbed.Args{"name": 5}).HasStatus(400).Fails("-32602")
		modernRPC(agent, method, "nothing", testbed.Args{"name": "nothing"}).HasStatus(400).Fails("-32602")
	})
}

func TestMCPMarksOnlyModernResultsAsPrivate(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		const uri = "mortise://channels"
		agent, params := s.Agent(), testbed.Args{"uri": uri}
		isPrivate := func(method string) *testbed.Reply {
			return modernRPC(agent, method, uri, params).OK().
				Expect("resultType", "complete").Expect("cacheScope", "private").Expect("ttlMs", 0).
				Expect(`_meta.io\.modelcontextprotocol/serverInfo.name`, "mortise")
		}
		isPrivate("server/discover").Expect("supportedVersions", mcpVersions)
		for _, method := range []string{"tools/list", "resources/list", "resources/templates/list", "resources/read"} {
			isPrivate(method)
			agent.RPC(method, params).OK().Expect("resultType", nil).Expect("cacheScope", nil)
		}
	})
}

func TestMCPOffersNothingThatNeedsAStreamOrASession(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent().With("Mcp-Session-Id", "chosen-by-the-client")
		hello := agent.RPC("initialize", testbed.Args{"protocolVersion": "2025-06-18"}).OK().
			Expect("capabilities", testbed.Args{
				"tools": testbed.Args{}, "resources": testbed.Args{},
				"prompts": testbed.Args{}, "completions": testbed.Args{},
			})
		if session := hello.Header.Get("Mcp-Session-Id"); session != "" {
			t.Errorf("the server opened the session %q", session)
		}
		for _, method := range []string{"subscriptions/listen", "resources/subscribe", "tasks/list"} {
			agent.RPC(method, nil).HasStatus(200).Fails("-32601")
			modernRPC(agent, method, "", nil).HasStatus(404).Fails("-32601")
		}
		for _, removed := range []string{"initialize", "ping"} {
			modernRPC(agent, removed, "", nil).HasStatus(404).Fails("-32601")
		}
	})
}

func TestMCPCallerCannotCancelAnothersRequest(t *testing.T) {
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		// Both callers use request id 1 and claim one session.
		org, other := newOrg(t, s), s.Agent().With("Mcp-Session-Id", "same")
		resume := holdCall(t, org.owner.With("Mcp-Session-Id", "same"), "probe.add.v1", org.adding(titled("kept")))

		postMCP(other, cancel).HasStatus(202)
		postMCP(modernHeaders(other, "notifications/cancelled", ""), cancel).HasStatus(202)
		other.Call("list_runs", nil).OK()

		resume().OK()
		org.holds("kept")
	})
}
