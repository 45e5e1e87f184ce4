package e2e

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// agentEntry walks the directory, which other tests add to, and returns a reply
// whose paths start at one agent.
func agentEntry(t *testing.T, s *testbed.Server, name string) *testbed.Reply {
	t.Helper()
	for cursor := ""; ; {
		page := s.Admin.Get("/agents?after=" + cursor).OK()
		if entry := page.Get(`agents.#(name=="` + name + `")`); entry.Exists() {
			page.JSON = entry.Raw
			return page
		}
		if !page.Get("has_more").Bool() {
			t.Fatalf("the directory lacks %s", name)
		}
		cursor = page.Text("next_cursor")
	}
}

func TestARegisteredAgentIsListedWithoutItsToken(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		name, owner, channel := testbed.Name("triage"), s.Person(), s.Channel()
		body, keyed := testbed.Args{"name": name, "owner": owner.Username}, s.Admin.WithKey(name)
		token := keyed.Post("/agents", body).OK().HasStatus(201).
			Expect("agent.username", "agent-"+name).Text("access_token")
		keyed.Post("/agents", body).OK().Expect("agent.name", name).Expect("access_token", nil)
		agentEntry(t, s, name).Expect("last_used_at", nil).Expect("channels.#", 0)

		s.Admin.Put("/channels/"+channel+"/members/agent-"+name, testbed.Args{"role": "viewer"}).OK()
		s.As(token).Get("/channels").OK().Expect("channels.#.name", []string{channel})

		entry := agentEntry(t, s, name).
			Expect("owner", owner.Username).Expect("enabled", true).Expect("is_admin", false).
			Expect("channels.#.name", []string{channel}).Expect("channels.0.role", "viewer")
		if entry.Get("last_used_at").String() == "" {
			t.Errorf("the use is not shown: %s", entry.JSON)
		}
		if !strings.HasPrefix(token, "mta_") || strings.Contains(entry.Body+s.Log(), token) {
			t.Errorf("%s has the wrong prefix, or was shown again", token)
		}
	})
}

func TestRegisteringAnAgentNeedsAFreeNameAndAPersonAsOwner(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		existing, fresh := s.Agent(), testbed.Args{"name": testbed.Name("bot")}
		s.Admin.Post("/agents", testbed.Args{"name": strings.ToUpper(existing.Name)}).Fails("conflict", existing.Name)
		s.Admin.Post("/agents", testbed.Args{"name": "two words"}).Fails("invalid_argument", "name")
		s.Admin.Post("/agents", nil).Fails("invalid_argument", "name")
		s.Admin.Post("/agents", fresh.With("owner", "nobody")).Fails("not_found", "nobody")
		s.Admin.Post("/agents", fresh.With("owner", existing.Username)).Fails("not_found", existing.Username)
		s.Admin.Post("/users", testbed.Args{"username": "agent-smith"}).Fails("invalid_argument", "agent-")

		agentEntry(t, s, s.Agent(fresh).Name).Expect("owner", "admin")
	})
}

func TestRotatingEndsTheOldTokenAndKeepsTheRest(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel := s.Channel()
		old := s.Grant(channel, s.Agent(), "operator")
		start := testbed.Args{"purpose": "outlive a token", "idempotency_key": "start"}
		run := old.Call("start_run", start).OK().Text("run_id")

		rotated := s.As(s.Admin.Post("/agents/"+old.Name+"/rotate", nil).OK().Text("access_token"))

		old.Get("/channels").Fails("unauthenticated")
		old.Call("list_runs", nil).Fails("unauthenticated")
		rotated.Call("start_run", start).OK().Expect("run_id", run)
		rotated.Mutate("send_chat_message", testbed.Args{"channel": channel, "text": "back", "run_id": run}).OK()
	})
}

func TestRevokingCancelsOpenRunsAndTouchesNobodyElse(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		owner := s.Person()
		browser, owned := s.SignIn(owner.Username, testbed.Password), testbed.Args{"owner": owner.Username}
		agent, bystander := s.Agent(owned), s.Agent(owned)
		start := func(who *testbed.Caller) string {
			return who.Mutate("start_run", testbed.Args{"purpose": "work"}).OK().Text("run_id")
		}
		finished, open, others := start(agent), start(agent), start(bystander)
		start(agent)
		agent.Mutate("finish_run", testbed.Args{"run_id": finished, "state": "completed"}).OK()

		s.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK().Expect("agent.enabled", false)

		agent.Get("/channels").Fails("unauthenticated").HasStatus(401)
		agent.Call("get_run", testbed.Args{"run_id": open}).Fails("unauthenticated")
		agentEntry(t, s, agent.Name).Expect("enabled", false)
		s.Admin.Get("/agents/"+agent.Name+"/runs").OK().
			Expect("runs.#.state", []string{"cancelled", "cancelled", "completed"})
		s.Admin.Get("/agents/runs/"+open+"/events").OK().Expect("run.state", "cancelled")

		bystander.Mutate("record_run", testbed.Args{"run_id": others, "summary": "still here"}).OK()
		owner.Get("/me").OK()
		browser.Get("/me").OK()
		s.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
		s.Admin.Post("/agents/"+owner.Username+"/revoke", nil).Fails("not_found")
	})
}

func TestNothingCommitsOnceRevokingHasAnswered(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := s.Grant(channel, s.Agent(), "operator")
		newest := func() string {
			return s.Admin.Get("/channels/" + channel + "/messages?limit=1").OK().Get("messages.0.id").String()
		}
		var writers sync.WaitGroup
		defer writers.Wait()
		writing, stop := context.WithCancel(t.Context())
		defer stop()
		for range 4 {
			writers.Go(func() {
				busy := agent.WithContext(writing)
				for busy.Mutate("send_chat_message", testbed.Args{"channel": channel, "text": "busy"}).Succeeded() {
					continue
				}
			})
			writers.Go(func() {
				busy := agent.WithContext(writing)
				for busy.Mutate("start_run", testbed.Args{"purpose": "busy"}).Succeeded() {
					continue
				}
			})
		}
		testbed.Eventually(t, "the agent writes", func() bool { return newest() != "" })

		s.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
		last := newest()
		writers.Wait()

		if after := newest(); after != last {
			t.Errorf("the message %s was committed after the revocation", after)
		}
		s.Admin.Get("/agents/"+agent.Name+"/runs").OK().Expect(`runs.#(state=="running")`, nil)
	})
}

func TestDisablingAPersonSuspendsTheirAgents(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		owner, bystander := s.Person(), s.Agent()
		browser := s.SignIn(owner.Username, testbed.Password)
		agent, revoked := s.Agent(testbed.Args{"owner": owner.Username}), s.Agent(testbed.Args{"owner": owner.Username})
		s.Admin.Post("/agents/"+revoked.Name+"/revoke", nil).OK()
		agent.Get("/channels").OK()

		s.Admin.Patch("/users/"+owner.Username, testbed.Args{"enabled": false}).OK().Expect("user.enabled", false)

		agent.Get("/channels").Fails("unauthenticated", "owner")
		agent.Call("list_runs", nil).Fails("unauthenticated", "owner")
		owner.Get("/me").Fails("unauthenticated")
		browser.Get("/me").Fails("unauthenticated")
		s.Nobody().Post("/session", testbed.Args{"username": owner.Username, "password": testbed.Password}).
			Fails("unauthenticated")
		bystander.Get("/channels").OK()

		s.Admin.Patch("/users/"+owner.Username, testbed.Args{"enabled": true}).OK()

		agent.Get("/channels").OK()
		s.SignIn(owner.Username, testbed.Password).Get("/me").OK()
		for _, ended := range []*testbed.Caller{owner, browser, revoked} {
			ended.Get("/channels").Fails("unauthenticated")
		}
	})
}
