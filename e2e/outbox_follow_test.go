package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

// queue has the agent queue a follow-up. More adds to the call's own arguments.
func (d *depot) queue(tool string, arguments, more testbed.Args) *testbed.Reply {
	args := more.With("channel", d.channel).With("tool", tool).With("arguments", arguments)
	return d.agent.Mutate("courier.queue.v1", args)
}

// expectCountDown waits for a chain of courier.count_down.v1 to end.
func (d *depot) expectCountDown(from int) {
	d.t.Helper()
	var want []string
	for n := from; n > 0; n-- {
		want = append(want, fmt.Sprint(n))
	}
	d.awaitNotes(from).Expect("items.#.text", want)
}

func TestFollowUpsChainAsTheirCallerAndInItsRun(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		run := startRun(d.agent)
		d.queue("courier.count_down.v1", testbed.Args{"from": 3}, testbed.Args{"run_id": run}).OK()
		d.expectCountDown(3)
		d.notes().Expect("items.2.author", d.agent.Username).Expect("items.2.run_id", run)
		getRun(d.agent, run).OK().Expect(`events.#(tool=="courier.count_down.v1")#|#`, 3)

		direct := testbed.Args{"channel": d.channel, "from": 1}
		s.Admin.Mutate("courier.count_down.v1", direct).Fails(testbed.UnknownTool)
		s.Admin.Post("/tools/courier.count_down.v1", direct).Fails("not_found")
	})
}

func TestTimedFollowUpWaitsForItsTimeAndNotForLaterOnes(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		tomorrow, soon := time.Now().Add(24*time.Hour), time.Now().Add(700*time.Millisecond)
		d.queue("courier.add.v1", testbed.Args{"text": "tomorrow"}, testbed.Args{"at": tomorrow, "copies": 100}).OK()
		d.queue("courier.add.v1", testbed.Args{"text": "soon"}, testbed.Args{"at": soon}).OK()

		notes := d.awaitNotes(1).Expect("items.#.text", []string{"soon"})
		if ran := notes.Get("items.0.created_at").Time(); ran.Before(soon.Truncate(time.Microsecond)) {
			t.Errorf("it ran at %v, before %v", ran, soon)
		}
	})
}

func TestFollowUpReachesOnlyAPluginThatIsNeeded(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		d.queue("messages.publish.v1", testbed.Args{"text": "passed on"}, nil).OK()
		testbed.Eventually(t, "the message is there", func() bool {
			history := d.agent.Call("messages.history.v1", testbed.Args{"channel": d.channel}).OK()
			return history.Get("messages.0.author").String() == d.agent.Username
		})

		d.queue("notifications.publish.v1", testbed.Args{"text": "not needed"}, nil).Fails("internal", "courier")
		d.queue("runs.start.v1", testbed.Args{"purpose": "the core's"}, nil).Fails("internal", "courier")
		d.queue("messages.history.v1", nil, nil).Fails("internal", "courier")
		d.queue("messages.publish.v1", testbed.Args{"text": "x", "run_id": "another"}, nil).Fails("internal")
		d.queue("messages.publish.v1", nil, nil).Fails("invalid_argument", "text")
	})
}

func TestFollowUpIsConfinedToItsScope(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d, other := newDepot(t, s), newDepot(t, s)
		s.Grant(other.channel, d.agent, "operator")
		note := other.add(testbed.Args{"text": "untouched"})
		for tool, arguments := range map[string]testbed.Args{
			"courier.add.v1":  {"channel": other.channel, "text": "strayed"},
			"courier.edit.v1": {"id": note, "text": "strayed"},
		} {
			d.awaitFailedDelivery("id", d.queue(tool, arguments, nil).OK().Text("id")).
				Expect("kind", "call").Expect("outcome", "failed").Expect("principal", d.agent.Username).
				Expect("reason", "its follow-up, "+tool+", ended with not_found")
		}
		other.notes().Expect("items.#.text", []string{"untouched"})
	})
}

func TestFollowUpIsRefusedAfterARevocation(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		for code, revoke := range map[string]func(*depot){
			"not_found":       func(d *depot) { d.dismiss(d.agent) },
			"unauthenticated": func(d *depot) { s.Admin.Post("/agents/"+d.agent.Name+"/revoke", nil).OK() },
		} {
			d, gate := newDepot(t, s), filepath.Join(sharedWith(t, s.Admin, "courier"), "gate")
			id := d.queue("courier.add.v1", testbed.Args{"gate": gate}, nil).OK().Text("id")
			revoke(d)
			if err := os.WriteFile(gate, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			d.awaitFailedDelivery("id", id).Expect("outcome", "failed").
				Expect("reason", "its follow-up, courier.add.v1, ended with "+code)
			d.notes().Expect("items.#", 0)
		}
	})
}

func TestFollowUpsHappenOnceThroughKillsAndWhileThePluginIsAway(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		installCourier(t, s)
		const from = 150
		d := newDepot(t, s)
		d.queue("courier.count_down.v1", testbed.Args{"from": from}, nil).OK()
		for range 2 {
			d.awaitNotes(min(from, d.notes().Int("items.#")+1))
			s.Kill()
			s.Restart()
		}
		d.expectCountDown(from)

		d = newDepot(t, s)
		target := d.heldTarget(503)
		id := d.deliver(target.name, d.add(nil), nil).OK().Text("id")
		target.request()
		s.Admin.Post("/plugins/courier/disable", nil).OK()
		target.release()
		const reason = "the target answered 503 Service Unavailable"
		testbed.Eventually(t, "the follow-up has been put off", func() bool {
			return len(d.failedDelivery("id", id).Get("reason").String()) > len(reason)
		})
		s.Admin.Post("/plugins/courier/enable", nil).OK()
		d.awaitNotes(2).Expect("items.1.text", "failed||"+reason)
		d.failedDelivery("id", id).Expect("reason", reason)
	})
}

// The guarantees share one pair of servers, which is most of their cost.
func TestTwoNodesShareWaitsAndTheOutbox(t *testing.T) {
	t.Parallel()
	nodes := courierNodes(t)

	d := newDepot(t, nodes[0])
	d.followWaiting(d.agent.On(nodes[1]), func(i int) *testbed.Caller { return nodes.either(d.agent, i) })
	newDepot(t, nodes[0]).revocationEndsWaits(nodes[1])

	d = newDepot(t, nodes[0])
	target, note := d.answeringTarget(200, "done"), d.add(nil)
	var queued, sent []string
	for _, reply := range allAtOnce(20, func(i int) *testbed.Reply {
		args := testbed.Args{"id": note, "target": target.name}
		return nodes.either(d.agent, i).Mutate("courier.deliver.v1", args)
	}) {
		queued = append(queued, reply.OK().Text("id"))
		sent = append(sent, target.request().header.Get("Idempotency-Key"))
	}
	d.awaitNotes(1+len(queued)).Expect(`items.#(text=="succeeded|done|")#|#`, len(queued))
	target.expectNoMore()
	if slices.Sort(queued); !slices.Equal(queued, slices.Sorted(slices.Values(sent))) {
		t.Errorf("queued: %v\nsent: %v", queued, sent)
	}

	// The node that took the call dies, and the other finishes the chain.
	d = newDepot(t, nodes[0])
	d.agent = d.agent.On(nodes[1])
	d.queue("courier.count_down.v1", testbed.Args{"from": 100}, nil).OK()
	d.awaitNotes(20)
	nodes[1].Kill()
	d.expectCountDown(100)
}
