package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestRESTTakesArgumentsFromPathQueryAndBody(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		created := s.Admin.Post("/channels", testbed.Args{"name": testbed.Name("café")}).OK().HasStatus(201)
		name := created.Text("channel.name")
		for _, channel := range []string{name, "%23" + name, created.Text("channel.id")} {
			s.Admin.Post("/channels/"+channel+"/messages", testbed.Args{"text": "to " + channel}).OK()
		}

		messages := "/channels/" + name + "/messages"
		page := s.Admin.Get(messages+"?limit=2").OK().Expect("messages.#", 2).Expect("has_more", true)
		s.Admin.Get(messages+"/?before="+page.Text("next_cursor")).OK().
			Expect("messages.#.text", []string{"to " + name})
		s.Admin.Get(messages+"?limit=&before=").OK().Expect("messages.#", 3)
		s.Admin.Get("/channels/%2523" + name + "/messages").Fails("not_found")
		s.Admin.Get(messages+"?limt=2").Fails("invalid_argument", "limt", "limit")

		head := s.Admin.REST(http.MethodHead, messages, nil).OK()
		if head.Header.Get("Cache-Control") != "no-store" || head.Header.Get("Content-Type") != "application/json" {
			t.Errorf("the headers are %v", head.Header)
		}
	})
}

func TestRESTRefusesTwoValuesForOneArgument(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel, other := s.Channel(), s.Channel()
		messages, body := "/channels/"+channel+"/messages", testbed.Args{"text": "hello"}

		s.Admin.Post(messages, body.With("channel", other)).Fails("invalid_argument", "channel", "body", "path")
		s.Admin.Post(messages+"?channel="+other, body).Fails("invalid_argument", "channel", "path", "query")
		s.Admin.Post(messages+"?text=bye", body).Fails("invalid_argument", "text", "body", "query")
		s.Admin.WithKey("a").Post(messages, body.With("idempotency_key", "b")).
			Fails("invalid_argument", "idempotency_key", "Idempotency-Key")

		s.Admin.Post(messages, body.With("channel", channel)).OK()
		s.Admin.Get(messages).OK().Expect("messages.#", 1)
		s.Admin.Get("/channels/"+other+"/messages").OK().Expect("messages.#", 0)
	})
}

func TestRESTSharesIdempotencyKeysWithMCP(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := s.Grant(channel, s.Agent(), "operator")
		messages, keyed := "/channels/"+channel+"/messages", agent.WithKey("once")
		agent.Post(messages, `{"text":"5"}`).Fails("invalid_argument", "idempotency_key")

		first := keyed.Post(messages, `{"text":"5"}`).OK()
		again := keyed.Post(messages, ` { "parent_id": null, "text": 5 } `).OK().HasStatus(first.Status)
		if first.Header.Get("Mortise-Replayed") != "" || again.Header.Get("Mortise-Replayed") != "true" {
			t.Errorf("only the second is a replay: %v, then %v", first.Header, again.Header)
		}
		id, arguments := first.Text("message.id"), testbed.Args{"channel": channel, "text": "5"}
		again.Expect("message.id", id)
		keyed.Post("/tools/send_chat_message", arguments).OK().HasStatus(200).Expect("message.id", id)
		agent.Call("messages.publish.v1", arguments.With("idempotency_key", "once")).OK().Expect("message.id", id)

		keyed.Post(messages, `{"text":"6"}`).Fails("conflict").HasStatus(409)
		agent.WithKey(strings.Repeat("k", 129)).Post(messages, `{"text":"6"}`).Fails("invalid_argument", "128")
		keyed.Get(messages).OK().Expect("messages.#", 1)
	})
}

func TestRESTReadsJSONWhateverTheContentType(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		messages := "/channels/" + s.Channel() + "/messages"
		for _, contentType := range []string{"", "application/x-www-form-urlencoded", "text/plain"} {
			s.Admin.With("Content-Type", contentType).Post(messages, "\uFEFF"+`{"text":"a&b=100%+c"}`+"\r\n").
				OK().Expect("message.text", "a&b=100%+c")
		}
	})
}

func TestRESTTakesACardAsTheWholeBody(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel, publisher := s.ChannelWithPublisher()
		card := testbed.Args{"version": 1, "title": "Disk full", "severity": "Critical"}
		id := publisher.Post("/notifications", card).OK().Text("notification.id")
		s.Admin.Call("get_notification", testbed.Args{"id": id}).OK().
			Expect("notification.channel", channel).Expect("notification.severity", "critical")
		s.Admin.Post("/notifications?channel="+channel, card).OK().Expect("notification.title", "Disk full")
		publisher.Post("/notifications", card.With("titel", "x")).Fails("invalid_argument", "titel", "title")
	})
}

func TestRESTAnswersWrongRoutesInJSON(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		s.Admin.Get("/nowhere").Fails("not_found", "/api/v1/nowhere").HasStatus(404)
		s.Admin.Get("/").Fails("not_found")
		s.Admin.Post("/tools/nothing.v1", nil).Fails("not_found", "nothing.v1").HasStatus(404)
		s.Admin.Post("/tools/%00%ff", nil).Fails("not_found")

		wrong := s.Admin.Delete("/channels").Fails("method_not_allowed", "GET, POST").HasStatus(405)
		if allow := wrong.Header.Get("Allow"); allow != "GET, POST" {
			t.Errorf("Allow is %q", allow)
		}
	})
}

func TestRESTListsTheSameToolsAsMCP(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		for _, caller := range []*testbed.Caller{s.Admin, agent} {
			overMCP := caller.RPC("tools/list", nil).OK()
			caller.Get("/tools").OK().
				Expect("tools.#.name", overMCP.Texts("tools.#.name")).
				Expect(`tools.#(name=="messages.publish.v1").portable_name`, "send_chat_message").
				Expect(`tools.#(name=="messages.publish.v1").mutates`, true)
		}
		required := agent.Get("/tools").Texts(`tools.#(name=="runs.start.v1").input_schema.required`)
		if !slices.Contains(required, "idempotency_key") {
			t.Errorf("an agent is told that runs.start.v1 requires %v", required)
		}
		agent.Post("/tools/admin_list_users", nil).Fails("not_found")
		s.Nobody().Get("/tools").Fails("unauthenticated")
	})
}

func TestOpenAPIDescribesWhatTheCallerMayCall(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const publish = `paths./channels/\{channel\}/messages.post.`
		forAdmin := s.Admin.Get("/openapi.json").OK().
			Expect("openapi", "3.1.0").
			Expect("servers.0.url", s.URL()+"/api/v1").
			Expect("paths./agents.post.responses.@keys", []string{"201", "default"}).
			Expect(publish+"parameters.#.name", []string{"channel", "Idempotency-Key"}).
			Expect(publish+"parameters.1.required", nil).
			Expect(publish+"requestBody.content.application/json.schema.required", []string{"text"})
		forAgent := s.Agent().Get("/openapi.json").OK().Expect(publish+"parameters.1.required", true)
		for _, secret := range []string{`"/agents"`, `"/users"`, `"/tools/admin.`} {
			if !strings.Contains(forAdmin.Body, secret) || strings.Contains(forAgent.Body, secret) {
				t.Errorf("only the administrator's document should have %s", secret)
			}
		}
		s.Nobody().Get("/openapi.json").Fails("unauthenticated")
	})
}

func TestRESTRoutesFollowPlugins(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		s.Admin.Get("/notifications").OK()
		s.Admin.Post("/plugins/notifications/disable", nil).OK()
		s.Admin.Get("/notifications").Fails("not_found", "no route")
		s.Admin.Get("/openapi.json").OK().Expect("paths./notifications", nil)
		s.Admin.Post("/plugins/notifications/enable", nil).OK()
		testbed.Eventually(t, "the route is back", func() bool { return s.Admin.Get("/notifications").Succeeded() })
	})
}
