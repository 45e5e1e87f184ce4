package e2e

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

const pluginsForActions = "MORTISE_PLUGINS=channels,notifications"

// expectOneRecord checks that an action, invoked with its notification's id as
// the key, has one outcome everywhere and was sent at most once. It returns that
// outcome.
func (r chatRoom) expectOneRecord(t *testing.T, id string, target *actionTarget) string {
	t.Helper()
	got := r.settled(t, id)
	outcome := got.Text("notification.actions.0.status")
	got.Expect("activity.#.event", []string{"published", "action_invoked", "action_" + outcome})
	if replay := r.invoke(id, id); outcome == "unknown" {
		replay.Fails("outcome_unknown")
	} else {
		replay.OK().Expect("status", "succeeded")
	}
	sent := slices.DeleteFunc(target.requests(), func(request targetRequest) bool {
		return gjson.Get(request.body, "notification.id").Str != id
	})
	if len(sent) > 1 || len(sent) == 0 && outcome != "unknown" {
		t.Errorf("the action of %s is %s, and was sent %d times", id, outcome, len(sent))
	}
	return outcome
}

func TestAKillAtEachStageOfAnActionNeitherRepeatsNorLosesIt(t *testing.T) {
	// A node sends this many to one target at once, so one more stays queued.
	const laneWidth = 16
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		room, db := newChatRoom(s), openDatabase(t, s.Options())
		awaitStage := func(stage string) {
			testbed.Eventually(t, "a delivery is "+stage, func() bool {
				var id string
				return db.QueryRow("SELECT id FROM outbox WHERE stage = $1", stage).Scan(&id) == nil
			})
		}
		begin := func(target *actionTarget) string {
			id := room.offer(target.action())
			inBackground(func() *testbed.Reply { return room.invoke(id, id) })
			return id
		}
		busy, releaseBusy := newHeldTarget(t, s)
		answering, answer := newHeldTarget(t, s)
		var during []string
		for range laneWidth {
			during = append(during, begin(busy))
		}
		beforeFollowUp := begin(answering)
		busy.await(laneWidth)
		answering.await(1)
		beforeSend := begin(busy)
		awaitStage("queued")
		signalPlugin(t, s, "notifications", syscall.SIGSTOP)
		answer()
		awaitStage("following")

		s.Kill()
		busy.got(laneWidth)
		releaseBusy()
		s.Restart()
		if got := room.expectOneRecord(t, beforeSend, busy); got != "succeeded" {
			t.Errorf("killed before the send, the action is %s", got)
		}
		if got := room.expectOneRecord(t, beforeFollowUp, answering); got != "succeeded" {
			t.Errorf("killed before the follow-up, the action is %s", got)
		}
		for _, id := range during {
			if got := room.expectOneRecord(t, id, busy); got != "unknown" {
				t.Errorf("killed during the send, the action is %s", got)
			}
		}
	}, pluginsForActions)
}

func TestKillsAtRandomMomentsNeitherRepeatNorLoseActions(t *testing.T) {
	const seed, kills, actionsPerKill = 4, 4, 12
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		random, room := rand.New(rand.NewPCG(seed, seed)), newChatRoom(s)
		target := newActionTarget(t, s, func(_ http.ResponseWriter, _ targetRequest, nth int) {
			time.Sleep(time.Duration(nth%4) * 3 * time.Millisecond)
		})
		var ids []string
		for range kills {
			var calls []<-chan *testbed.Reply
			for range actionsPerKill {
				ids = append(ids, room.offer(target.action()))
			}
			goal := len(target.requests()) + random.IntN(actionsPerKill)
			for _, id := range ids[len(ids)-actionsPerKill:] {
				calls = append(calls, inBackground(func() *testbed.Reply { return room.invoke(id, id) }))
			}
			for deadline := time.Now().Add(time.Second); len(target.requests()) < goal && time.Now().Before(deadline); {
				time.Sleep(100 * time.Microsecond)
			}
			time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
			s.Kill()
			for _, call := range calls {
				<-call
			}
			s.Restart()
		}
		// A caller that got no answer repeats its call.
		allAtOnce(len(ids), func(i int) *testbed.Reply { return room.invoke(ids[i], ids[i]) })
		outcomes := map[string]int{}
		for _, id := range ids {
			outcomes[room.expectOneRecord(t, id, target)]++
		}
		t.Log(outcomes)
	}, pluginsForActions)
}
