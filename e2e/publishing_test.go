package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestPublishingTokensAreAddedListedAndRevoked(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel, first := s.ChannelWithPublisher()
		path, text := "/channels/"+channel+"/tokens", testbed.Args{"text": "hello"}
		adding, named := s.Admin.WithKey(testbed.Name("key")), testbed.Args{"name": "grafana"}
		added := adding.Post(path, named).HasStatus(http.StatusCreated)
		id, second := added.Text("token.id"), s.As(added.Text("publishing_token"))
		adding.Post(path, named).OK().Expect("token.id", id).Expect("publishing_token", nil)
		s.Admin.Post(path, testbed.Args{"name": " "}).Fails("invalid_argument", "name")
		listed := s.Admin.Get(path).OK().Expect("tokens.#", 2).Expect(`tokens.#(name=="grafana").id`, id)
		if strings.Contains(listed.Body, "mtc_") {
			t.Errorf("the list holds a secret; %v", listed)
		}

		s.Admin.Delete("/channels/" + s.Channel() + "/tokens/" + id).Fails("not_found")
		second.Post("/notifications", text).OK()
		s.Admin.Delete(path + "/" + id).OK()
		second.Post("/notifications", text).Fails("unauthenticated")
		first.Post("/notifications", text).OK()
		s.Admin.Get(path).OK().Expect("tokens.#.name", []string{"default"})
	})
}

func TestAPublishingTokenLearnsOnlyAnIDAndAState(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel, publisher := s.ChannelWithPublisher()
		card := testbed.Args{"channel": channel, "key": "disk", "title": "For members only"}
		id := s.Admin.Post("/notifications", card).OK().Text("notification.id")
		for range 2 {
			publisher.WithKey("update").Post("/notifications", testbed.Args{"key": "disk", "state": "firing"}).OK().
				Expect("@this", testbed.Args{"notification": testbed.Args{"id": id, "state": "firing"}})
		}
	})
}

func TestABlankSearchListsAndASeverityNarrows(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		room.say(room.person, "hello").OK()
		for _, blank := range []string{"", " \t"} {
			room.agent.Call("search_chat_messages", testbed.Args{"query": blank}).OK().Expect("messages.#", 1)
		}

		disk := testbed.Args{"title": "Disk", "key": "disk"}
		room.notify(disk.With("severity", "critical"), "").OK()
		room.notify(testbed.Args{"title": "Load", "severity": "critical"}, "").OK()
		room.notify(disk.With("severity", "info"), "").OK().Expect("notification.severity", "info")
		for query, want := range map[string][]string{
			"query=+":                      {"Load", "Disk"},
			"severity=info":                {"Disk"},
			"severity=critical":            {"Load"},
			"severity=critical&query=load": {"Load"},
			"severity=critical&query=disk": {},
		} {
			room.agent.Get("/notifications?"+query).OK().Expect("notifications.#.title", want)
		}
	})
}
