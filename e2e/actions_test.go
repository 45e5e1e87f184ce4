package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

func TestAnActionIsSentOnceAndJoinsTheActivityAndTheRun(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, target := newChatRoom(s), newActionTarget(t, s, answerRestarted)
		id := room.offer(target.action().With("context", testbed.Args{"pid": 9007199254740993}))
		run := startRun(room.agent)
		room.person.Get("/notifications/"+id).OK().Expect("notification.actions",
			[]testbed.Args{target.action().With("index", 0).With("status", "ready")})

		args := testbed.Args{"id": id, "action_index": 0, "input": "gently", "run_id": run, "idempotency_key": "once"}
		first := room.agent.Call("invoke_notification_action", args).OK().
			Expect("status", "succeeded").Expect("response", "restarted")
		expectReplay(t, first, room.agent.Call("invoke_notification_action", args))
		s.Admin.Post("/notifications/"+id+"/actions/0", nil).Fails("conflict", "succeeded")

		request := target.got(1)[0]
		first.Expect("delivery_id", request.header.Get("Idempotency-Key"))
		if got := request.header.Get("Authorization"); got != "Bearer "+target.bearer {
			t.Errorf("Authorization is %q", got)
		}
		for path, want := range map[string]string{
			"notification.id": id, "channel": room.name, "action.label": "Restart", "input": "gently",
			"context.pid": "9007199254740993", "actor.username": room.agent.Username, "actor.run_id": run,
		} {
			if got := gjson.Get(request.body, path).String(); got != want {
				t.Errorf("%s is %q, want %q, in %s", path, got, want, request.body)
			}
		}
		room.person.Get("/notifications/"+id+"/activity").OK().
			Expect("activity.#.event", []string{"published", "action_invoked", "action_succeeded"}).
			Expect("activity.#.run_id", []string{"", run, run}).
			Expect("activity.2.actor", room.agent.Username).Expect("activity.2.action.response", "restarted")
		getRun(room.agent, run).OK().Expect("events.#.tool",
			[]string{"runs.start.v1", "notifications.invoke_action.v1", "notifications.record_outcome.v1"})
	})
}

func TestRacingInvokersGiveOneDeliveryUnlessTheActionIsRepeatable(t *testing.T) {
	const invokers = 8
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		for repeatable, want := range map[bool]int{false: 1, true: invokers} {
			target := newActionTarget(t, s, answerRestarted)
			id := room.offer(target.action().With("repeatable", repeatable))
			replies := allAtOnce(invokers, func(int) *testbed.Reply { return room.invoke(id, testbed.Name("key")) })
			refused := slices.DeleteFunc(replies, (*testbed.Reply).Succeeded)
			for _, reply := range refused {
				reply.Fails("conflict", "not repeatable")
			}
			if len(refused) != invokers-want {
				t.Errorf("repeatable %v: %d of %d were refused", repeatable, len(refused), invokers)
			}
			room.settled(t, id).Expect("notification.actions.0.status", "succeeded")
			target.await(want)
			target.got(want)
		}
	})
}

func TestAnActionMayBeInvokedAgainAfterAFailureButNotAfterAnUnknownOutcome(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		target := newActionTarget(t, s, func(w http.ResponseWriter, _ targetRequest, nth int) {
			if nth > 1 {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, "busy", http.StatusServiceUnavailable)
		})
		id := room.offer(target.action())
		for range 2 {
			room.invoke(id, "first").OK().Expect("status", "failed").Expect("response", "busy\n")
		}
		for range 2 {
			room.invoke(id, "second").Fails("outcome_unknown")
		}
		room.invoke(id, "third").Fails("conflict", "unknown")
		room.settled(t, id).Expect("activity.2.action.http_status", http.StatusServiceUnavailable).
			Expect("activity.#.event",
				[]string{"published", "action_invoked", "action_failed", "action_invoked", "action_unknown"})
		target.got(2)
	})
}

func TestASlowTargetIsPendingAndDelaysNoOther(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, quick := newChatRoom(s), newActionTarget(t, s, answerRestarted)
		slow, release := newHeldTarget(t, s)
		id, other := room.offer(slow.action()), room.offer(quick.action())
		answered := inBackground(func() *testbed.Reply { return room.invoke(id, "slow") })
		slow.await(1)
		room.invoke(other, "quick").OK().Expect("status", "succeeded")
		room.invoke(id, "impatient").Fails("conflict", "pending")
		forged := testbed.Args{"id": id, "action_index": 0}
		s.Admin.Call("notifications.record_outcome.v1", forged).Fails(testbed.UnknownTool)
		s.Admin.Post("/tools/notifications.record_outcome.v1", forged).Fails("not_found", "unknown tool")
		(<-answered).OK().Expect("status", "pending")

		// The outcome is recorded whatever has become of the alert and the caller.
		room.moveTo(id, "resolved").OK()
		s.Grant(room.name, room.agent, "viewer")
		release()
		room.settled(t, id).Expect("notification.actions.0.status", "succeeded")
		s.Grant(room.name, room.agent, "operator")
		room.invoke(id, "slow").OK().Expect("status", "succeeded").Expect("response", "restarted")
		slow.got(1)
	})
}

func TestUpdatingACardOnlyAddsActions(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		target, other := newActionTarget(t, s, answerRestarted), newActionTarget(t, s, answerRestarted)
		update := func(actions ...testbed.Args) *testbed.Reply {
			return room.notify(cardWithActions(actions...).With("key", "db-3"), "")
		}
		id := update(target.action().With("context", "original")).OK().Text("notification.id")
		link := testbed.Args{"label": "Runbook", "type": "link", "url": "https://example.com/runbook"}
		update(link, other.action().With("context", "swapped").With("repeatable", true)).OK()
		update().OK().Expect("notification.actions.#.label", []string{"Restart", "Runbook"})
		update(slices.Repeat([]testbed.Args{link.With("label", "More")}, 19)...).Fails("invalid_argument", "at most 20")

		room.invoke(id, "first").OK()
		update(target.action()).OK().Expect("notification.actions.0.status", "succeeded")
		room.invoke(id, "second").Fails("conflict")
		if body := target.got(1)[0].body; gjson.Get(body, "context").Str != "original" {
			t.Errorf("the target got %s", body)
		}
		other.got(0)
	})
}

func TestOnlyAnHTTPActionOfAnOpenNotificationIsInvoked(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, target := newChatRoom(s), newActionTarget(t, s, answerRestarted)
		id := room.offer(target.action(), testbed.Args{"label": "Open", "type": "link", "url": "https://example.com"})
		path := "/notifications/" + id
		s.Admin.Post(path+"/actions/1", nil).Fails("invalid_argument", "link")
		s.Admin.Post(path+"/actions/2", nil).Fails("not_found", "action_index")
		s.Admin.Post(path+"/actions/-1", nil).Fails("invalid_argument", "action_index")
		s.Admin.Post(path+"/actions/0", testbed.Args{"input": strings.Repeat("x", 64<<10)}).Fails("too_large")
		s.Admin.Put(path+"/state", testbed.Args{"state": "resolved"}).OK().
			Expect("notification.actions.0.status", "ready")
		room.invoke(id, "late").Fails("conflict", "resolved")
		for words, action := range map[string]testbed.Args{
			"actions[0].url":     target.action().With("url", "https://example.com"),
			"actions[0].type":    target.action().With("type", "link"),
			"actions[0].context": target.action().With("context", strings.Repeat("x", 16<<10)),
		} {
			room.notify(cardWithActions(action), "").Fails("invalid_argument", words)
		}
		target.got(0)
	})
}

func TestATargetIsClosedToASelfMadeChannelUntilItIsListed(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, target := newChatRoom(s), newActionTarget(t, s, answerRestarted)
		earlier, own := room.offer(target.action()), testbed.Name("own")
		room.person.Post("/channels", testbed.Args{"name": own}).OK()
		card := cardWithActions(target.action()).With("channel", own)
		room.person.Post("/notifications", card).Fails("invalid_argument", "card.actions[0].target", "not open")

		s.Admin.Put("/action-targets/"+target.name, target.settings.With("channels", []string{own})).OK()
		room.invoke(earlier, "closed").Fails("not_found", target.name)
		id := room.person.Post("/notifications", card).OK().Text("notification.id")
		room.person.Post("/notifications/"+id+"/actions/0", nil).OK().Expect("status", "succeeded")
		target.got(1)
	})
}
