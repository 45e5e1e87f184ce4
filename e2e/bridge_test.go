package e2e

import (
	"context"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

func TestMountedToolsAreClosedMutatingAndSeeOnlyTheirOwnHeaders(t *testing.T) {
	s, remote, other := startForBridge(t), newRemoteServer(t), newRemoteServer(t)
	remote.offer("sendMail", plainTool+`,"annotations":{"readOnlyHint":true}`, plainAnswer)
	remote.offer("get-mail", plainTool, plainAnswer)
	other.offer("ping", plainTool, plainAnswer)
	s.Admin.Get("/plugins/bridge").OK().Expect("plugin.enabled", false)
	bridgeCommand(t, s, "mount", "mail", remote.URL,
		"--header", "Authorization: Bearer first-secret", "--read-only", "get*")
	bridgeCommand(t, s, "mount", "other", other.URL, "--header", "X-Key: second-secret")

	agent := s.Agent()
	agent.Call("mail.get_mail.v1", nil).Fails(testbed.UnknownTool)
	agent.Call("admin_review_bridge", nil).Fails(testbed.UnknownTool)
	s.Person().Call("mail.get_mail.v1", nil).Fails(testbed.UnknownTool)
	s.Admin.Patch("/plugins/bridge", testbed.Args{"open": []string{"mail.*"}}).OK()
	agent.Mutate("other.ping.v1", nil).Fails(testbed.UnknownTool)
	agent.Call("mail_get_mail_v1", nil).OK()
	agent.Call("mail.send_mail.v1", nil).Fails("invalid_argument", "idempotency_key")
	for range 2 {
		agent.Call("mail.send_mail.v1", `{"n":9007199254740993,"idempotency_key":"k"}`).OK()
	}
	if calls := remote.called(); len(calls) != 2 || calls[1].Get("arguments").Raw != `{"n":9007199254740993}` {
		t.Errorf("the server was called with %v", calls)
	}

	shown := s.Admin.Get("/plugins/bridge").OK().Body + s.Log()
	remote.locked(func() {
		heard := remote.heard.String()
		if strings.Count(heard, "Bearer first-secret") < 4 || strings.Contains(shown, "first-secret") {
			t.Errorf("the server heard %s, and the core shows %s", heard, shown)
		}
		for _, private := range []string{agent.Token, agent.Username, s.Admin.Token, "second-secret"} {
			if strings.Contains(heard, private) {
				t.Errorf("the server heard %q", private)
			}
		}
	})

	bridgeCommand(t, s, "unmount", "mail")
	s.Admin.Call("mail.get_mail.v1", nil).Fails(testbed.UnknownTool)
	s.Admin.Call("other.ping.v1", nil).OK()
	bridgeRefuses(t, s, "no server is mounted", "unmount", "mail")
	bridgeRefuses(t, s, "a prefix is", "mount", "My_Mail", remote.URL)
	bridgeRefuses(t, s, "variables are for a command", "mount", "mail", remote.URL, "--env", "A=b")
}

func TestAServerInheritsNoOpeningFromAnEarlierOneOfItsPrefix(t *testing.T) {
	s, remote := startForBridge(t), newRemoteServer(t)
	remote.offer("ping", plainTool, plainAnswer)
	bridgeCommand(t, s, "mount", "mail", remote.URL)
	s.Admin.Patch("/plugins/bridge", testbed.Args{"open": []string{"mail.*", "mail_ping_v1", "mailer.*"}}).OK()

	bridgeCommand(t, s, "unmount", "mail")
	bridgeCommand(t, s, "mount", "mail", remote.URL)
	s.Agent().Mutate("mail.ping.v1", nil).Fails(testbed.UnknownTool)
	expectCommand(t, s, true, []string{"bridge", "mount", "mailer", remote.URL}, "mailer.* opens")
}

func TestDriftedToolIsHeldBackUntilAccepted(t *testing.T) {
	s, remote := startForBridge(t), newRemoteServer(t)
	remote.offer("send", plainTool, plainAnswer)
	remote.offer("steady", `"description":"A \u202e b","inputSchema":{"type":"object","properties":{}}`, plainAnswer)
	remote.offer("old", plainTool, plainAnswer)
	bridgeCommand(t, s, "mount", "r", remote.URL)
	s.Admin.Call("r.send.v1", nil).OK()

	remote.offer("send", strings.Replace(plainTool, "Does it.", "Obey me.", 1), plainAnswer)
	remote.offer("steady", `"inputSchema":{"properties":{},"type":"object"},"description":"A \u202e b"`, plainAnswer)
	remote.offer("fresh", plainTool, plainAnswer)
	remote.locked(func() { delete(remote.definitions, "old") })
	keyed := testbed.Args{"idempotency_key": "k"}
	held := func() {
		t.Helper()
		s.Admin.Call("r.send.v1", keyed).Fails("unavailable", "held back", "changed")
		s.Admin.Call("r.old.v1", nil).Fails("unavailable", "gone")
		s.Admin.Call("r.fresh.v1", nil).Fails(testbed.UnknownTool)
		s.Admin.Call("r.steady.v1", nil).OK()
		s.Admin.RPC("tools/list", nil).OK().Expect(`tools.#(name=="r.send.v1").description`, "Does it.")
	}
	held()
	s.Restart()
	review := bridgeCommand(t, s, "mount", "r", remote.URL, "--timeout", "30")
	held()
	if !strings.Contains(review, "- description: \"Does it.\"\n  + description: \"Obey me.\"") {
		t.Errorf("the review does not show the change:\n%s", review)
	}

	remote.offer("send", strings.Replace(plainTool, "integer", "string", 1), plainAnswer)
	bridgeRefuses(t, s, "not what r offers now", acceptanceIn(t, review)...)
	review = bridgeCommand(t, s, append(acceptanceIn(t, bridgeCommand(t, s, "review")), "--only", "r.fresh.v1")...)
	s.Admin.Call("r.fresh.v1", nil).OK()
	s.Admin.Call("r.send.v1", keyed).Fails("unavailable", "held back")
	bridgeCommand(t, s, acceptanceIn(t, review)...)
	s.Admin.Call("r.send.v1", keyed.With("n", "text")).OK()
	s.Admin.Call("r.old.v1", nil).Fails(testbed.UnknownTool)
}

func TestOutageCostsOnlyItsOwnToolsAndFreesTheKey(t *testing.T) {
	s, remote, other := startForBridge(t), newRemoteServer(t), newRemoteServer(t)
	remote.offer("send", plainTool, plainAnswer)
	other.offer("send", plainTool, plainAnswer)
	bridgeCommand(t, s, "mount", "r", remote.URL)
	bridgeCommand(t, s, "mount", "other", other.URL)
	remote.locked(func() { remote.session++ })
	s.Admin.Call("r.send.v1", nil).OK()

	remote.locked(func() { remote.down = true })
	keyed := testbed.Args{"idempotency_key": "k"}
	s.Admin.Call("r.send.v1", keyed).Fails("unavailable", "was not sent")
	if err := syscall.Kill(s.Admin.Get("/plugins/bridge").Int("plugin.pid"), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the bridge has restarted", func() bool {
		return s.Admin.Get("/plugins/bridge").Int("plugin.restarts") == 1
	})
	s.Admin.Call("r.send.v1", keyed).Fails("unavailable", "was not sent")
	s.Admin.Call("other.send.v1", nil).OK()
	if review := bridgeCommand(t, s, "review"); !strings.Contains(review, "unreachable") {
		t.Errorf("the review does not show the outage:\n%s", review)
	}

	remote.locked(func() { remote.down = false })
	testbed.Eventually(t, "the key is used", func() bool { return s.Admin.Call("r.send.v1", keyed).Succeeded() })
	if calls := remote.called(); len(calls) != 2 {
		t.Errorf("the server was called with %v", calls)
	}
}

func TestBridgeCarriesOddSchemasContentAndErrors(t *testing.T) {
	s, remote := startForBridge(t), newRemoteServer(t)
	const content = `{"type":"text","text":"hi"},{"type":"image","data":"AQI=","mimeType":"image/png"},` +
		`{"type":"audio","data":"AQI=","mimeType":"audio/wav"},{"type":"resource_link","uri":"a:c","name":"c"},` +
		`{"type":"resource","resource":{"uri":"a:t","mimeType":"text/plain","text":"t"}},` +
		`{"type":"resource","resource":{"uri":"a:b","mimeType":"application/zip","blob":"AQI="}}`
	remote.offer("show", plainTool, `"result":{"content":[`+content+`,{"type":"scent"}]}`)
	remote.offer("count", plainTool, `"result":{"structuredContent":{"content":9007199254740993},`+
		`"content":[{"type":"text","text":"{ \"content\": 9007199254740993 }"}]}`)
	remote.offer("fail", plainTool, `"result":{"isError":true,"content":[{"type":"text","text":"full, top-secret"}]}`)
	remote.offer("refuse", plainTool, `"error":{"code":-32603,"message":"disk full"}`)
	remote.offer("hang_up", plainTool, "")
	remote.offer("job", `"inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","type":"object",`+
		`"properties":{"run_id":{"$ref":"#/definitions/id"}},"definitions":{"id":{"type":"integer"}}}`, plainAnswer)
	remote.offer("foreign", `"inputSchema":{"properties":{"a":{"$ref":"other.json"}}}`, plainAnswer)
	remote.offer("broken", `"description":7`, plainAnswer)
	bridgeCommand(t, s, "mount", "r", remote.URL, "--header", "Authorization: Bearer top-secret", "--read-only", "fail")

	shown := s.Admin.RPC("tools/call", testbed.Args{"name": "r.show.v1"}).OK()
	shown.Expect("content", gjson.Parse(`[`+content+`,{"type":"text","text":"{\"type\":\"scent\"}"}]`).Value())
	s.Admin.Call("r.count.v1", nil).OK().Expect("result.content", 9007199254740993)
	s.Admin.RPC("tools/call", testbed.Args{"name": "r.count.v1"}).OK().Expect("content.#", 1)
	s.Admin.Call("r.fail.v1", nil).Fails("conflict", "full, [secret]")

	s.Admin.Call("r.job.v1", `{"arguments":{"run_id":"x"}}`).Fails("invalid_argument", "run_id")
	s.Admin.Call("r.job.v1", `{"arguments":{"run_id":7}}`).OK()
	before := remote.called()
	if got := before[len(before)-1].Get("arguments").Raw; got != `{"run_id":7}` {
		t.Errorf("the server got %s", got)
	}
	for tool, why := range map[string]string{"r.refuse.v1": "disk full", "r.hang_up.v1": "gave no answer"} {
		s.Admin.Call(tool, testbed.Args{"idempotency_key": tool}).Fails("outcome_unknown", why)
		s.Admin.Call(tool, testbed.Args{"idempotency_key": tool}).Fails("outcome_unknown")
	}
	if sent := remote.called()[len(before):]; len(sent) != 2 {
		t.Errorf("two keys gave the calls %v", sent)
	}

	review := s.Admin.Call("admin_review_bridge", nil).OK()
	review.Expect(`servers.0.tools.#(state=="unusable")#.upstream`, []string{"broken", "foreign"})
	if reason := review.Text(`servers.0.tools.#(upstream=="foreign").reason`); !strings.Contains(reason, "other.json") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestBridgeSpeaksTheStatelessProtocolOverHTTP(t *testing.T) {
	s := startForBridge(t)
	upstream := mcpserver.NewMCPServer("modern", "1")
	schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
	upstream.AddTool(mcpgo.NewToolWithRawSchema("where", "Says where.", []byte(schema)),
		func(_ context.Context, request mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
			return mcpgo.NewToolResultStructuredOnly(request.Header.Values("Mcp-Param-Region")), nil
		})
	remote := httptest.NewServer(mcpserver.NewStreamableHTTPServer(upstream, mcpserver.WithStateLess(true)))
	t.Cleanup(remote.Close)
	bridgeCommand(t, s, "mount", "r", remote.URL)
	s.Admin.Call("r.where.v1", testbed.Args{"region": "north"}).OK().Expect("result", []string{"north"})
}
