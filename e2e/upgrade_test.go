package e2e

import (
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestUpgradeNeedsApprovalOnlyForMoreAndKeepsContracts(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		upgrade := func(words string) *testbed.Reply { return s.Admin.Post("/plugins", staged(s, kettle(t, words))) }
		first := s.Install(kettle(t, "1")).OK()

		s.Install(kettle(t, "2 strict")).Fails("conflict", "kettle.boil.v1", "millis is newly required")
		upgrade("2 network").Fails("confirmation_required", "use the network")
		upgrade("2 broken").Fails("conflict", "its element is broken")
		upgrade("2 fussy").Fails("conflict", "token")
		kettleStatus(s).Expect("plugin", first.Get("plugin").Value())

		upgrade("2 second").OK().Expect("plugin.version", "2")
		s.Admin.Call("kettle.boil.v1", nil).OK().Expect("maker", "2")
		s.Admin.Call("kettle_boil_v2", testbed.Args{"millis": 0}).OK().Expect("maker", "2")

		third := staged(s, kettle(t, "3 fussy")).With("settings", testbed.Args{"token": "a token"})
		s.Admin.Post("/plugins", third).Fails("confirmation_required", "drop kettle.boil.v2")
		s.Admin.Post("/plugins", third.With("approve", true)).OK().Expect("plugin.state", "running")
	})
}

func TestUpgradeOpensNoClosedToolWithoutApproval(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	s.Install(kettle(t, "1 network remote")).OK()

	s.Admin.Post("/plugins", staged(s, kettle(t, "2 network local"))).
		Fails("confirmation_required", "change who may call kettle.order.v1")
	s.Agent().Call("kettle.order.v1", nil).Fails(testbed.UnknownTool)
}

func TestUpgradeErasesNoSettingWithoutApproval(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	s.Install(kettle(t, "1 timed")).OK()
	configureKettle(s, testbed.Args{"millis": 5}).OK()

	forgetful := staged(s, kettle(t, "2 untimed"))
	s.Admin.Post("/plugins", forgetful).Fails("confirmation_required", "erase the setting millis")
	s.Admin.Post("/plugins", forgetful.With("approve", true)).OK().Expect("plugin.settings.millis", nil)
}

func TestUpgradeUnderLoadFailsNoCall(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		oldPID := s.Install(kettle(t, "1")).OK().Int("plugin.pid")
		nodes := []*testbed.Server{s}
		if s.Options().DatabaseURL != "" {
			nodes = append(nodes, s.SecondNode())
		}
		agent := s.Agent()
		stop := boilWithoutPause(t, agent, nodes)
		awaitVersion := func(version string, node *testbed.Server) {
			testbed.Eventually(t, "the node serves version "+version, func() bool {
				return s.Admin.On(node).Call("kettle.boil.v1", nil).OK().Text("maker") == version
			})
		}

		second := kettle(t, "2 second")
		s.Install(second).OK()
		for _, node := range nodes[1:] {
			testbed.Eventually(t, "the node misses the binary", func() bool {
				return s.Admin.On(node).Get("/plugins/kettle").OK().Get("plugin.reason").Exists()
			})
			expectReason(t, s.Admin.On(node).Get("/plugins/kettle"), "running", "not in this node's plugin directory")
			node.Stage(second)
			awaitVersion("2", node)
		}
		s.Admin.Patch("/plugins/kettle", testbed.Args{"open": []string{"kettle.*"}}).OK()
		third := kettle(t, "3 second")
		for _, node := range nodes {
			node.Stage(third)
		}
		s.Install(third).OK()
		for _, node := range nodes {
			awaitVersion("3", node)
		}

		calls := stop()
		agent.Call("kettle.count.v1", nil).OK().Expect("cups", calls)
		expectBinaries(t, s, kettleStatus(s).Text("plugin.sha256"))
		testbed.Eventually(t, "the first process is gone", func() bool { return syscall.Kill(oldPID, 0) != nil })
	})
}

// boilWithoutPause keeps slow and quick calls in flight until stop, which
// returns their number. A call that fails fails the test.
func boilWithoutPause(t *testing.T, agent *testbed.Caller, nodes []*testbed.Server) (stop func() int64) {
	var callers sync.WaitGroup
	var calls atomic.Int64
	var stopped atomic.Bool
	for i, millis := range []int{10, 10, 50, 50, 300, 300} {
		caller := agent.On(nodes[i%len(nodes)])
		callers.Go(func() {
			for ; !stopped.Load(); calls.Add(1) {
				if reply := caller.Mutate("kettle.boil.v1", testbed.Args{"millis": millis}); !reply.Succeeded() {
					t.Errorf("a call failed: %v", reply)
					return
				}
			}
		})
	}
	stop = func() int64 {
		stopped.Store(true)
		callers.Wait()
		return calls.Load()
	}
	t.Cleanup(func() { stop() })
	return stop
}
