package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestAPersonListsAndEndsOnlyTheirOwnTokens(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		person, stranger := s.Person(), s.Person()
		made := person.Post("/tokens", testbed.Args{"name": "laptop"}).OK().HasStatus(201).Expect("scopes.#", 3)
		secret, path := made.Text("token"), "/tokens/"+made.Text("id")
		laptop := s.As(secret)
		laptop.Get("/me").OK().Expect("user.username", person.Username)

		listed := person.Get("/tokens").OK().Expect("tokens.#", 2).
			Expect(`tokens.#(name=="laptop").id`, made.Text("id"))
		if !strings.HasPrefix(secret, "mtp_") || strings.Contains(listed.Body+s.Log(), secret) {
			t.Errorf("%s has the wrong prefix, or was shown again", secret)
		}
		stranger.Get("/tokens").OK().Expect("tokens.#", 1)
		stranger.Delete(path).Fails("not_found")
		laptop.Get("/me").OK()

		person.Delete(path).OK()
		laptop.Get("/me").Fails("unauthenticated")
		person.Get("/tokens").OK().Expect("tokens.#", 1)
	})
}

func TestScopesSayWhereATokenWorks(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		person := s.Grant(channel, s.Person(), "member")
		messages, message := "/channels/"+channel+"/messages", testbed.Args{"channel": channel, "text": "hello"}
		mcp := person.NewToken("mortise:mcp")
		reader, writer := person.NewToken("repo:read"), person.NewToken("repo:write")

		mcp.Call("send_chat_message", message).OK()
		mcp.Get(messages).Fails("forbidden", "repo:read")
		mcp.Post("/tools/send_chat_message", message).Fails("forbidden")

		reader.Get(messages).OK()
		reader.Post("/tools/list_chat_channels", nil).OK()
		reader.Call("list_chat_channels", nil).Fails("forbidden", "mortise:mcp")
		reader.Post("/tools/send_chat_message", message).Fails("forbidden", "repo:write")
		refused := reader.Post(messages, message).Fails("forbidden", "repo:write").HasStatus(403)
		if challenge := refused.Header.Get("WWW-Authenticate"); !strings.Contains(challenge, `scope="repo:write"`) {
			t.Errorf("the challenge is %q", challenge)
		}

		writer.Post(messages, message).OK()
		writer.Call("send_chat_message", message).Fails("forbidden", "mortise:mcp")
		writer.Get(messages).OK().Expect("messages.#", 2)
	})
}

func TestANewTokenNeverExceedsItsMaker(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		person, body := s.Person(), testbed.Args{"name": "child"}
		writer := person.NewToken("repo:write")

		writer.Post("/tokens", body.With("scopes", []string{"mortise:mcp"})).Fails("forbidden", "mortise:mcp")
		child := s.As(writer.Post("/tokens", body).OK().Text("token"))
		child.Call("list_chat_channels", nil).Fails("forbidden")
		writer.NewToken("repo:read").Post("/tokens", body).Fails("forbidden")
		person.Post("/tokens", body.With("scopes", []string{"everything"})).Fails("invalid_argument", "repo:read")
	})
}

func TestCredentialClassesNeverCross(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		person, agent := s.Person(), s.Agent()
		browser := s.SignIn(person.Username, testbed.Password)
		channel, publisher := s.ChannelWithPublisher()
		linkURL := s.Admin.Post("/users/"+person.Username+"/password-link", nil).OK().Text("link")
		_, link, _ := strings.Cut(linkURL, "token=")
		cookie := browser.Cookies[0]

		browser.Call("list_chat_channels", nil).Fails("unauthenticated")
		publisher.Call("list_chat_channels", nil).Fails("unauthenticated")
		relabelled := "mtp_" + strings.TrimPrefix(agent.Token, "mta_")
		for _, secret := range []string{cookie.Value, link, relabelled} {
			s.As(secret).Get("/channels").Fails("unauthenticated")
			s.As(secret).Call("list_chat_channels", nil).Fails("unauthenticated")
		}
		for _, secret := range []string{person.Token, agent.Token, publisher.Token, link} {
			impostor := s.Nobody()
			impostor.Cookies = []*http.Cookie{{Name: cookie.Name, Value: secret}}
			impostor.Get("/channels").Fails("unauthenticated")
		}
		browser.With("Authorization", "Bearer mtp_wrong").Get("/me").Fails("unauthenticated")

		message := testbed.Args{"text": "hello"}
		publisher.Post("/notifications", message).OK()
		for _, reply := range []*testbed.Reply{
			publisher.Get("/channels"),
			publisher.Get("/notifications"),
			publisher.Post("/channels/"+channel+"/messages", message),
			publisher.Post("/tokens", testbed.Args{"name": "more"}),
		} {
			reply.Fails("forbidden")
		}
	})
}

func TestNoAgentManagesIdentitiesEvenAsAdministrator(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		person, victim := s.Person(), s.Agent()
		agent := s.Agent(testbed.Args{"is_admin": true}).WithKey("key")
		for _, caller := range []*testbed.Caller{agent, person} {
			for _, reply := range []*testbed.Reply{
				caller.Post("/agents", testbed.Args{"name": testbed.Name("bot")}),
				caller.Post("/agents/"+victim.Name+"/rotate", nil),
				caller.Post("/agents/"+victim.Name+"/revoke", nil),
				caller.Post("/users", testbed.Args{"username": testbed.Name("person"), "is_admin": true}),
				caller.Patch("/users/"+person.Username, testbed.Args{"is_admin": true}),
				caller.Post("/users/"+person.Username+"/password-link", nil),
				caller.Post("/plugins/admin/enable", nil),
			} {
				reply.Fails("forbidden")
			}
		}
		agent.Post("/tokens", testbed.Args{"name": "mine"}).Fails("forbidden")
		agent.Put("/me/password", testbed.Args{"password": testbed.Password}).Fails("forbidden")
		victim.Get("/channels").OK()
		person.Get("/me").OK().Expect("user.is_admin", false)
	})
}
