package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

var triageReceivers = map[string]string{
	"webhook": `
    webhook_configs:
      - url: %s
`,
	"slack": `
    slack_configs:
      - api_url: %s
        send_resolved: true
        fields:
          - title: mortise_action_restart
            value: '{{ .CommonAnnotations.mortise_action_restart }}'
          - title: mortise_action_restart_context
            value: '{{ .CommonAnnotations.mortise_action_restart_context }}'
`,
}

// A triageStory is a channel, an agent that works there, and a target.
type triageStory struct {
	hookSender
	agent  *testbed.Caller
	target string

	mu        sync.Mutex
	callbacks []string
}

func newTriageStory(t *testing.T, s *testbed.Server, targetStatus int) *triageStory {
	story := &triageStory{hookSender: newHookSender(s), target: testbed.Name("target")}
	story.agent = s.Grant(story.channel, s.Agent(), "operator")
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		story.mu.Lock()
		defer story.mu.Unlock()
		story.callbacks = append(story.callbacks, string(body))
		w.WriteHeader(targetStatus)
	}))
	t.Cleanup(target.Close)
	s.Admin.Put("/action-targets/"+story.target, testbed.Args{"url": target.URL, "allow_private": true}).OK()
	return story
}

func (story *triageStory) annotations() testbed.Args {
	return testbed.Args{
		"summary":                        "The API is down",
		"mortise_action_restart":         story.target,
		"mortise_action_restart_context": `{"unit":"api.s3cret"}`,
	}
}

func (story *triageStory) startAgent(t *testing.T) triageProgram {
	env := []string{"MORTISE_URL=" + story.server.URL(), "MORTISE_TOKEN=" + story.agent.Token}
	program := startTriageProgram(t, testbed.Build(t, "examples/triage-agent"), env)
	program.await(t, "waiting for alerts")
	return program
}

// awaitActivity waits for a step that matches a gjson condition.
func (story *triageStory) awaitActivity(t *testing.T, condition string) {
	t.Helper()
	testbed.Eventually(t, "a step with "+condition, func() bool {
		return story.search("").Int("notifications.#") > 0 && story.only().Get("activity.#("+condition+")").Exists()
	})
}

// finishedRun returns the history of the agent's one run.
func (story *triageStory) finishedRun(t *testing.T) *testbed.Reply {
	t.Helper()
	var runs *testbed.Reply
	testbed.Eventually(t, "the run to finish", func() bool {
		runs = story.agent.Call("runs.list.v1", nil).OK()
		return runs.Get("runs.0.finished_at").Exists()
	})
	return story.agent.Call("runs.get.v1", testbed.Args{"run_id": runs.Expect("runs.#", 1).Text("runs.0.id")}).OK()
}

func (story *triageStory) expectOneRestart(t *testing.T) {
	t.Helper()
	story.mu.Lock()
	defer story.mu.Unlock()
	if len(story.callbacks) != 1 || gjson.Get(story.callbacks[0], "context.unit").Str != "api.s3cret" {
		t.Errorf("want one callback, with the context; got %q", story.callbacks)
	}
}

var triageHistory = []string{
	"runs.start.v1", "notifications.set_state.v1", "notifications.invoke_action.v1",
	"notifications.record_outcome.v1", "runs.record.v1", "runs.finish.v1",
}

func TestTheTriageAgentRestartsOnceForARealAlert(t *testing.T) {
	findAlertmanager(t)
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		for name, receiver := range triageReceivers {
			t.Run(name, func(t *testing.T) { playTriage(t, s, receiver) })
		}
	})
}

func playTriage(t *testing.T, s *testbed.Server, receiver string) {
	story := newTriageStory(t, s, http.StatusOK)
	manager := startAlertmanager(t, fmt.Sprintf(receiver, s.URL()+"/hooks/"+story.token))
	story.startAgent(t)

	alert := testbed.Args{
		"labels":      testbed.Args{"alertname": "APIDown", "severity": "critical"},
		"annotations": story.annotations(),
		"startsAt":    time.Now().Add(-time.Minute),
	}
	manager.post(t, alert, time.Now().Add(time.Hour))
	story.awaitActivity(t, `event=="action_succeeded"`)
	testbed.Eventually(t, "Alertmanager to repeat itself", func() bool {
		events := story.only().Expect("notification.state", "acknowledged").Texts("activity.#.event")
		return events[len(events)-1] == "repeated"
	})
	manager.post(t, alert, time.Now())

	run := story.finishedRun(t).Expect("run.state", "completed").Expect("events.#.tool", triageHistory)
	shown := story.only().Expect("notification.state", "resolved").Expect("notification.severity", "critical").
		Expect("notification.actions.#.status", []string{"succeeded"}).
		Expect(`activity.#(event=="action_succeeded").run_id`, run.Text("run.id"))
	run.Expect("events.4.notification_id", shown.Text("notification.id"))
	story.expectOneRestart(t)
	if strings.Contains(shown.Body+run.Body+s.Log(), "s3cret") {
		t.Error("the action's context is shown")
	}
}

func TestAKilledTriageAgentResumesItsRun(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		story := newTriageStory(t, s, http.StatusOK)
		story.send(hookAlerts("firing", 1, story.annotations())).OK()
		first := story.startAgent(t)
		story.awaitActivity(t, `event=="action_invoked"`)
		first.kill()

		story.startAgent(t)
		story.awaitActivity(t, `event=="action_succeeded"`)
		story.send(hookAlerts("resolved", 1, story.annotations())).OK()
		story.finishedRun(t).Expect("run.state", "completed").Expect("events.#.tool", triageHistory)
		story.expectOneRestart(t)
	})
}

func TestTheTriageAgentGivesUpWhenTheRestartFails(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		story := newTriageStory(t, s, http.StatusForbidden)
		story.startAgent(t)
		story.send(hookAlerts("firing", 1, story.annotations())).OK()
		story.finishedRun(t).Expect("run.state", "failed")
		story.expectOneRestart(t)
	})
}

func TestTheTriageAgentLeavesAnAlertThatIsAcknowledgedWhileItIsBusy(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		story := newTriageStory(t, s, http.StatusOK)
		slow, release := newHeldTarget(t, s)
		card := cardWithActions(slow.action())
		firing := testbed.Args{"channel": story.channel, "state": "firing", "card": card}
		s.Admin.Call("notifications.publish.v1", firing).OK()
		second := s.Admin.Call("notifications.publish.v1", firing).OK().Text("notification.id")
		program := story.startAgent(t)
		slow.await(1)
		s.Admin.Call("notifications.set_state.v1", testbed.Args{"id": second, "state": "acknowledged"}).OK()
		release()
		program.await(t, "somebody else has acknowledged")
		slow.got(1)
	})
}
