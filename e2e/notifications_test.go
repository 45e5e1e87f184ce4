package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func (r chatRoom) notify(card testbed.Args, state string) *testbed.Reply {
	return r.agent.Mutate("notifications.publish.v1", r.args().With("card", card).With("state", state))
}

func (r chatRoom) moveTo(id, state string) *testbed.Reply {
	return r.agent.Mutate("notifications.set_state.v1", testbed.Args{"id": id, "state": state})
}

func TestANotificationIsAttributedToItsAgentAndRun(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		const text = "Disk full\nOn db-3"
		room := newChatRoom(s)
		run := startRun(room.agent)
		args := room.args().With("text", text)
		published := room.agent.Mutate("publish_notification", args.With("run_id", run)).OK().
			Expect("notification.title", "Disk full").Expect("notification.summary", text).
			Expect("notification.state", "received").Expect("notification.severity", "info").
			Expect("notification.agent", room.agent.Name).Expect("notification.run_id", run).
			Expect("notification.actions", []any{})
		id, notification := published.Text("notification.id"), published.Get("notification").Value()

		room.person.Get("/notifications?channel="+room.name).OK().Expect("notifications", []any{notification})
		readPluginResource(room.person, "mortise://notifications/"+id).Expect("notification", notification)
		readPluginResource(room.person, "mortise://notifications/"+id+"/activity").
			Expect("activity.#.actor", []string{room.agent.Username}).Expect("activity.0.run_id", run)
		s.Agent().Call("get_notification", testbed.Args{"id": id}).Fails("not_found")
		room.person.Call("publish_notification", args).Fails("forbidden", "operator")
		room.person.Call("set_notification_state", testbed.Args{"id": id, "state": "resolved"}).Fails("forbidden")
	})
}

func TestANotificationOnlyMovesForward(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		id := room.notify(testbed.Args{"title": "Down"}, "firing").OK().Text("notification.id")
		room.moveTo(id, "firing").OK().Expect("changed", false)
		room.moveTo(id, "received").Fails("conflict")
		room.moveTo(id, "acknowledged").OK().Expect("changed", true).Expect("notification.state", "acknowledged")
		room.moveTo(id, "firing").Fails("conflict", "acknowledged")
		resolved := room.moveTo(id, "resolved").OK().Expect("changed", true).Get("notification").Value()
		room.moveTo(id, "resolved").OK().Expect("changed", false).Expect("notification", resolved)
		room.moveTo(id, "acknowledged").Fails("conflict", "resolved")

		latest := room.person.Call("get_notification", testbed.Args{"id": id, "limit": 2}).OK().
			Expect("activity.#.state", []string{"acknowledged", "resolved"}).Expect("has_more", true)
		room.person.Call("get_notification", testbed.Args{"id": id, "before": latest.Text("next_cursor")}).OK().
			Expect("activity.#.state", []string{"firing"})

		skipping := room.notify(testbed.Args{"title": "Slow"}, "").OK().Text("notification.id")
		room.moveTo(skipping, "resolved").OK().Expect("changed", true)
	})
}

func TestCardsWithOneKeyUpdateTheOpenNotification(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, other := newChatRoom(s), newChatRoom(s)
		keyed := testbed.Args{"key": strings.Repeat("é", 1000)}
		card := keyed.With("title", "Disk 91%").With("severity", "warning")
		id := room.notify(card, "").OK().Text("notification.id")
		room.notify(card, "firing").OK().Expect("notification.id", id).Expect("notification.state", "firing")
		room.moveTo(id, "acknowledged").OK()
		room.notify(keyed.With("title", "Disk 97%"), "firing").OK().Expect("notification.id", id).
			Expect("notification.state", "acknowledged").Expect("notification.severity", "warning")
		other.notify(card, "").OK().Expect("notification.state", "received")
		room.notify(keyed, "resolved").OK().Expect("notification.id", id).Expect("notification.title", "Disk 97%")
		room.person.Call("get_notification", testbed.Args{"id": id}).OK().
			Expect("activity.#.state", []string{"received", "firing", "acknowledged", "acknowledged", "resolved"})

		for _, reply := range allAtOnce(8, func(int) *testbed.Reply { return room.notify(card, "firing") }) {
			reply.OK()
		}
		room.person.Call("search_notifications", room.args()).OK().
			Expect("notifications.#.state", []string{"firing", "resolved"})
	})
}

func TestNotificationsAreFoundByWordsStateAndSeverity(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		host := []testbed.Args{{"label": "host", "value": "db-3.internal"}}
		room.notify(testbed.Args{"title": "Disk", "severity": "critical", "fields": host}, "firing").OK()
		room.notify(testbed.Args{"title": "Load", "severity": "warning", "source": "grafana"}, "firing").OK()
		room.notify(testbed.Args{"title": "Backup", "summary": "Disk is fine"}, "resolved").OK()
		for query, want := range map[string][]string{
			"":                              {"Backup", "Load", "Disk"},
			"query=disk":                    {"Backup", "Disk"},
			"query=db-3.internal":           {"Disk"},
			"query=Grafana":                 {"Load"},
			"state=firing":                  {"Load", "Disk"},
			"state=firing&query=disk":       {"Disk"},
			"state=firing&severity=warning": {"Load"},
			"query=%22":                     {},
		} {
			room.agent.Get("/notifications?"+query).OK().Expect("notifications.#.title", want)
		}
		room.agent.Get("/notifications?state=open").Fails("invalid_argument", "state", "firing")
	})
}

func TestAPublishingTokenPostsCardsToItsOwnChannel(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel, publisher := s.ChannelWithPublisher()
		const card = `{"version":1,"title":"Deployed\u001b[0m","severity":"success",
			"metrics":[{"label":"rows","value":9007199254740993}],
			"actions":[{"label":"Open","type":"link","url":"https://example.com/a"}]}`
		id := publisher.Post("/notifications", card).HasStatus(http.StatusCreated).Text("notification.id")
		s.Admin.Call("get_notification", testbed.Args{"id": id}).OK().
			Expect("notification.channel", channel).Expect("notification.agent", "").
			Expect("notification.title", "Deployed␛[0m").Expect("notification.metrics.0.value", "9007199254740993").
			Expect("notification.actions.0.url", "https://example.com/a")
		publisher.Post("/notifications", testbed.Args{"channel": s.Channel(), "text": "astray"}).Fails("not_found")
	})
}

func TestABadCardIsRefusedByTheFieldAtFault(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		with := func(name string, item testbed.Args) testbed.Args {
			return testbed.Args{"title": "T", name: []testbed.Args{item.With("label", "L")}}
		}
		for words, card := range map[string]testbed.Args{
			"card.links[0].url":            with("links", testbed.Args{"url": "javascript:alert(1)"}),
			"must be a full http or https": with("links", testbed.Args{"url": "//example.com"}),
			"card.actions[0].url":          with("actions", testbed.Args{"type": "link", "url": "data:,x"}),
			`"nowhere" is not open`:        with("actions", testbed.Args{"type": "http", "target": "nowhere"}),
			"card.version":                 {"title": "T", "version": 2},
			"card.severity":                {"title": "T", "severity": "dire"},
			"titel":                        {"titel": "T"},
			"needs text":                   {"title": " ", "key": "new"},
		} {
			room.notify(card, "").Fails("invalid_argument", words)
		}
		both := room.args().With("text", "a").With("card", testbed.Args{"summary": "b"})
		room.agent.Mutate("publish_notification", both).Fails("invalid_argument", "only one")
		room.agent.Call("search_notifications", nil).OK().Expect("notifications", []any{})
	})
}
