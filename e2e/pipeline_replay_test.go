package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

// expectReplay checks that again is the replay of first.
func expectReplay(t *testing.T, first, again *testbed.Reply) {
	t.Helper()
	if again.OK(); !again.Replayed || again.JSON != first.JSON {
		t.Errorf("want a replay of %s; %v", first.JSON, again)
	}
}

// expectOneEffect checks that calls with one key all got the result of one of them.
func expectOneEffect(t *testing.T, replies []*testbed.Reply) {
	t.Helper()
	originals := 0
	for _, reply := range replies {
		if reply.OK().JSON != replies[0].JSON {
			t.Errorf("two results for one key: %s and %s", replies[0].JSON, reply.JSON)
		}
		if !reply.Replayed {
			originals++
		}
	}
	if originals != 1 {
		t.Errorf("%d of %d answers are not marked as replays, want 1", originals, len(replies))
	}
}

// expectOnlyDone checks that a repeat is told that the call was done, and no more.
func expectOnlyDone(t *testing.T, reply *testbed.Reply, content string) {
	t.Helper()
	if reply.OK(); !reply.Replayed || strings.Contains(reply.Body, content) {
		t.Errorf("want a replay without %q; %v", content, reply)
	}
}

func TestRepeatGetsTheFirstResultHoweverItIsSpelled(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		spell := func(format string) string { return fmt.Sprintf(format, org.name) }
		const plain = `{"org":%q,"records":[{"title":"é","rank":5,"pinned":true}],"idempotency_key":"k"}`
		first := org.owner.Call("probe.add.v1", spell(plain)).OK()
		if first.Replayed {
			t.Error("the first answer is marked as a replay")
		}
		for _, arguments := range []string{
			plain,
			`{ "idempotency_key": "k", "records": [ {"pinned": true, "rank": 5, "title": "é"} ], "org": %q }`,
			`{"org":%q,"records":[{"title":"\u00e9","rank":5.0,"pinned":true}],"idempotency_key":"k"}`,
			`{"org":%q,"records":[{"title":"é","rank":"5","pinned":"true"}],"idempotency_key":"k"}`,
			`{"org":%q,"records":"[{\"title\":\"é\",\"rank\":5,\"pinned\":true}]","idempotency_key":"k"}`,
			`{"org":%q,"records":[{"title":"é","rank":5,"pinned":true,"slug":null}],"idempotency_key":"k"}`,
			`{"org":%q,"records":[{"title":"é","rank":5,"pinned":true}],"idempotency_key":"k","run_id":""}`,
		} {
			expectReplay(t, first, org.owner.Call("probe.add.v1", spell(arguments)))
		}
		expectReplay(t, first, org.owner.Call("probe_add_v1", spell(plain)))
		body := spell(`{"org":%q,"records":[{"title":"é","rank":5,"pinned":true}]}`)
		expectReplay(t, first, org.owner.WithKey("k").Post("/tools/probe.add.v1", body))
		org.holds("é")
	})
}

func TestKeyUsedForSomethingElseIsAConflict(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		args := org.adding(titled("first"))
		org.owner.Call("probe.add.v1", args).OK()

		org.owner.Call("probe.add.v1", args.With("records", []testbed.Args{titled("second")})).Fails("conflict", "key")
		otherTool := org.args().With("idempotency_key", args["idempotency_key"])
		org.owner.Call("probe.number.v1", otherTool).Fails("conflict", "key")
		org.holds("first")
	})
}

func TestKeysArePrivateToTheirPrincipal(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		args := org.adding(titled("same"))
		for _, who := range []*testbed.Caller{org.owner, org.agent("member")} {
			who.Call("probe.add.v1", args).OK().Expect("items.0.author", who.Username)
		}
		org.holds("same", "same")
	})
}

func TestAgentsMustSendAKeyAndPeopleMay(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrgOf(t, s, s.Admin)
		agent := org.agent("member")
		keyless := testbed.Args{"org": org.name, "records": []testbed.Args{titled("x")}}

		agent.Call("probe.add.v1", keyless).Fails("invalid_argument", "idempotency_key")
		agent.Post("/tools/probe.add.v1", keyless).Fails("invalid_argument")
		for _, key := range []string{"", strings.Repeat("k", 129)} {
			badKey := keyless.With("idempotency_key", key)
			agent.Call("probe.add.v1", badKey).Fails("invalid_argument", "idempotency_key")
		}
		org.holds()

		s.Admin.Call("probe.add.v1", keyless).OK()
		s.Admin.Call("probe.add.v1", keyless).OK()
		org.holds("x", "x")

		longest := keyless.With("idempotency_key", strings.Repeat("é", 128-len(org.name))+org.name)
		expectReplay(t, s.Admin.Call("probe.add.v1", longest).OK(), s.Admin.Call("probe.add.v1", longest))
		org.holds("x", "x", "x")
	})
}

func TestConcurrentCallsWithOneKeyHaveOneEffect(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		args := org.adding(titled("once"))
		expectOneEffect(t, allAtOnce(20, func(int) *testbed.Reply { return org.owner.Call("probe.add.v1", args) }))
		org.holds("once")
	})
}

func TestKeyTakenWhileAHandlerRunsStopsItsCommit(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		slow := org.adding(titled("slow"))
		resume := holdCall(t, org.owner, "probe.add.v1", slow)
		org.owner.Call("probe.add.v1", slow.With("records", []testbed.Args{titled("quick")})).OK()
		resume().Fails("conflict", "key")
		org.holds("quick")
	})
}

// The hang-ups are spread over the time that a call takes, so that some fall
// before the commit, some during it and some after.
func TestClientThatHangsUpAndRetriesHasOneEffect(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		began := time.Now()
		want := org.add(titled("timing"))
		oneCall := time.Since(began)

		const attempts = 30
		for i := range attempts {
			args := org.adding(titled("retried"))
			ctx, cancel := context.WithTimeout(t.Context(), oneCall*time.Duration(i)/(attempts*2/3))
			first := org.owner.WithContext(ctx).Call("probe.add.v1", args)
			cancel()
			retry := org.owner.Call("probe.add.v1", args).OK()
			if first.Succeeded() {
				expectReplay(t, first, retry)
			}
			want = append(want, retry.Text("items.0.id"))
		}
		org.find(nil).OK().Expect("items.#.id", want)
	})
}

func TestReplayTellsACallerWhoLostAccessOnlyThatItWasDone(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		member := org.agent("member")
		args := org.adding(titled("confidential"))
		first := member.Call("probe.add.v1", args).OK()

		revokeRole(org.owner, org.id, member).OK()
		expectOnlyDone(t, member.Call("probe.add.v1", args), "confidential")

		grantRole(org.owner, org.id, member, "member").OK()
		expectReplay(t, first, member.Call("probe.add.v1", args))
		org.holds("confidential")
	})
}

func TestReplayNeverBringsBackADeletedRecord(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		adding := org.adding(titled("regretted"))
		id := org.owner.Call("probe.add.v1", adding).OK().Text("items.0.id")
		promoting := testbed.Args{"id": id, "idempotency_key": "promote"}
		org.owner.Call("probe.promote.v1", promoting).OK().Expect("title", "regretted")
		removing := org.args().With("id", id).With("confirm", true)
		org.owner.Call("probe.remove.v1", removing).OK()

		expectOnlyDone(t, org.owner.Call("probe.add.v1", adding), "regretted")
		expectOnlyDone(t, org.owner.Call("probe.promote.v1", promoting), "regretted")
		expectOnlyDone(t, org.owner.Call("probe.remove.v1", removing), "regretted")
		org.holds()
	})
}

func TestRepeatingTheDeletionOfAScopeSucceeds(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		args := testbed.Args{"id": org.id, "idempotency_key": "delete"}
		org.owner.Call("probe.delete_scope.v1", args).OK()
		org.owner.Call("probe.delete_scope.v1", args).OK()
		org.owner.Call("probe.delete_scope.v1", args.With("idempotency_key", "anew")).Fails("not_found")
	})
}

func TestMintedSecretIsInTheFirstAnswerAlone(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		args := testbed.Args{"name": testbed.Name("channel"), "idempotency_key": testbed.Name("key")}
		first := s.Admin.Call("channels.create.v1", args).OK()
		again := s.Admin.Call("channels.create.v1", args)
		expectOnlyDone(t, again, first.Text("publishing_token"))
		again.Expect("channel.id", first.Text("channel.id"))
	})
}

func TestFailedCallWritesNothingAndLeavesItsKeyFree(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		args := org.args()
		org.owner.Call("probe.fail.v1", args.With("how", "refuse")).Fails("conflict", "the probe refuses")
		for _, how := range []string{"error", "panic"} {
			reply := org.owner.Call("probe.fail.v1", args.With("how", how)).Fails("internal")
			if strings.Contains(reply.Body, "a private detail") {
				t.Errorf("the caller is shown the plugin's own error; %v", reply)
			}
		}
		twins := []testbed.Args{{"slug": "twin"}, {"slug": "twin"}}
		org.owner.Call("probe.add.v1", args.With("records", twins)).Fails("conflict", "slug")
		org.owner.Call("probe.add.v1", args.With("records", "many")).Fails("invalid_argument", "records")
		org.holds()

		org.owner.Call("probe.add.v1", args.With("records", []testbed.Args{titled("at last")})).OK()
		org.holds("at last")
	})
}
