package e2e

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	official "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

const modernVersion = "2026-07-28"

var mcpVersions = []string{modernVersion, "2025-11-25", "2025-06-18"}

// A bearerTransport adds a token to requests, and a Host if it has one.
type bearerTransport struct{ token, host string }

func (b bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	r.Host = cmp.Or(b.host, r.Host)
	return http.DefaultTransport.RoundTrip(r)
}

// An officialClient is a session of the official Go SDK, which shares no code
// with the server.
type officialClient struct {
	*official.ClientSession
	t *testing.T
}

func connectOfficial(t *testing.T, endpoint, version string, as bearerTransport) officialClient {
	t.Helper()
	client := official.NewClient(&official.Implementation{Name: "e2e", Version: "1"}, nil)
	transport := &official.StreamableClientTransport{
		Endpoint:   endpoint,
		HTTPClient: &http.Client{Transport: as},
	}
	options := &official.ClientSessionOptions{ProtocolVersion: version}
	session, err := client.Connect(t.Context(), transport, options)
	if err != nil {
		t.Fatalf("connecting in %s: %v", version, err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return officialClient{ClientSession: session, t: t}
}

func (c officialClient) try(tool string, arguments testbed.Args) *official.CallToolResult {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &official.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.t.Fatalf("%s: %v", tool, err)
	}
	return result
}

// call returns the structured content of a call that must succeed.
func (c officialClient) call(tool string, arguments testbed.Args) gjson.Result {
	c.t.Helper()
	result := c.try(tool, arguments)
	structured, err := json.Marshal(result.StructuredContent)
	if err != nil || result.IsError {
		c.t.Fatalf("%s: %v %+v", tool, err, result.Content[0])
	}
	return gjson.ParseBytes(structured)
}

func (c officialClient) toolNames() []string {
	c.t.Helper()
	list, err := c.ListTools(c.t.Context(), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (c officialClient) read(uri string) gjson.Result {
	c.t.Helper()
	result, err := c.ReadResource(c.t.Context(), &official.ReadResourceParams{URI: uri})
	if err != nil {
		c.t.Fatalf("%s: %v", uri, err)
	}
	return gjson.Parse(result.Contents[0].Text)
}

func TestMCPClientHandlesAnIncidentInEveryVersion(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		for _, version := range mcpVersions {
			t.Run(version, func(t *testing.T) { handleIncidentOverMCP(t, s, version) })
		}
	})
}

func handleIncidentOverMCP(t *testing.T, s *testbed.Server, version string) {
	channel := s.Channel()
	agent := s.Grant(channel, s.Agent(), "operator")
	s.Admin.Post("/channels/"+channel+"/messages", testbed.Args{"text": "Is db-3 down?"}).OK()

	client := connectOfficial(t, s.URL()+"/mcp", version, bearerTransport{token: agent.Token})
	if hello := client.InitializeResult(); hello.ProtocolVersion != version ||
		!strings.Contains(hello.Instructions, "untrusted") || hello.ServerInfo.Name != "mortise" {
		t.Fatalf("the server greets with %+v", hello)
	}
	listed := client.toolNames()

	var changes []string
	run := ""
	change := func(tool string, arguments testbed.Args) gjson.Result {
		changes = append(changes, tool)
		return client.call(tool, arguments.With("idempotency_key", testbed.Name("key")).With("run_id", run))
	}
	run = change("runs.start.v1", testbed.Args{"purpose": "Look at db-3"}).Get("run_id").Str

	question := client.call("messages.list.v1", testbed.Args{"channel": channel}).Get("messages.0")
	reply := change("messages.publish.v1", testbed.Args{
		"channel": channel, "text": "Looking.", "parent_id": question.Get("id").Str,
	})
	if question.Get("text").Str != "Is db-3 down?" || reply.Get("message.run_id").Str != run {
		t.Errorf("read %s and replied %s", question, reply)
	}

	alert := testbed.Args{"channel": channel, "text": "db-3 is out of disk", "state": "firing"}
	id := change("notifications.publish.v1", alert).Get("notification.id").Str
	change("notifications.set_state.v1", testbed.Args{"id": id, "state": "resolved"})
	if got := client.read("mortise://notifications/" + id); got.Get("notification.state").Str != "resolved" {
		t.Errorf("the resource reads %s", got)
	}
	change("runs.finish.v1", testbed.Args{"state": "completed"})

	s.Admin.Get("/agents/runs/"+run+"/events").OK().
		Expect("run.state", "completed").
		Expect("events.#.tool", changes)
	for _, tool := range changes {
		if !slices.Contains(listed, tool) {
			t.Errorf("%s works, but is not among %v", tool, listed)
		}
	}
}

func TestMCPClientSeesReplaysAndFailuresInEveryVersion(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		as := bearerTransport{token: s.Agent().Token}
		for _, version := range mcpVersions {
			client := connectOfficial(t, s.URL()+"/api/mcp", version, as)
			start := testbed.Args{"purpose": "one", "idempotency_key": version}
			first, again := client.try("start_run", start), client.try("runs.start.v1", start)
			if first.Meta["mortise/replayed"] != nil || again.Meta["mortise/replayed"] != true {
				t.Errorf("%s: _meta is %v, then %v", version, first.Meta, again.Meta)
			}

			conflict := client.try("start_run", start.With("purpose", "two"))
			failure, _ := conflict.Meta["mortise/error"].(map[string]any)
			if !conflict.IsError || failure["code"] != "conflict" || len(failure) != 2 {
				t.Errorf("%s: a reused key gives %+v", version, conflict)
			}

			_, err := client.CallTool(t.Context(), &official.CallToolParams{Name: "no_such_tool"})
			if err == nil || !strings.Contains(err.Error(), "no_such_tool") {
				t.Errorf("%s: an unknown tool gives %v", version, err)
			}
			client.call("list_runs", nil)
		}
	})
}

func TestMCPClientOfAnOlderVersionIsOfferedOurs(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		as := bearerTransport{token: s.Agent().Token}
		for _, version := range []string{"2025-03-26", "2024-11-05"} {
			client := connectOfficial(t, s.URL()+"/mcp", version, as)
			if got := client.InitializeResult().ProtocolVersion; got != "2025-11-25" {
				t.Errorf("asking for %s gives %s", version, got)
			}
			client.call("runs.list.v1", nil)
		}
	})
}

func TestMCPAnswersBareCurl(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		token := s.Agent().Token
		curl := func(args ...string) gjson.Result {
			args = append([]string{"-q", "--noproxy", "*", "-H", "Authorization: Bearer " + token}, args...)
			output, err := exec.CommandContext(t.Context(), "curl", args...).Output()
			if err != nil {
				t.Fatal(err)
			}
			return gjson.ParseBytes(output)
		}

		list := curl("-H", "Content-Type: application/json",
			"-d", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, s.URL()+"/mcp")
		if !list.Get(`result.tools.#(name=="messages.publish.v1")`).Exists() {
			t.Errorf("the list is %s", list)
		}
		// With no Content-Type, curl calls its body a form.
		called := curl("-d", `{"jsonrpc":"2.0","id":1,"method":"tools/call",
			"params":{"name":"list_chat_channels"}}`, s.URL()+"/api/mcp")
		if !called.Get("result.structuredContent.channels").IsArray() {
			t.Errorf("the call gives %s", called)
		}
	})
}

func TestMCPWorksBehindALocalReverseProxy(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{Env: []string{"MORTISE_PUBLIC_URL=https://example.com/agents"}})
	upstream, err := url.Parse(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	// This kind of proxy keeps the Host that the client sent.
	keeping := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream.Host})
	agent := s.Agent()

	for _, handler := range []http.Handler{keeping, http.StripPrefix("/agents", keeping)} {
		proxy := httptest.NewServer(handler)
		t.Cleanup(proxy.Close)
		as := bearerTransport{token: agent.Token, host: "example.com"}
		for path, tool := range map[string]string{"/mcp": "runs.list.v1", "/api/mcp": "list_runs"} {
			client := connectOfficial(t, proxy.URL+"/agents"+path, modernVersion, as)
			if names := client.toolNames(); !slices.Contains(names, tool) {
				t.Errorf("%s lists %v", path, names)
			}
			client.call(tool, nil)
		}
	}

	public := agent.With("Host", "example.com")
	public.With("Origin", "https://example.com").RPC("ping", nil).OK()
	public.With("Origin", "http://example.com").RPC("ping", nil).Fails("forbidden", "MORTISE_PUBLIC_URL")
	if _, complaint, err := s.Command("tools"); err != nil {
		t.Errorf("the command line on the same host fails: %v\n%s", err, complaint)
	}
}
