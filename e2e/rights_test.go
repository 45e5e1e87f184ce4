package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

func TestAReplayHidesWhatWasReadOutsideTheCallsScope(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		reader := org.agent("member")
		args := testbed.Args{"id": org.add(titled("secret"))[0], "idempotency_key": "quote"}
		for range 2 {
			reader.Call("probe.quote.v1", args).OK().Expect("item.title", "secret")
		}
		revokeRole(org.owner, org.id, reader).OK()
		reader.Call("probe.quote.v1", args).OK().Expect("item", nil).Expect("already_done", true)
	})
}

func TestAnAdministratorAgentCannotGrantItselfWhatItNeedsToPost(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent(testbed.Args{"is_admin": true})
		member := testbed.Args{"channel": s.Channel(), "username": agent.Username, "role": "operator"}
		agent.Mutate("channels.set_member.v1", member).Fails(fault.Forbidden, "its own grant")
		agent.Mutate("channels.set_member.v1", member.With("username", s.Agent().Username)).OK()
	})
}

func TestARevokedAgentsSubjectCanBeRegisteredAgain(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		subject := testbed.Args{"oauth_subject": testbed.Name("subject")}
		first := s.Agent(subject)
		s.Admin.Post("/agents", subject.With("name", testbed.Name("second"))).Fails(fault.Conflict, "oauth_subject")
		s.Admin.Post("/agents/"+first.Name+"/revoke", nil).OK()
		s.Admin.Post("/agents", subject.With("name", testbed.Name("third"))).OK()
	})
}

func TestPeopleAreFoundByNameInAnyCase(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		name := testbed.Name("Émile Zola")
		person := s.Person(testbed.Args{"display_name": name})
		for _, query := range []string{strings.ToLower(name), strings.ToUpper(name)} {
			s.Admin.Call("admin_list_users", testbed.Args{"query": query}).OK().
				Expect("users.#.username", []string{person.Username})
		}
	})
}

func TestANewDatabaseKeepsTheTokenOfTheOldOne(t *testing.T) {
	t.Parallel()
	url := testdb.Postgres.Create(t)
	first := testbed.Start(t, testbed.Options{})
	first.Stop()
	options := first.Options()
	token, _ := os.ReadFile(filepath.Join(options.DataDir, "admin.token"))
	options.DatabaseURL = url
	second := testbed.Start(t, options)
	fresh, _ := os.ReadFile(filepath.Join(options.DataDir, "admin.token"))
	second.As(strings.TrimSpace(string(fresh))).Get("/me").OK()

	kept, _ := filepath.Glob(filepath.Join(options.DataDir, "admin.token.before-*"))
	if len(kept) != 1 {
		t.Fatalf("the earlier tokens are %v", kept)
	}
	if content, _ := os.ReadFile(kept[0]); len(token) == 0 || string(content) != string(token) {
		t.Error("the earlier token has changed")
	}
}

func TestAWebhookRefusesTheGatewaysHeader(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		created := s.Admin.Post("/channels", testbed.Args{"name": testbed.Name("alerts")}).OK()
		hook := "/hooks/" + created.Text("publishing_token")
		s.Nobody().With("X-Switchboard-OAuth-Subject", "x").Do("POST", hook, "disk full").HasStatus(401)
		s.Nobody().Do("POST", hook, "disk full").HasStatus(200)
	})
}

func TestAnUncleanPathIsRefusedAndNotRedirected(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		paths := []string{"//sign-in", "/api/v1/channels//messages", "/api/v1/x/../me", "/api/v1", "/hooks"}
		for _, path := range paths {
			s.Admin.Do("GET", path, nil).Fails(fault.NotFound)
		}
	})
}
