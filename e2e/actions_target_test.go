package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// An actionTarget is a loopback server that is registered as a target.
type actionTarget struct {
	t      *testing.T
	name   string
	bearer string
	// settings is the body that registered it.
	settings testbed.Args

	mutex    sync.Mutex
	received []targetRequest
}

type targetRequest struct {
	header http.Header
	body   string
}

// A targetAnswer answers a target's nth request, counted from 1.
type targetAnswer func(w http.ResponseWriter, r targetRequest, nth int)

func answerRestarted(w http.ResponseWriter, _ targetRequest, _ int) {
	_, _ = fmt.Fprint(w, "restarted")
}

func newActionTarget(t *testing.T, s *testbed.Server, answer targetAnswer) *actionTarget {
	target := &actionTarget{t: t, name: testbed.Name("target"), bearer: testbed.Name("bearer-secret")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := targetRequest{header: r.Header, body: string(body)}
		target.mutex.Lock()
		target.received = append(target.received, request)
		nth := len(target.received)
		target.mutex.Unlock()
		answer(w, request, nth)
	}))
	t.Cleanup(server.Close)
	target.settings = testbed.Args{"url": server.URL, "allow_private": true, "bearer_token": target.bearer}
	s.Admin.Put("/action-targets/"+target.name, target.settings).OK()
	return target
}

// newHeldTarget returns a target that answers nothing until it is released.
func newHeldTarget(t *testing.T, s *testbed.Server) (target *actionTarget, release func()) {
	released := make(chan struct{})
	target = newActionTarget(t, s, func(w http.ResponseWriter, r targetRequest, nth int) {
		<-released
		answerRestarted(w, r, nth)
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return target, release
}

func (target *actionTarget) requests() []targetRequest {
	target.mutex.Lock()
	defer target.mutex.Unlock()
	return slices.Clone(target.received)
}

func (target *actionTarget) await(count int) {
	target.t.Helper()
	testbed.Eventually(target.t, "the target is called", func() bool { return len(target.requests()) >= count })
}

// got ends the test unless the target has had exactly so many requests.
func (target *actionTarget) got(count int) []targetRequest {
	target.t.Helper()
	requests := target.requests()
	if len(requests) != count {
		target.t.Fatalf("the target got %d requests, want %d: %v", len(requests), count, requests)
	}
	return requests
}

func (target *actionTarget) action() testbed.Args {
	return testbed.Args{"label": "Restart", "type": "http", "target": target.name}
}

func cardWithActions(actions ...testbed.Args) testbed.Args {
	return testbed.Args{"title": "db-3 is down", "actions": actions}
}

// offer publishes a firing notification with these actions, and returns its id.
func (r chatRoom) offer(actions ...testbed.Args) string {
	return r.notify(cardWithActions(actions...), "firing").OK().Text("notification.id")
}

// invoke calls a notification's first action as the room's agent.
func (r chatRoom) invoke(id, key string) *testbed.Reply {
	return r.agent.WithKey(key).Post("/notifications/"+id+"/actions/0", nil)
}

// settled waits until a notification's first action has an outcome.
func (r chatRoom) settled(t *testing.T, id string) (got *testbed.Reply) {
	t.Helper()
	testbed.Eventually(t, "the action has an outcome", func() bool {
		got = r.agent.Get("/notifications/" + id).OK()
		return got.Text("notification.actions.0.status") != "pending"
	})
	return got
}
