package e2e

import (
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestAdminToolsExistOnlyForAdministrators(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		adminTools := func(who *testbed.Caller) int {
			return strings.Count(strings.Join(mcpToolNames(who), " "), "admin.")
		}
		isAdmin := testbed.Args{"is_admin": true}
		if person, agent := adminTools(s.Admin), adminTools(s.Agent(isAdmin)); person != 9 || agent != 9 {
			t.Errorf("administrators are shown %d and %d of the 9 tools", person, agent)
		}
		for _, who := range []*testbed.Caller{s.Person(), s.Agent()} {
			if shown := adminTools(who); shown != 0 {
				t.Errorf("%s is shown %d of the tools", who.Username, shown)
			}
			who.Call("admin_list_users", nil).Fails(testbed.UnknownTool)
		}
	})
}

func TestAnAdministratorCreatesAndListsPeople(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		name := testbed.Name("ada")
		args := testbed.Args{"username": strings.ToUpper(name), "email": "ada@example.com"}
		user := s.Admin.Call("admin_create_user", args).OK().Expect("user.username", name).Get("user").Value()
		s.Admin.Call("admin_list_users", testbed.Args{"query": name}).OK().Expect("users", []any{user})
		s.Admin.Call("admin_create_user", args).Fails("conflict", name)
		s.Admin.Call("admin_create_user", testbed.Args{"username": "two words"}).Fails("invalid_argument", "name")
	})
}

func TestAnAdministratorEndsSignInsAndDisablesPeople(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		admin, person := s.Person(testbed.Args{"is_admin": true}), s.Person()
		browser, whom := s.SignIn(person.Username, testbed.Password), testbed.Args{"username": person.Username}
		browser.Get("/me").OK()
		admin.Call("admin_end_sign_ins", whom).OK()
		browser.Get("/me").Fails("unauthenticated")
		person.Get("/me").OK()

		admin.Call("admin_set_user_enabled", whom.With("enabled", false)).OK().Expect("user.enabled", false)
		person.Get("/me").Fails("unauthenticated")
		admin.Call("admin_list_users", testbed.Args{"query": person.Username}).OK().Expect("users.0.enabled", false)
		admin.Call("admin_set_user_enabled", whom.With("enabled", true)).OK().Expect("user.enabled", true)
		s.SignIn(person.Username, testbed.Password).Get("/me").OK()
		admin.Call("admin_end_sign_ins", testbed.Args{"username": s.Agent().Username}).Fails("not_found", "no person")

		changes := testbed.Args{"principal": admin.Username, "tool": "admin_set_user_enabled"}
		s.Admin.Call("admin_audit_log", changes).OK().Expect("entries.#.outcome", []string{"ok", "ok"})
	})
}

func TestAnAdministratorSeesWhatAnAgentDid(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		agent, run := room.agent, startRun(room.agent)
		agent.Mutate("send_chat_message", room.args().With("text", "confidential").With("run_id", run)).OK()
		finishRun(agent, run, "completed").OK()
		agent.Mutate("set_chat_channel_member", room.args().With("username", "admin").With("role", "viewer")).
			Fails("forbidden")

		s.Admin.Call("admin_list_agents", testbed.Args{"query": agent.Name}).OK().
			Expect("agents.#.name", []string{agent.Name}).Expect("agents.0.owner", "admin").
			Expect("agents.0.channels.#.name", []string{room.name}).Expect("agents.0.channels.0.role", "operator")
		ofAgent := testbed.Args{"principal": agent.Username}
		s.Admin.Call("admin_list_runs", ofAgent).OK().Expect("runs.#.id", []string{run})
		s.Admin.Call("admin_list_runs", ofAgent.With("state", "running")).OK().Expect("runs", []any{})
		history := s.Admin.Call("admin_get_run", testbed.Args{"run_id": run}).OK().Expect("run.state", "completed").
			Expect("events.#.tool", []string{"runs.start.v1", "messages.publish.v1", "runs.finish.v1"})
		if strings.Contains(history.JSON, "confidential") {
			t.Errorf("the run's events hold a message's text: %s", history.JSON)
		}
		s.Admin.Call("admin_get_run", testbed.Args{"run_id": "nothing"}).Fails("not_found", "nothing")

		testbed.Eventually(t, "the refusal is in the audit log", func() bool {
			refused := s.Admin.Call("admin_audit_log", ofAgent.With("outcome", "refused")).OK()
			return refused.Get("entries.0.tool").Str == "channels.set_member.v1"
		})
		sent := history.Text("events.1.created_at")
		s.Admin.Call("admin_audit_log", testbed.Args{"run_id": run, "since": sent}).OK().
			Expect("entries.#.tool", []string{"runs.finish.v1", "messages.publish.v1"})
		s.Admin.Call("admin_audit_log", ofAgent.With("until", "2001-01-01T00:00:00+02:00")).OK().
			Expect("entries", []any{})
		s.Admin.Call("admin_audit_log", testbed.Args{"since": "yesterday"}).Fails("invalid_argument", "since")

		metrics := s.Admin.Call("admin_site_metrics", nil).OK()
		if metrics.Int("counts.people") < 2 || metrics.Int(`tools.#(tool=="messages.publish.v1").calls`) < 1 {
			t.Errorf("the metrics miss what happened: %s", metrics.JSON)
		}
	})
}
