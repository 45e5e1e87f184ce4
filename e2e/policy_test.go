package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// expectCommandSays runs a command that must succeed, and print each of the words.
func expectCommandSays(t *testing.T, s *testbed.Server, args []string, words ...string) {
	t.Helper()
	stdout, stderr, err := s.Command(args...)
	if err != nil {
		t.Fatalf("mortise %v: %v\n%s", args, err, stderr)
	}
	for _, word := range words {
		if !strings.Contains(stdout+stderr, word) {
			t.Errorf("mortise %v does not say %q:\n%s%s", args, word, stdout, stderr)
		}
	}
}

// expectChannelsAtMCP checks that an agent can list channels, by the tool and by
// the resource, or that it is shown and given neither.
func expectChannelsAtMCP(t *testing.T, agent *testbed.Caller, want bool) {
	t.Helper()
	for door, got := range map[string]bool{
		"tools/list":     slices.Contains(agent.RPC("tools/list", nil).OK().Texts("tools.#.name"), "channels.list.v1"),
		"versioned name": agent.Call("channels.list.v1", nil).Succeeded(),
		"portable name":  agent.Call("list_chat_channels", nil).Succeeded(),
		"resources/list": strings.Contains(agent.RPC("resources/list", nil).OK().JSON, `"mortise://channels"`),
		"resources/read": agent.RPC("resources/read", testbed.Args{"uri": "mortise://channels"}).Succeeded(),
	} {
		if got != want {
			t.Errorf("by %s the agent has the tool: %t, want %t", door, got, want)
		}
	}
}

func TestAllowAndDenyHoldAtEveryDoor(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent(testbed.Args{"is_admin": true})
		for _, c := range []struct {
			allow, deny []string
			refusal     string
		}{
			{},
			{deny: []string{"channels.*"}, refusal: "denies channels.*"},
			{allow: []string{"list_chat_*"}},
			{allow: []string{"messages.*"}, refusal: "allows only other tools"},
			{allow: []string{"channels.list.v1"}, deny: []string{"list_chat_channels"}, refusal: "denies"},
			{allow: []string{"*"}, deny: []string{"channels.list"}},
		} {
			allowed := c.refusal == ""
			withPolicy(s, agent, testbed.Args{"allow": c.allow, "deny": c.deny})
			expectChannelsAtMCP(t, agent, allowed)
			explained := s.Admin.Get("/agents/"+agent.Name+"/tools/list_chat_channels").OK().Expect("allowed", allowed)
			if allowed {
				agent.Get("/channels").OK()
				continue
			}
			explained.Expect("reason", agent.Get("/channels").Fails("forbidden", c.refusal).Message)
			agent.Post("/tools/channels.list.v1", nil).Fails("not_found")
			agent.Call("channels.list.v1", nil).Fails(testbed.UnknownTool)
		}
		agent.WithKey("self").Put("/agents/"+agent.Name+"/policy", testbed.Args{}).Fails("forbidden")
	})
}

func TestReadOnlyHoldsByPolicyAndByHeader(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := s.Grant(channel, s.Agent(), "operator")
		expectReadOnly := func(who *testbed.Caller) {
			who.RPC("tools/list", nil).OK().Expect("tools.#(annotations.readOnlyHint==false)#|#", 0)
			who.Call("send_chat_message", chatLine(channel, "no")).Fails(testbed.UnknownTool)
			expectChannelsAtMCP(t, who, true)
		}
		expectReadOnly(agent.With("X-MCP-Readonly", "true"))
		expectChannelsAtMCP(t, agent.With("X-MCP-Toolsets", "messages"), false)
		expectChannelsAtMCP(t, agent.With("X-MCP-Toolsets", "messages,channels"), true)

		// A header narrows, and never widens.
		withPolicy(s, agent, testbed.Args{"read_only": true})
		expectReadOnly(agent.With("X-MCP-Readonly", "false"))
		agent.WithKey("k").Post("/notifications", testbed.Args{"channel": channel}).Fails("forbidden", "read-only")
		withPolicy(s, agent, testbed.Args{"deny": []string{"channels.*"}})
		expectChannelsAtMCP(t, agent.With("X-MCP-Toolsets", "channels"), false)
		expectChatHolds(s, channel)
	})
}

func TestAnAgentsOwnLimitsReplaceTheServers(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		passes := func(agent *testbed.Caller) (count int) {
			for range 4 {
				for _, reply := range []*testbed.Reply{
					agent.Call("channels.list.v1", nil),
					agent.Get("/channels"),
					agent.RPC("resources/read", testbed.Args{"uri": "mortise://channels"}),
				} {
					if reply.Succeeded() {
						count++
					}
				}
			}
			return count
		}
		for want, policy := range map[int]testbed.Args{
			1: {"rate_limit": 1}, 2: {"tool_rate_limit": 2}, 5: {}, 12: {"tool_rate_limit": 0},
		} {
			agent := withPolicy(s, s.Agent(), policy)
			if got := passes(agent); got != want {
				t.Errorf("under %v, %d calls passed, want %d", policy, got, want)
			}
			if want == 1 {
				agent.Call("runs.list.v1", nil).Fails("rate_limited", "limit of 1 calls")
			}
		}
	}, "MORTISE_PLUGINS=channels", "MORTISE_TOOL_RATE_LIMIT=5")
}

func TestAnUnguardedExternalToolIsClosedUntilItIsOpened(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent := newBank(t), s.Agent()
		peek := testbed.Args{"url": bank.url}
		s.Person().Call("teller.peek.v1", peek).Fails(testbed.UnknownTool)
		for _, policy := range []testbed.Args{
			{},
			{"allow": []string{"*", "**", "*.v1"}},
			{"open": []string{"teller.send.v1"}},
			{"open": []string{"teller.*"}, "deny": []string{"teller_peek_v1"}},
		} {
			withPolicy(s, agent, policy).Call("teller.peek.v1", peek).Fails(testbed.UnknownTool)
			agent.Post("/tools/teller.peek.v1", peek).Fails("not_found")
		}
		bank.expectVisits(0)

		withPolicy(s, agent, testbed.Args{"allow": []string{"teller.*"}}).Call("teller.peek.v1", peek).OK()
		withPolicy(s, agent, testbed.Args{"open": []string{"teller.*"}}).Post("/tools/teller.peek.v1", peek).OK()
		agent.Get("/channels").OK()
		s.Agent(testbed.Args{"is_admin": true}).Call("teller.peek.v1", peek).OK()
	})
}

func TestAPolicyTakesEffectOnCallsInFlight(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		for tool, outcomes := range map[string][2]string{
			"teller.dawdle.v1": {string(testbed.UnknownTool), "approval_pending"},
			// Its effect outside cannot be taken back, and it was admitted without approval.
			"teller.file.v1": {"outcome_unknown", ""},
		} {
			for i, list := range []string{"deny", "approve"} {
				bank, agent := newSlowBank(t), s.Grant(channel, s.Agent(), "operator")
				running := bank.during(agent, tool, bank.args().With("channel", channel))
				withPolicy(s, agent, testbed.Args{list: []string{tool}})
				bank.release()
				if reply := <-running; reply.Err != nil || string(reply.Code) != outcomes[i] {
					t.Errorf("under %s, want the code %q; %v", list, outcomes[i], reply)
				}
			}
		}
		s.Admin.Call("teller.list.v1", testbed.Args{"channel": channel}).OK().Expect("items.#", 1)

		agent, waiting := s.Grant(channel, s.Agent(), "viewer"), make(chan *testbed.Reply)
		go func() {
			waiting <- agent.Call("messages.list.v1", testbed.Args{"channel": channel, "wait_seconds": 50})
		}()
		testbed.Eventually(t, "a call waits", func() bool {
			return scrapeMetrics(t, s.Admin)["mortise_waiting_calls"] > 0
		})
		withPolicy(s, agent, testbed.Args{"deny": []string{"messages.*"}})
		(<-waiting).Fails(testbed.UnknownTool)
	})
}

func TestPolicyAndExplainOnTheCommandLine(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		agent, channel := s.Agent(), s.Channel()
		policy := func(flags string) []string { return strings.Fields("agent policy " + agent.Name + " " + flags) }
		explain := func(tool string) []string { return []string{"agent", "explain", agent.Name, tool} }
		stored := func() *testbed.Reply { return s.Admin.Get("/agents/" + agent.Name + "/policy").OK() }

		expectCommandSays(t, s, policy(""), "every tool that is not closed")
		expectCommandSays(t, s, explain("teller.send.v1"), "may not call", "closed")
		expectCommandSays(t, s, explain("send_chat_message"), "may not call", "in none")
		expectCommandSays(t, s, explain("search_chat_messages"), "may call")
		s.Grant(channel, agent, "operator")
		expectCommandSays(t, s,
			policy("--allow messages.*,mesages.* --approve send_* --approve search_* --rate-limit 9"),
			"Warning: mesages.* matches no tool", "Warning: search_* matches no tool", "9 a minute")
		expectCommandSays(t, s, explain("send_chat_message"), "may call", "Where: "+channel, "approval")

		expectCommandSays(t, s, policy("--remove-allow mesages.* --read-only --rate-limit default --tool-rate-limit 0"))
		stored().Expect("policy", testbed.Args{
			"allow": []string{"messages.*"}, "approve": []string{"send_*", "search_*"},
			"read_only": true, "tool_rate_limit": 0,
		})
		for flags, complaint := range map[string]string{
			"--deny Messages!":               "not a tool's name",
			"--approve messages.get.v1":      "changes nothing",
			"--remove-deny messages.*":       "does not hold",
			"--no-read-only --rate-limit=-1": "takes a number",
		} {
			if _, stderr, err := s.Command(policy(flags)...); err == nil || !strings.Contains(stderr, complaint) {
				t.Errorf("%s: want a failure that says %q; got %v and %q", flags, complaint, err, stderr)
			}
		}
		expectCommandSays(t, s, policy("--no-read-only"), "Read-only:        no")
		expectCommandSays(t, s, policy("--clear"), "allow list is now empty")
		stored().Expect("policy", testbed.Args{})
	})
}
