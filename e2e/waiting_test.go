package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

const (
	// longestWaitSeconds is far more than promptly, so that a wait which runs
	// out is not taken for one that was ended.
	longestWaitSeconds = 50
	promptly           = 20 * time.Second
	// waiterCap is how many calls one principal may have waiting.
	waiterCap = 32
)

// A parkedCall is a call of courier.watch.v1 that has found nothing.
type parkedCall struct {
	t     *testing.T
	trace string
	reply chan *testbed.Reply
}

// parkCall waits for news after "now", in one channel or with "" in all.
func parkCall(t *testing.T, who *testbed.Caller, channel string) *parkedCall {
	t.Helper()
	p := &parkedCall{t: t, trace: sharedWith(t, who, "courier"), reply: make(chan *testbed.Reply, 1)}
	args := testbed.Args{"after": "now", "wait_seconds": longestWaitSeconds, "trace": p.trace}
	if channel != "" {
		args["channel"] = channel
	}
	go func() { p.reply <- who.Call("courier.watch.v1", args) }()
	testbed.Eventually(t, "the feed has been read", func() bool {
		p.stillWaits()
		return p.readings() > 0
	})
	return p
}

// readings counts the times that the plugin has handled the call.
func (p *parkedCall) readings() int {
	marks, _ := os.ReadDir(p.trace)
	return len(marks)
}

func (p *parkedCall) stillWaits() {
	p.t.Helper()
	if len(p.reply) > 0 {
		p.t.Fatalf("the wait has ended; %v", <-p.reply)
	}
}

func (p *parkedCall) answer() *testbed.Reply {
	p.t.Helper()
	select {
	case reply := <-p.reply:
		return reply
	case <-time.After(promptly):
		p.t.Fatal("the call is still waiting")
		return nil
	}
}

func (p *parkedCall) hears(texts ...string) {
	p.t.Helper()
	p.answer().OK().Expect("items.#.text", texts)
}

func TestWaiterWakesOnItsOwnNewsAlone(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		own, other := newDepot(t, s), newDepot(t, s)
		own.add(testbed.Args{"text": "past"})
		here, anywhere := parkCall(t, own.agent, own.channel), parkCall(t, own.agent, "")

		other.add(testbed.Args{"text": "in another channel"})
		s.Admin.Mutate("messages.publish.v1", testbed.Args{"channel": own.channel, "text": "no note"}).OK()
		own.add(testbed.Args{"text": "news"})
		here.hears("news")
		anywhere.hears("news")
		if readings := here.readings(); readings != 2 {
			t.Errorf("the plugin read the feed %d times, want once before the news and once after", readings)
		}
	})
}

func TestWaiterHearsOfAChannelThatItIsGivenMeanwhile(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		own, other := newDepot(t, s), newDepot(t, s)
		parked := parkCall(t, own.agent, "")
		s.Grant(other.channel, own.agent, "operator")
		other.add(testbed.Args{"text": "news"})
		parked.hears("news")
	})
}

func TestWaitThatRunsOutGivesACursorThatSkipsNothing(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		d.add(testbed.Args{"text": "past"})
		args, began := testbed.Args{"channel": d.channel, "after": "now", "wait_seconds": 1}, time.Now()
		cursor := d.agent.Call("courier.watch.v1", args).OK().Expect("items.#", 0).Text("next_cursor")
		if waited := time.Since(began); waited < time.Second {
			t.Errorf("it waited only %v", waited)
		}
		d.add(testbed.Args{"text": "between two calls"})
		d.agent.Call("courier.watch.v1", args.With("after", cursor)).OK().
			Expect("items.#.text", []string{"between two calls"})

		for _, seconds := range []any{-1, longestWaitSeconds + 1, "soon"} {
			d.agent.Call("courier.watch.v1", args.With("wait_seconds", seconds)).
				Fails("invalid_argument", "wait_seconds")
		}
	})
}

func TestAFeedWaitsWhateverElseItsHandlerLooksUp(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		d.add(testbed.Args{"text": "past"})
		args, began := testbed.Args{"after": "now", "wait_seconds": 1, "look_up": true}, time.Now()
		d.agent.Call("courier.watch.v1", args).OK().Expect("items.#", 0)
		if waited := time.Since(began); waited < time.Second {
			t.Errorf("it waited only %v", waited)
		}
	})
}

// followWaiting checks that a reader who waits from "now" on hears of each of
// many concurrent notes once.
func (d *depot) followWaiting(reader *testbed.Caller, writer func(i int) *testbed.Caller) {
	const count = 30
	parked := parkCall(d.t, reader, d.channel)
	var writes []*testbed.Reply
	written := make(chan struct{})
	go func() {
		defer close(written)
		writes = allAtOnce(count, func(i int) *testbed.Reply {
			return writer(i).Mutate("courier.add.v1", testbed.Args{"channel": d.channel, "text": fmt.Sprint(i)})
		})
	}()
	page := parked.answer().OK()
	heard := page.Texts("items.#.id")
	for len(heard) < count && page.Int("items.#") > 0 {
		args := testbed.Args{"channel": d.channel, "after": page.Text("next_cursor"), "wait_seconds": 20}
		page = reader.Call("courier.watch.v1", args).OK()
		heard = append(heard, page.Texts("items.#.id")...)
	}
	<-written
	for _, write := range writes {
		write.OK()
	}
	if stored := d.notes().Texts("items.#.id"); !slices.Equal(heard, stored) {
		d.t.Errorf("heard: %v\nstored: %v", heard, stored)
	}
}

func TestWaitingReaderMissesNoConcurrentWrite(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		d.followWaiting(d.agent, func(int) *testbed.Caller { return d.agent })
	})
}

// revocationEndsWaits has the depot's agent wait on a node, and revokes on its own.
func (d *depot) revocationEndsWaits(node *testbed.Server) {
	agent := d.agent.On(node)
	here, anywhere := parkCall(d.t, agent, d.channel), parkCall(d.t, agent, "")
	d.dismiss(agent)
	here.answer().Fails("not_found")

	d.add(testbed.Args{"text": "no longer its news"})
	d.server.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
	anywhere.answer().Fails("unauthenticated")
}

func TestRevokingAGrantOrACredentialEndsAWait(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		newDepot(t, s).revocationEndsWaits(s)

		d := newDepot(t, s)
		parked := parkCall(t, d.agent, d.channel)
		s.Admin.Post("/agents/"+d.agent.Name+"/rotate", nil).OK()
		parked.answer().Fails("unauthenticated")
	})
}

// fillCap returns once the agent has as many calls waiting as it may. Of one
// call too many, it checks the refusal.
func (d *depot) fillCap(agent *testbed.Caller) <-chan *testbed.Reply {
	replies := make(chan *testbed.Reply, waiterCap+1)
	args := testbed.Args{"channel": d.channel, "wait_seconds": longestWaitSeconds}
	for range waiterCap + 1 {
		go func() { replies <- agent.Call("courier.watch.v1", args) }()
	}
	(<-replies).Fails("rate_limited", fmt.Sprint(waiterCap))
	return replies
}

func TestWaitersAreCappedAndHangingUpFreesTheirPlaces(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		d.fillCap(d.agent.WithContext(ctx))

		// They outnumber the database's connections, and hold back no other call.
		args := testbed.Args{"channel": d.channel, "limit": 1}
		d.agent.Call("courier.watch.v1", args).OK()
		other := parkCall(t, s.Grant(d.channel, s.Agent(), "operator"), d.channel)

		hangUp()
		hungUp := time.Now()
		testbed.Eventually(t, "the agent may wait again", func() bool {
			return d.agent.Call("courier.watch.v1", args.With("wait_seconds", 1)).Succeeded()
		})
		if took := time.Since(hungUp); took > promptly {
			t.Errorf("the places were free only after %v", took)
		}
		d.add(testbed.Args{"text": "news"})
		other.hears("news")
	})
}

func TestWaitersOutliveTheirPluginsProcessAndEndWithTheServer(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		installCourier(t, s)

		// A call that held a stream would fail with the process.
		d := newDepot(t, s)
		replies := d.fillCap(d.agent)
		pid := s.Admin.Get("/plugins").OK().Int(statusOfPlugin("courier", "pid"))
		if pid <= 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
			t.Fatalf("the courier's process, %d, could not be killed", pid)
		}
		testbed.Eventually(t, "the courier takes a note", func() bool {
			return d.agent.Mutate("courier.add.v1", testbed.Args{"channel": d.channel, "text": "back"}).Succeeded()
		})
		for range waiterCap {
			(<-replies).OK().Expect("items.#.text", []string{"back"})
		}

		parked := parkCall(t, d.agent, d.channel)
		replaceCourier(t, s)
		d.add(testbed.Args{"text": "replaced"})
		parked.hears("replaced")

		// A new role wakes the call while there is no plugin to ask.
		waiting := newDepot(t, s)
		replies = waiting.fillCap(waiting.agent)
		s.Admin.Post("/plugins/courier/disable", nil).OK()
		s.Grant(waiting.channel, waiting.agent, "channel_admin")
		s.Admin.Post("/plugins/courier/enable", nil).OK()
		waiting.add(testbed.Args{"text": "enabled"})
		for range waiterCap {
			(<-replies).OK().Expect("items.#.text", []string{"enabled"})
		}

		parked = parkCall(t, d.agent, d.channel)
		s.Restart()
		cursor := parked.answer().OK().Expect("items.#", 0).Text("next_cursor")
		d.add(testbed.Args{"text": "restarted"})
		d.agent.Call("courier.watch.v1", testbed.Args{"channel": d.channel, "after": cursor}).OK().
			Expect("items.#.text", []string{"restarted"})
	})
}
