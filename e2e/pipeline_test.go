package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testbed"
)

func TestDestructiveToolNeedsConfirmation(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		args := org.args().With("id", org.add(titled("doomed"))[0])
		org.owner.Call("probe.remove.v1", args).Fails("confirmation_required", "confirm")
		org.owner.Call("probe.remove.v1", args.With("confirm", false)).Fails("confirmation_required")
		org.holds("doomed")

		org.owner.Call("probe.remove.v1", args.With("confirm", "true")).OK()
		org.holds()
	})
}

// The limits are so low that waiting earns no call back while the test runs.
func TestRatesAreLimitedPerPrincipalAndPerTool(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	busy, quiet := s.Agent(), s.Agent()
	s.Restart("MORTISE_RATE_LIMIT=3", "MORTISE_TOOL_RATE_LIMIT=2")

	busy.Call("channels.list.v1", nil).OK()
	busy.Get("/channels").OK()
	refused := busy.Call("list_chat_channels", nil).Fails("rate_limited", "2 calls a minute")
	if seconds := refused.Int("error.retry_after_seconds"); seconds < 1 || seconds > 30 {
		t.Errorf("at two calls a minute, the wait is %d s", seconds)
	}

	busy.Call("runs.list.v1", nil).OK()
	overall := busy.Post("/tools/runs.list.v1", nil).Fails("rate_limited", "3 calls a minute").HasStatus(429)
	if overall.Header.Get("Retry-After") == "" {
		t.Errorf("want Retry-After; %v", overall)
	}
	quiet.Call("channels.list.v1", nil).OK()
}

// expectConsecutiveRanks checks that the replies of probe.number.v1 are 1, 2, 3 and so on.
func expectConsecutiveRanks(t *testing.T, replies []*testbed.Reply) {
	t.Helper()
	var got, want []int
	for i, reply := range replies {
		got, want = append(got, reply.OK().Int("rank")), append(want, i+1)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the ranks are %v", got)
	}
}

func TestContendedReadModifyWritesAllSucceedInTurn(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		expectConsecutiveRanks(t, allAtOnce(50, func(int) *testbed.Reply {
			return org.owner.Call("probe.number.v1", org.args())
		}))
	})
}

func TestHandlerRunsAgainIfWhatItReadChanged(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)

		aRange := holdCall(t, org.owner, "probe.number.v1", org.args())
		id := org.add(testbed.Args{"rank": 7})[0]
		aRange().OK().Expect("rank", 8)

		anAbsence := holdCall(t, org.owner, "probe.claim.v1", org.args().With("slug", "wanted"))
		winner := org.add(testbed.Args{"slug": "wanted"})[0]
		anAbsence().OK().Expect("id", winner)

		aRecord := holdCall(t, org.owner, "probe.promote.v1", testbed.Args{"id": id, "idempotency_key": "a"})
		org.owner.Mutate("probe.vote.v1", testbed.Args{"id": id, "by": 3}).OK()
		aRecord().OK().Expect("rank", 8).Expect("votes", 3)

		aDeletedRecord := holdCall(t, org.owner, "probe.promote.v1", testbed.Args{"id": id, "idempotency_key": "b"})
		org.remove(org.owner, "items", id).OK()
		aDeletedRecord().Fails("not_found")
	})
}

func TestRightsLostWhileAHandlerRunsStopItsCommit(t *testing.T) {
	losses := map[string]struct {
		happen func(org *probeOrg, agent *testbed.Caller, runID string) *testbed.Reply
		want   fault.Code
	}{
		"the agent is revoked": {want: "unauthenticated",
			happen: func(org *probeOrg, agent *testbed.Caller, _ string) *testbed.Reply {
				return org.server.Admin.Post("/agents/"+agent.Name+"/revoke", nil)
			}},
		"its token is rotated": {want: "unauthenticated",
			happen: func(org *probeOrg, agent *testbed.Caller, _ string) *testbed.Reply {
				return org.server.Admin.Post("/agents/"+agent.Name+"/rotate", nil)
			}},
		"its grant is revoked": {want: "not_found",
			happen: func(org *probeOrg, agent *testbed.Caller, _ string) *testbed.Reply {
				return revokeRole(org.owner, org.id, agent)
			}},
		"its role is lowered": {want: "forbidden",
			happen: func(org *probeOrg, agent *testbed.Caller, _ string) *testbed.Reply {
				return grantRole(org.owner, org.id, agent, "guest")
			}},
		"the scope is archived": {want: "conflict",
			happen: func(org *probeOrg, _ *testbed.Caller, _ string) *testbed.Reply {
				return changeScope(org.owner, org.id, "archived", true)
			}},
		"its run is finished": {want: "conflict",
			happen: func(_ *probeOrg, agent *testbed.Caller, runID string) *testbed.Reply {
				return finishRun(agent, runID, "cancelled")
			}},
	}
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		for name, loss := range losses {
			org := newOrg(t, s)
			agent := org.agent("member")
			runID := startRun(agent)
			resume := holdCall(t, agent, "probe.add.v1", org.adding(titled("too late")).With("run_id", runID))
			bystander := holdCall(t, org.owner, "probe.tally.v1", newOrgOf(t, s, org.owner).args().With("slug", "x"))
			loss.happen(org, agent, runID).OK()
			if reply := resume(); reply.Code != loss.want {
				t.Errorf("when %s, want %s; %v", name, loss.want, reply)
			}
			bystander().OK()
			org.holds()
		}
	})
}

func TestRepeatedQueryIsNeverStale(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		reader := s.Agent()
		sees := func(titles ...string) {
			t.Helper()
			// The second answer may come from the cache that the first one filled.
			for range 2 {
				reader.Call("probe.find.v1", nil).OK().Expect("items.#.title", titles)
			}
		}
		id := org.add(titled("one"))[0]
		sees()
		grantRole(org.owner, org.id, reader, "guest").OK()
		sees("one")
		s.Agent().Call("probe.find.v1", nil).OK().Expect("items.#", 0)
		org.add(titled("two"))
		sees("one", "two")
		org.replace(org.owner, "items", id, titled("uno")).OK()
		sees("uno", "two")
		org.remove(org.owner, "items", id).OK()
		sees("two")
		revokeRole(org.owner, org.id, reader).OK()
		sees()

		then := reader.Call("probe.whoami.v1", nil).OK().Text("now")
		if now := reader.Call("probe.whoami.v1", nil).OK().Text("now"); now == then {
			t.Errorf("a query that reads the clock was cached at %s", now)
		}
	})
}

func TestUnstorableTextIsRefusedAndHarmsNoOtherCall(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		cases := []struct{ title, complaint string }{{"fine", ""}, {`a\u0000b`, "NUL"}, {"a\xffb", "UTF-8"}}
		for i, reply := range allAtOnce(8*len(cases), func(i int) *testbed.Reply {
			arguments := fmt.Sprintf(`{"org":%q,"idempotency_key":"%d","records":[{"title":"%s"}]}`,
				org.name, i, cases[i%len(cases)].title)
			return org.owner.Call("probe.add.v1", arguments)
		}) {
			if complaint := cases[i%len(cases)].complaint; complaint == "" {
				reply.OK()
			} else {
				reply.Fails("invalid_argument", complaint)
			}
		}
		org.holds(slices.Repeat([]string{"fine"}, 8)...)
	})
}

func TestAdministratorLendsAPluginNoPowerThatItDidNotDeclare(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		s.Admin.Call("probe.ledger.v1", nil).Fails("forbidden", "probe")
		s.Admin.Call("probe.create_person.v1", testbed.Args{"username": testbed.Name("x")}).Fails("forbidden", "probe")

		id := s.Admin.Post("/channels", testbed.Args{"name": testbed.Name("channel")}).OK().Text("channel.id")
		s.Admin.Call("probe.scopes.v1", testbed.Args{"kind": "channel"}).Fails("internal")
		s.Admin.Call("probe.grants.v1", testbed.Args{"id": id}).OK().Expect("items.#", 0)
		grantRole(s.Admin, id, s.Agent(), "viewer").Fails("forbidden", "probe")
		s.Admin.Call("probe.delete_scope.v1", testbed.Args{"id": id}).Fails("forbidden", "probe")
		s.Admin.Call("probe.mint.v1", testbed.Args{"id": id}).Fails("forbidden", "probe")
		s.Admin.Call("probe.create_scope.v1", testbed.Args{"kind": "channel"}).Fails("forbidden", "probe")
	})
}

func TestAuditLogHoldsRefusalsAndNothingPrivate(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		guest := org.agent("guest")
		guest.Mutate("probe.tally.v1", testbed.Args{"org": org.name, "slug": "confidential"}).OK()
		guest.Call("probe.add.v1", org.adding(titled("confidential"))).Fails("forbidden")
		guest.Call("admin_audit_log", nil).Fails(testbed.UnknownTool)

		var log *testbed.Reply
		testbed.Eventually(t, "the refusals are in the ledger", func() bool {
			log = s.Admin.Call("admin_audit_log", testbed.Args{"principal": guest.Username}).OK()
			return log.Int("entries.#") == 3
		})
		log.Expect(`entries.#(tool=="probe.tally.v1").outcome`, "ok")
		log.Expect(`entries.#(tool=="probe.add.v1").outcome`, "forbidden")
		for _, private := range []string{"confidential", org.name, org.id} {
			if strings.Contains(log.Body, private) {
				t.Errorf("an administrator outside the org learns %q; %v", private, log)
			}
		}
	})
}
