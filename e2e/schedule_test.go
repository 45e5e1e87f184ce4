package e2e

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

// On PostgreSQL two nodes keep the schedule between them.
func TestScheduleRunsOncePerIntervalAsThePickedAgent(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		installed := s.Install(kettle(t, "1 timed")).OK().Expect("plugin.schedules.0.last_outcome", nil)
		expectReason(t, installed, "running", "until an agent is picked")
		last := s
		if s.Options().DatabaseURL != "" {
			last = s.SecondNode()
		}
		agent := s.Agent()
		awaitRuns := func(n int) (runs []gjson.Result) {
			testbed.Eventually(t, "the schedule has run", func() bool {
				runs = agent.Call("kettle.list.v1", nil).OK().Get("items").Array()
				return len(runs) >= n
			})
			return runs
		}

		s.Admin.Patch("/plugins/kettle", testbed.Args{"run_as": agent.Name}).OK().Expect("plugin.reason", nil)
		quick := len(awaitRuns(3))
		// From here on a run outlasts its interval.
		configureKettle(s, testbed.Args{"millis": 1200}).OK()
		runs := awaitRuns(quick + 3)
		for runs[len(runs)-2].Get("ended").Int()-runs[len(runs)-2].Get("began").Int() < 1200 {
			runs = awaitRuns(len(runs) + 1)
		}
		for i, run := range runs[1:] {
			if run.Get("began").Int() < runs[i].Get("ended").Int() {
				t.Errorf("runs overlap: %v and %v", runs[i], run)
			}
			// A busy machine may start one run late, so the seconds are counted from the first.
			if seconds := run.Get("began").Int()/1000 - runs[0].Get("began").Int()/1000; seconds < int64(i) {
				t.Errorf("%d runs began within %d s", i+2, seconds)
			}
		}
		lastOutcome := func() string {
			return s.Admin.On(last).Get("/plugins/kettle").OK().Text("plugin.schedules.0.last_outcome")
		}
		if got := lastOutcome(); got != "ok" {
			t.Errorf("the last outcome is %s", got)
		}

		s.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
		testbed.Eventually(t, "a run has failed", func() bool { return lastOutcome() != "ok" })
		expectReason(t, kettleStatus(s), "running", "the last run of kettle.tick.v1 failed")
	})
}
