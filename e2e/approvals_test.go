package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

var (
	approveTeller = testbed.Args{"open": []string{"teller.*"}, "approve": []string{"teller.*"}}
	approveChat   = testbed.Args{"approve": []string{"send_chat_message"}}
	approvalID    = regexp.MustCompile(`approval \((\w+)\)`)
)

// heldCall makes a call that must wait for approval, and returns the approval's id.
func heldCall(t *testing.T, who *testbed.Caller, tool string, args any) string {
	t.Helper()
	reply := who.Call(tool, args).Fails("approval_pending")
	found := approvalID.FindStringSubmatch(reply.Message)
	if found == nil {
		t.Fatalf("want an approval's id; %v", reply)
	}
	return found[1]
}

func chatLine(channel, text string) testbed.Args {
	return testbed.Args{"channel": channel, "text": text, "idempotency_key": testbed.Name("key")}
}

func expectChatHolds(s *testbed.Server, channel string, texts ...string) {
	s.Admin.Call("messages.history.v1", testbed.Args{"channel": channel}).OK().Expect("messages.#.text", texts)
}

func TestAnApprovedCallRunsOnceAndOnlyAsAsked(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		owner, channel := s.Person(), s.Channel()
		agent := withPolicy(s, s.Agent(testbed.Args{"owner": owner.Username}), approveChat)
		args := chatLine(channel, "ship it")
		publish := func(int) *testbed.Reply { return agent.Call("messages.publish.v1", args) }

		// Nobody is asked about a call that would be refused anyway.
		publish(0).Fails("not_found")
		s.Grant(channel, agent, "operator")
		for _, reply := range allAtOnce(8, publish) {
			reply.Fails("approval_pending")
		}
		agent.Post("/tools/send_chat_message", args).Fails("approval_pending").HasStatus(http.StatusAccepted)
		id := owner.Get("/approvals").OK().Expect("approvals.#.agent", []string{agent.Username}).Text("approvals.0.id")
		agent.Call("messages.publish.v1", args.With("text", "sink it")).Fails("conflict")

		stranger := s.Person()
		stranger.Get("/approvals").OK().Expect("approvals.#", 0)
		stranger.Post("/approvals/"+id+"/approve", nil).Fails("not_found")
		for _, machine := range []*testbed.Caller{agent, s.Agent(testbed.Args{"is_admin": true})} {
			machine.WithKey("self").Post("/approvals/"+id+"/approve", nil).Fails("forbidden", "own sign-in")
		}
		owner.Post("/approvals/"+id+"/approve", nil).OK().
			Expect("approval.decided_by", owner.Username).Expect("approval.arguments", nil)
		expectChatHolds(s, channel)

		agent.Call("messages.publish.v1", args.With("text", "sink it")).Fails("conflict")
		expectOneEffect(t, allAtOnce(16, publish))
		heldCall(t, agent, "messages.publish.v1", chatLine(channel, "ship it"))
		expectChatHolds(s, channel, "ship it")
		owner.Post("/approvals/"+id+"/deny", nil).Fails("conflict", "used")
	})
}

func TestAnApproverSeesEveryDigitAndEveryHiddenCharacter(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		agent := withPolicy(s, s.Agent(), approveTeller)
		id := heldCall(t, agent, "teller.send.v1",
			`{"url":"none","memo":"a\u202eb\u200b\u001b[2K<i>","amount":9007199254740993,"idempotency_key":"k"}`)
		s.Admin.Get("/approvals/"+id).OK().Expect("approval.arguments",
			`{"amount":9007199254740993,"memo":"a\u202eb\u200b\u001b[2K<i>","url":"none"}`)
	})
}

func TestADeniedCallNeverRunsWhateverThePolicyBecomes(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := withPolicy(s, s.Grant(channel, s.Agent(), "operator"), approveChat)
		denied, retracted := chatLine(channel, "denied"), chatLine(channel, "retracted")
		deniedPath := "/approvals/" + heldCall(t, agent, "messages.publish.v1", denied)
		retractedPath := "/approvals/" + heldCall(t, agent, "messages.publish.v1", retracted)
		s.Admin.Post(deniedPath+"/deny", nil).OK()
		s.Admin.Post(deniedPath+"/approve", nil).Fails("conflict", "denied")
		s.Admin.Post(retractedPath+"/approve", nil).OK()
		s.Admin.Post(retractedPath+"/deny", nil).OK()

		withPolicy(s, agent, testbed.Args{})
		agent.Call("messages.publish.v1", denied).Fails("forbidden", "denied")
		agent.Call("messages.publish.v1", retracted).Fails("forbidden", "denied")
		expectChatHolds(s, channel)
	})
}

func TestAnApprovalOutlastsAnExternalCallThatDidNothing(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank, agent := newBank(t), withPolicy(s, s.Agent(), approveTeller)
		args := bank.args()
		path := "/approvals/" + heldCall(t, agent, "teller.send.v1", args)
		bank.expectVisits(0)
		s.Admin.Post(path+"/approve", nil).OK()

		bank.status.Store(http.StatusServiceUnavailable)
		agent.Call("teller.send.v1", args).Fails("unavailable")
		s.Admin.Get(path).OK().Expect("approval.state", "approved")
		bank.status.Store(0)
		expectOneEffect(t, allAtOnce(8, func(int) *testbed.Reply { return agent.Call("teller.send.v1", args) }))
		bank.expectVisits(2)
		s.Admin.Get(path).OK().Expect("approval.state", "used")
	})
}

func TestApprovalsAreSealedSurviveARestartAndExpire(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := withPolicy(s, s.Grant(channel, s.Agent(), "operator"), approveChat)
		fresh, old, unused := chatLine(channel, "fresh"), chatLine(channel, "old"), chatLine(channel, "unused")
		freshID, oldID := heldCall(t, agent, "send_chat_message", fresh), heldCall(t, agent, "send_chat_message", old)
		s.Admin.Post("/approvals/"+heldCall(t, agent, "send_chat_message", unused)+"/approve", nil).OK()
		s.Kill()

		db := openDatabase(t, s.Options())
		count := func(condition string) (rows int) {
			query := "SELECT count(*) FROM approvals WHERE " + condition
			if err := db.QueryRowContext(t.Context(), query).Scan(&rows); err != nil {
				t.Fatal(err)
			}
			return rows
		}
		if sealed := count("sealed <> '' AND sealed NOT LIKE '%channel%'"); sealed != 2 {
			t.Errorf("%d approvals hold sealed arguments, want the two that are pending", sealed)
		}
		aged := fmt.Sprintf("UPDATE approvals SET expires_at = created_at WHERE id <> '%s'", freshID)
		if _, err := db.ExecContext(t.Context(), aged); err != nil {
			t.Fatal(err)
		}

		s.Restart()
		s.Admin.Get("/approvals").OK().Expect("approvals.#.arguments",
			[]string{fmt.Sprintf(`{"channel":%q,"text":"fresh"}`, channel)})
		s.Admin.Post("/approvals/"+oldID+"/approve", nil).Fails("conflict", "expired")
		agent.Call("send_chat_message", old).Fails("forbidden", "expired")
		agent.Call("send_chat_message", unused).Fails("forbidden", "expired")
		s.Admin.Post("/approvals/"+freshID+"/approve", nil).OK()
		agent.Call("send_chat_message", fresh).OK()
		expectChatHolds(s, channel, "fresh")
		testbed.Eventually(t, "all arguments are erased", func() bool { return count("sealed <> ''") == 0 })
	}, "MORTISE_PLUGINS=channels,messages")
}

// Nobody would repeat the call once it was approved.
func TestAScheduledCallAsksForNoApproval(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	installTeller(t, s)
	agent := withPolicy(s, s.Agent(), approveTeller)
	s.Admin.Patch("/plugins/teller", testbed.Args{"run_as": agent.Name}).OK()
	testbed.Eventually(t, "the call is refused", func() bool {
		return strings.Contains(s.Log(), "a scheduled call cannot wait")
	})
	s.Admin.Get("/approvals").OK().Expect("approvals.#", 0)
}

func TestApprovalsOnTheCommandLine(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := withPolicy(s, s.Grant(channel, s.Agent(), "operator"), approveChat)
		arguments := fmt.Sprintf(`{"channel":%q,"text":"from a shell"}`, channel)
		call := []string{"call", "--token", agent.Token, "send_chat_message", arguments}

		stdout, stderr, err := s.Command(call...)
		_, key, advised := strings.Cut(strings.TrimSpace(stderr), "add --key ")
		if err == nil || stdout != "" || !advised || !strings.Contains(stderr, "approval_pending") {
			t.Fatalf("want a failure that gives the key; got %v, %q and %q", err, stdout, stderr)
		}
		id := approvalID.FindStringSubmatch(stderr)[1]
		expectCommandSays(t, s, []string{"approvals"}, id, agent.Username, "messages.publish.v1")
		expectCommandSays(t, s, []string{"approvals", "show", id}, arguments)
		expectCommandSays(t, s, []string{"approvals", "approve", id}, "Approved")
		expectCommandSays(t, s, append(call, "--key", key), "from a shell")
		expectCommandSays(t, s, []string{"approvals", "--settled"}, id, "used")

		id = heldCall(t, agent, "send_chat_message", chatLine(channel, "another"))
		expectCommandSays(t, s, []string{"approvals", "deny", id}, "never run")
		expectChatHolds(s, channel, "from a shell")
	})
}
