package e2e

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// duplicatesOf sends a call several times at once, and returns when all are
// waiting at the node.
func duplicatesOf(t *testing.T, node *testbed.Server, send func() *testbed.Reply) <-chan []*testbed.Reply {
	t.Helper()
	const count = 8
	replies := make(chan []*testbed.Reply, 1)
	go func() { replies <- allAtOnce(count, func(int) *testbed.Reply { return send() }) }()
	testbed.Eventually(t, "the duplicates wait", func() bool {
		return scrapeMetrics(t, node.Admin)["mortise_waiting_calls"] >= count
	})
	return replies
}

func TestDuplicatesOfAnExternalCallWaitForItsResult(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, channel := newSlowBank(t), s.Channel()
		agent := s.Grant(channel, s.Agent(), "operator")
		run := agent.Mutate("runs.start.v1", testbed.Args{"purpose": "pay"}).OK().Text("run_id")
		args := bank.args().With("channel", channel).With("run_id", run)
		first := bank.during(agent, "teller.file.v1", args)
		duplicates := duplicatesOf(t, s, func() *testbed.Reply { return agent.Call("teller_file_v1", args) })

		agent.Call("teller.file.v1", args.With("url", bank.url+"/other")).Fails("conflict")
		agent.Call("runs.start.v1", testbed.Args{"purpose": "more", "idempotency_key": args["idempotency_key"]}).
			Fails("conflict", "teller.file.v1")
		bank.release()
		expectOneEffect(t, append(<-duplicates, <-first))
		bank.expectVisits(1)
		agent.Call("teller.list.v1", testbed.Args{"channel": channel}).OK().
			Expect("items.#.answer", []string{"visit 1"})
		agent.Call("runs.get.v1", testbed.Args{"run_id": run}).OK().Expect(`events.#(tool=="teller.file.v1")#|#`, 2)
	})
}

func TestNothingHappenedFreesTheKeyAndKeepsTheExternalOne(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent := newBank(t), tellerAgent(s)
		args := bank.args()
		bank.status.Store(http.StatusServiceUnavailable)
		agent.Call("teller.send.v1", args).Fails("unavailable", "the bank is closed")
		bank.status.Store(0)
		agent.Call("teller.send.v1", args).OK().Expect("answer", "visit 2")
		agent.Call("teller.send.v1", args).OK().Expect("answer", "visit 2")
		tellerAgent(s).Call("teller.send.v1", args).OK()
		s.Admin.Call("teller.send.v1", testbed.Args{"url": bank.url}).OK()
		s.Admin.Call("teller.send.v1", testbed.Args{"url": bank.url}).OK()

		bank.expectVisits(5)
		keys := map[string]int{}
		for _, visit := range bank.seen() {
			keys[visit.Get("Teller-Key")]++
		}
		if len(keys) != 4 || keys[bank.seen()[0].Get("Teller-Key")] != 2 || keys[""] > 0 {
			t.Errorf("want one key for the two tries, and another for each other call; got %v", keys)
		}
	})
}

func TestAnExternalCallThatFailsIsUnknownForGood(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent := newBank(t), tellerAgent(s)
		args := bank.args()
		key := args["idempotency_key"].(string)
		bank.status.Store(http.StatusInternalServerError)
		agent.Call("teller.send.v1", args).Fails("outcome_unknown")
		bank.status.Store(0)
		agent.WithKey(key).Post("/tools/start_run", testbed.Args{"purpose": "more"}).Fails("conflict")
		agent.Post("/tools/teller.send.v1", args).Fails("outcome_unknown").HasStatus(http.StatusBadGateway)
		bank.expectVisits(1)
	})
}

func TestHangingUpLosesNoExternalResult(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent := newSlowBank(t), tellerAgent(s)
		args := bank.args()
		ctx, hangUp := context.WithCancel(t.Context())
		first := bank.during(agent.WithContext(ctx), "teller.send.v1", args)
		hangUp()
		<-first
		duplicates := duplicatesOf(t, s, func() *testbed.Reply { return agent.Call("teller.send.v1", args) })
		bank.release()
		for _, reply := range <-duplicates {
			reply.OK().Expect("answer", "visit 1")
		}
		bank.expectVisits(1)
	})
}

func TestAnExternalReplayHidesWhatTheCallerCanNoLongerRead(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent, kept, lost := newBank(t), s.Agent(), s.Channel(), s.Channel()
		s.Grant(kept, s.Grant(lost, agent, "operator"), "operator")
		agent.Call("teller.file.v1", bank.args().With("channel", lost)).OK()
		args := bank.args().With("channel", kept)
		agent.Call("teller.file.v1", args).OK().Expect("earlier", []string{"visit 1"})
		s.Admin.Delete("/channels/" + lost + "/members/" + agent.Username).OK()
		expectOnlyDone(t, agent.Call("teller.file.v1", args), "visit 1")
	})
}

func TestExternalQueriesAreOpenWorldAndNeverCached(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent := newBank(t), tellerAgent(s)
		agent.Call("teller.peek.v1", testbed.Args{"url": bank.url}).OK().Expect("answer", "visit 1")
		agent.Call("teller.peek.v1", testbed.Args{"url": bank.url}).OK().Expect("answer", "visit 2")
		agent.RPC("tools/list", nil).OK().Expect("tools.#(annotations.openWorldHint==true)#.name",
			[]string{"teller.file.v1", "teller.peek.v1", "teller.rush.v1", "teller.send.v1"})
	})
}

func TestAKillMidwayLeavesTheOutcomeUnknownForGood(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		installTeller(t, s)
		bank, agent := newSlowBank(t), tellerAgent(s)
		pid := s.Admin.Get("/plugins").OK().Int(statusOfPlugin("teller", "pid"))

		lostPlugin := bank.args()
		first := bank.during(agent, "teller.send.v1", lostPlugin)
		duplicates := duplicatesOf(t, s, func() *testbed.Reply { return agent.Call("teller.send.v1", lostPlugin) })
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		for _, reply := range append(<-duplicates, <-first) {
			if reply.Fails("outcome_unknown"); strings.Contains(reply.Message, "try again") {
				t.Errorf("the message invites a second effect: %s", reply.Message)
			}
		}
		testbed.Eventually(t, "the plugin is back", func() bool {
			figures := scrapeMetrics(t, s.Admin)
			return figures[`mortise_plugin_restarts_total{plugin="teller"}`] == 1 &&
				figures[`mortise_plugin_up{plugin="teller"}`] == 1
		})

		// With PostgreSQL the first call might be on another node, so a repeat
		// waits for its deadline. With SQLite it does not.
		tool := "teller.send.v1"
		if s.Options().DatabaseURL != "" {
			tool = "teller.rush.v1"
		}
		lostServer := bank.args()
		first = bank.during(agent, tool, lostServer)
		s.Kill()
		<-first
		bank.release()
		s.Restart()
		agent.Call(tool, lostServer).Fails("outcome_unknown")
		agent.Call("teller.send.v1", lostPlugin).Fails("outcome_unknown")
		bank.expectVisits(2)
	})
}

func TestAnExternalResultOutlastsAShortOutageOfTheDatabase(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{DatabaseURL: testdb.Postgres.Create(t)})
	installTeller(t, s)
	var name string
	if err := openDatabase(t, s.Options()).QueryRow("SELECT current_database()").Scan(&name); err != nil {
		t.Fatal(err)
	}
	outside := openDatabase(t, testbed.Options{DatabaseURL: testdb.Postgres.Create(t)})
	execute := func(statement string) {
		if _, err := outside.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}

	bank := newSlowBank(t)
	running := bank.during(s.Admin, "teller.send.v1", bank.args())
	execute("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false")
	execute("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '" + name + "'")
	bank.release()
	select {
	case reply := <-running:
		t.Fatalf("the call gave up its result; %v", reply)
	case <-time.After(500 * time.Millisecond):
	}
	execute("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true")
	(<-running).OK().Expect("answer", "visit 1")
}

func TestTwoNodesRunAnExternalCallAndAnApprovalOnce(t *testing.T) {
	t.Parallel()
	near := testbed.Start(t, testbed.Options{DatabaseURL: testdb.Postgres.Create(t)})
	installTeller(t, near)
	far := near.SecondNode()
	nodes, bank, agent := twoNodes{near, far}, newSlowBank(t), tellerAgent(near)

	args := bank.args()
	first := bank.during(agent, "teller.send.v1", args)
	duplicates := duplicatesOf(t, far, func() *testbed.Reply { return agent.On(far).Call("teller.send.v1", args) })
	bank.release()
	expectOneEffect(t, append(<-duplicates, <-first))
	bank.expectVisits(1)

	withPolicy(near, agent, approveTeller)
	args = bank.args()
	id := heldCall(t, agent.On(far), "teller.send.v1", args)
	near.Admin.Post("/approvals/"+id+"/approve", nil).OK()
	expectOneEffect(t, allAtOnce(16, func(i int) *testbed.Reply {
		return nodes.either(agent, i).Call("teller.send.v1", args)
	}))
	bank.expectVisits(2)
}
