package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// A hookSender posts to a new channel's webhook, with no other credential.
type hookSender struct {
	*testbed.Caller
	server         *testbed.Server
	channel, token string
}

func newHookSender(s *testbed.Server) hookSender {
	channel, publisher := s.ChannelWithPublisher()
	return hookSender{Caller: s.Nobody(), server: s, channel: channel, token: publisher.Token}
}

func (h hookSender) with(header, value string) hookSender {
	h.Caller = h.With(header, value)
	return h
}

func (h hookSender) send(body any) *testbed.Reply {
	return h.Do(http.MethodPost, "/hooks/"+h.token, body)
}

func (h hookSender) search(query string) *testbed.Reply {
	return h.server.Admin.Call("notifications.search.v1", testbed.Args{"channel": h.channel, "query": query}).OK()
}

// only returns the channel's one notification, with its activity.
func (h hookSender) only() *testbed.Reply {
	id := h.search("").Expect("notifications.#", 1).Text("notifications.0.id")
	return h.server.Admin.Call("notifications.get.v1", testbed.Args{"id": id}).OK()
}

func hookAlerts(status string, count int, annotations testbed.Args) testbed.Args {
	alerts := make([]testbed.Args, count)
	for i := range alerts {
		labels := testbed.Args{"alertname": "DiskFull", "severity": "critical", "instance": fmt.Sprint("db-", i)}
		alerts[i] = testbed.Args{"status": status, "labels": labels, "annotations": annotations}
	}
	return testbed.Args{
		"version":           "4",
		"status":            status,
		"groupKey":          `{}:{alertname="DiskFull"}`,
		"commonLabels":      testbed.Args{"alertname": "DiskFull", "severity": "critical"},
		"commonAnnotations": annotations,
		"alerts":            alerts,
	}
}

func TestAWebhookAnswersExactlyOK(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		hook := newHookSender(s)
		reply := hook.send(`{"attachments":[{"fallback":"disk full"}]}`).OK().HasStatus(http.StatusOK)
		if reply.Body != "ok" || !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/plain") {
			t.Errorf("want ok as plain text; %v", reply)
		}
		hook.only().Expect("notification.title", "disk full").Expect("notification.state", "received")
	})
}

func TestWebhookTextIsFoundWhereverItIs(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		const blocks = `"blocks":[{"type":"section","text":{"type":"mrkdwn","text":%q}}]`
		hook := newHookSender(s)
		for title, body := range map[string]string{
			"load: 7.5": `{"attachments":[{"fields":[{"title":"load","value":7.5}],"ts":1700000000.5}]}`,
			"outer":     fmt.Sprintf(`{`+blocks+`}`, "outer"),
			"inner":     fmt.Sprintf(`{"attachments":[{`+blocks+`}]}`, "inner"),
		} {
			hook.send(body).OK()
			hook.search(title).Expect("notifications.#.title", []string{title})
		}
	})
}

func TestAWebhookReadsTheSameUnderAnyContentType(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		const message, form = `{"text":"é+1"}`, "application/x-www-form-urlencoded"
		hook := newHookSender(s)
		for i, sent := range []struct{ contentType, body string }{
			{form, "payload=" + url.QueryEscape(message)},
			{form, message},
			{"", message},
			{"", "payload=" + message},
			{"application/json; charset=nonsense", "\uFEFF" + message},
			{"text/plain; charset=ISO-8859-1", "\xe9+1"},
			{"text/plain", "\xff\xfe\xe9\x00+\x001\x00"},
		} {
			hook.with("Content-Type", sent.contentType).send(sent.body).OK()
			hook.search("").Expect("notifications.#", i+1).Expect("notifications.0.summary", "é+1")
		}
	})
}

func TestABadByteLosesNoAlert(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		hook := newHookSender(s)
		for i, body := range []string{
			"a\x00b", "a\xffb", "\uFEFFa\xffb", "payload=a%00b", "payload=a%ffb",
			"{\"text\":\"a\x00b\"}", `{"text":"a\u0000b"}`, `{"text":"a\ud800b"}`,
		} {
			hook.send(body).OK()
			hook.search("").Expect("notifications.#", i+1).Expect("notifications.0.summary", "a\uFFFDb")
		}
	})
}

func TestALargeGroupIsShortenedAndSaysSo(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		hook := newHookSender(s)
		hook.send(hookAlerts("firing", 500, testbed.Args{"description": "Little room"})).OK()
		summary := hook.only().Expect("notification.severity", "critical").Text("notification.summary")
		for _, want := range []string{"Little room", "500 firing", "instance=db-49", "Showing 50 of 500 alerts"} {
			if !strings.Contains(summary, want) {
				t.Errorf("the summary lacks %q: %s", want, summary)
			}
		}
	})
}

func TestTheLargestCardOfAWebhookFitsInARecord(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		long, many := strings.Repeat("\x01", 2100), testbed.Args{}
		for i := range 60 {
			many[fmt.Sprint("name", i)] = long
		}
		alert := testbed.Args{"labels": many, "values": many}
		hook := newHookSender(s)
		hook.send(testbed.Args{"title": strings.Repeat(long, 10), "groupKey": long, "alerts": []any{alert}}).OK()
		hook.only()
	})
}

func TestRepeatsAndTheResolutionUpdateOneNotification(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		slack := func(status, colour string) testbed.Args {
			return testbed.Args{"attachments": []testbed.Args{{"title": status + " DiskFull", "color": colour}}}
		}
		for _, sent := range [][3]testbed.Args{
			{hookAlerts("firing", 1, nil), hookAlerts("firing", 2, nil), hookAlerts("resolved", 2, nil)},
			{slack("[FIRING:1]", "danger"), slack("[FIRING:2]", "danger"), slack("[RESOLVED]", "good")},
		} {
			hook := newHookSender(s)
			hook.send(sent[0]).OK()
			hook.send(sent[0]).OK()
			id := hook.only().Text("notification.id")
			s.Admin.Call("notifications.set_state.v1", testbed.Args{"id": id, "state": "acknowledged"}).OK()
			hook.send(sent[1]).OK()
			hook.send(sent[2]).OK()
			hook.send(sent[2]).OK()
			hook.only().Expect("notification.severity", "critical").
				Expect("activity.#.state", []string{"firing", "firing", "acknowledged", "acknowledged", "resolved"})

			hook.send(sent[0]).OK()
			hook.search("").Expect("notifications.#.state", []string{"firing", "resolved"})
		}
	})
}

func TestAnActionIsWithdrawnWhileItsGroupFiresWithoutItsAlert(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		hook, target := newHookSender(s), newActionTarget(t, s, answerRestarted)
		fire := func(host string) *testbed.Reply {
			alert := testbed.Args{
				"labels":      testbed.Args{"instance": host},
				"annotations": testbed.Args{"mortise_action_go": target.name, "mortise_action_go_context": host},
			}
			hook.send(testbed.Args{"groupKey": "down", "alerts": []any{alert}}).OK()
			return hook.only()
		}
		actions := "/notifications/" + fire("db-1").Text("notification.id") + "/actions/"
		fire("db-2").Expect("notification.actions.#.status", []string{"withdrawn", "ready"})
		s.Admin.Post(actions+"0", nil).Fails("conflict", "withdrawn")
		s.Admin.Post(actions+"1", nil).OK()
		if body := target.got(1)[0].body; !strings.Contains(body, `"context":"db-2"`) {
			t.Errorf("the target is not told of the host that is down: %s", body)
		}
		fire("db-1").Expect("notification.actions.#.status", []string{"ready", "succeeded"})
		fire("db-2").Expect("notification.actions.#.status", []string{"withdrawn", "succeeded"})
	})
}

func TestAGroupThatShrinksNoLongerListsTheAlertsThatLeft(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		hook := newHookSender(s)
		hook.send(hookAlerts("firing", 2, nil)).OK()
		hook.search("firing").Expect("notifications.#", 1)
		hook.send(hookAlerts("firing", 1, nil)).OK()
		hook.only().Expect("notification.summary", "")
	})
}

func TestAWebhooksBadLinksAndActionsAreLeftOut(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		hook := newHookSender(s)
		hook.send(hookAlerts("firing", 1, testbed.Args{
			"summary":                        "\x1b[2J\u202Egone",
			"runbook_url":                    "https://example.com/runbook",
			"script_url":                     "javascript:alert(1)",
			"mortise_action_restart":         "unregistered",
			"mortise_action_restart_context": "s3cret",
		}).With("unknown", "s3cret")).OK()
		shown := hook.only().Expect("notification.actions", []any{}).
			Expect("notification.links.#.url", []string{"https://example.com/runbook"})
		title := shown.Text("notification.title")
		if strings.Contains(shown.Body, "s3cret") || strings.ContainsAny(title, "\x1b\u202E") {
			t.Errorf("a reader is shown too much; %v", shown)
		}
		if note := shown.Text("activity.1.note"); !strings.Contains(note, "unregistered") {
			t.Errorf("the activity does not name the target: %s", note)
		}
	})
}

func TestAWebhookHonoursAnIdempotencyKey(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		hook := newHookSender(s).with("Idempotency-Key", "first")
		hook.send("disk full").OK()
		if again := hook.send("disk full").OK(); !again.Replayed || again.Body != "ok" {
			t.Errorf("want a replayed ok; %v", again)
		}
		hook.send("disk empty").Fails("conflict").HasStatus(http.StatusConflict)
		hook.only()
	})
}

func TestAWebhookTakesOnlyAPublishingTokenAndNeverRepeatsIt(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		hook := newHookSender(s)
		for _, token := range []string{s.Admin.Token, s.Agent().Token, "mtc_unknown"} {
			s.Admin.Do(http.MethodPost, "/hooks/"+token, "text").Fails("unauthenticated")
		}
		shown := s.Admin.Do(http.MethodPost, "/hooks/"+hook.token+"/more", "text").Fails("not_found").Body +
			hook.Do(http.MethodGet, "/hooks/"+hook.token, nil).HasStatus(http.StatusMethodNotAllowed).Body +
			hook.send(`{"text":`).Fails("invalid_argument", "malformed").HasStatus(http.StatusBadRequest).Body +
			hook.send(`{"other":1}`).Fails("invalid_argument", "nothing to show").Body +
			hook.send("["+strings.Repeat("{},", 100_001)).Fails("too_large", "100000 objects").Body +
			hook.send(nil).Fails("invalid_argument", "empty").Body +
			hook.with("Content-Encoding", "gzip").send("text").Fails("invalid_argument", "Content-Encoding").Body

		other := s.Channel()
		misdirected := testbed.Args{"text": "a", "channel": other}
		hook.Do(http.MethodPost, "/hooks/"+hook.token+"/?channel="+other, misdirected).OK()
		if strings.Contains(shown+hook.only().Body+s.Log(), hook.token) {
			t.Error("the token is in an answer or in the log")
		}
	})
}
