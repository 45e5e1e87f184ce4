package e2e

import (
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func startRun(who *testbed.Caller) string {
	return who.Mutate("runs.start.v1", testbed.Args{"purpose": "test the core"}).OK().Text("run_id")
}

func finishRun(who *testbed.Caller, runID, state string) *testbed.Reply {
	return who.Mutate("runs.finish.v1", testbed.Args{"run_id": runID, "state": state})
}

func getRun(who *testbed.Caller, runID string) *testbed.Reply {
	return who.Call("runs.get.v1", testbed.Args{"run_id": runID})
}

func TestRunHoldsEveryMutationThatNamesItOnce(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		agent := org.owner
		runID := startRun(agent)
		adding := org.adding(testbed.Args{"title": "confidential", "state": "open"}).With("run_id", runID)
		id := agent.Call("probe.add.v1", adding).OK().Text("items.0.id")
		agent.Call("probe.add.v1", adding).OK()
		org.add(titled("outside the run"))
		agent.Mutate("runs.record.v1", testbed.Args{"run_id": runID, "summary": "halfway"}).OK()
		finishRun(agent, runID, "completed").OK().Expect("state", "completed")

		tools := []string{"runs.start.v1", "probe.add.v1", "runs.record.v1", "runs.finish.v1"}
		own := getRun(agent, runID).OK().Expect("events.#.tool", tools).Expect("events.2.summary", "halfway")
		own.Expect("run.state", "completed").Expect("run.initiator", agent.Username)
		effect := own.Text("events.1.summary")
		if !strings.Contains(effect, id+" (state open)") || strings.Contains(effect, "confidential") {
			t.Errorf("want the record's id and audited state, and none of its text; the effect is %q", effect)
		}
		org.find(nil).OK().Expect("items.0.run_id", runID).Expect("items.1.run_id", nil)

		s.Admin.Get("/agents/"+agent.Name+"/runs").OK().Expect("runs.#.id", []string{runID})
		audited := s.Admin.Get("/agents/runs/"+runID+"/events").OK().Expect("events.#.tool", tools)
		if strings.Contains(audited.Body, id) || strings.Contains(audited.Body, org.name) {
			t.Errorf("an administrator outside the org learns what happened there; %v", audited)
		}
	})
}

func TestSomebodyElsesRunLooksLikeNoRun(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		runID := startRun(org.owner)
		administrator := s.Agent(testbed.Args{"is_admin": true})
		grantRole(org.owner, org.id, administrator, "member").OK()

		for _, other := range []*testbed.Caller{org.agent("member"), administrator} {
			for _, id := range []string{runID, org.id, "no such run"} {
				other.Call("probe.add.v1", org.adding(titled("misfiled")).With("run_id", id)).Fails("not_found")
				other.Mutate("runs.record.v1", testbed.Args{"run_id": id, "summary": "x"}).Fails("not_found")
				finishRun(other, id, "failed").Fails("not_found")
				getRun(other, id).Fails("not_found")
			}
			other.Call("runs.list.v1", nil).OK().Expect("runs.#", 0)
		}
		org.holds()
		getRun(org.owner, runID).OK().Expect("run.state", "running").Expect("events.#", 1)
	})
}

func TestClosedRunTakesNothingMoreButStillReplays(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		agent := org.owner
		runID := startRun(agent)
		inTime := org.adding(titled("in time")).With("run_id", runID)
		added := agent.Call("probe.add.v1", inTime).OK()
		finishRun(agent, runID, "running").Fails("invalid_argument", "state")
		finishing := testbed.Args{"run_id": runID, "state": "failed", "idempotency_key": "finish"}
		finished := agent.Call("runs.finish.v1", finishing).OK()

		agent.Call("probe.add.v1", org.adding(titled("late")).With("run_id", runID)).Fails("conflict", "failed")
		agent.Mutate("runs.record.v1", testbed.Args{"run_id": runID, "summary": "late"}).Fails("conflict")
		finishRun(agent, runID, "completed").Fails("conflict")

		expectReplay(t, finished, agent.Call("runs.finish.v1", finishing))
		expectReplay(t, added, agent.Call("probe.add.v1", inTime))
		org.holds("in time")
		getRun(agent, runID).OK().Expect("run.state", "failed").Expect("events.#", 3)
	})
}

func TestRunIsFinishedByOnlyOneOfSeveralRivals(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		runID := startRun(agent)
		states := []string{"completed", "failed", "cancelled"}
		var winners []string
		for _, reply := range allAtOnce(9, func(i int) *testbed.Reply { return finishRun(agent, runID, states[i%3]) }) {
			if reply.Succeeded() {
				winners = append(winners, reply.Text("state"))
			} else {
				reply.Fails("conflict")
			}
		}
		getRun(agent, runID).OK().Expect("[run.state]", winners).Expect("events.#", 2)
	})
}

func TestRunsAreListedNewestFirstAndByState(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		oldest, middle, newest := startRun(agent), startRun(agent), startRun(agent)
		finishRun(agent, middle, "completed").OK()

		running := agent.Call("runs.list.v1", testbed.Args{"state": "running"}).OK()
		running.Expect("runs.#.id", []string{newest, oldest})
		paged := walkPages(t, agent, "runs.list.v1", testbed.Args{"limit": 1}, "before", "runs.#.id")
		agent.Call("runs.list.v1", nil).OK().Expect("runs.#.id", paged).Expect("runs.1.id", middle)
	})
}

func TestRevokingAnAgentCancelsItsOpenRunsAndNobodyElses(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		agent, other := s.Agent(), s.Agent()
		finishRun(agent, startRun(agent), "completed").OK()
		startRun(agent)
		othersRun := startRun(other)

		s.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
		agent.Call("runs.list.v1", nil).Fails("unauthenticated")
		s.Admin.Get("/agents/"+agent.Name+"/runs").OK().Expect("runs.#.state", []string{"cancelled", "completed"})
		finishRun(other, othersRun, "completed").OK()
	})
}
