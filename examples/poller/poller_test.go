package main

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mortise/mortise/sdk"
	"github.com/mortise/mortise/sdk/sdktest"
)

const apiToken = "the-status-token"

// start runs the plugin against a status API that answers with what it is given
// to hold, and fails while that is empty.
func start(t *testing.T, answer *atomic.Value) *sdktest.Server {
	t.Helper()
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := answer.Load().(string); {
		case r.Header.Get("Authorization") != "Bearer "+apiToken:
			w.WriteHeader(http.StatusUnauthorized)
		case body == "":
			w.WriteHeader(http.StatusBadGateway)
		default:
			_, _ = io.WriteString(w, body)
		}
	}))
	t.Cleanup(api.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})

	server := sdktest.Start(t, sdktest.Options{
		Settings: config{URL: api.URL, Token: apiToken, Authority: string(authority), Channel: "ops"},
	})
	server.Channel("ops")
	return server
}

func TestTheScheduleRaisesEachIncidentOnce(t *testing.T) {
	t.Parallel()
	var answer atomic.Value
	answer.Store(`{"incidents":[{"id":"1","title":"Disk full"},{"id":"1","title":"Disk full"}]}`)
	server := start(t, &answer)
	agent := server.Agent("watcher").Grant("ops", "operator")
	raised := func() *sdktest.Reply { return server.Admin.Call("notifications.search.v1", nil) }

	server.Schedule(agent)
	server.Eventually("the incident is raised", func() bool { return raised().Int("notifications.#") > 0 })

	answer.Store(`{"incidents":[{"id":"1","title":"Disk full"},{"id":"2","title":"Queue stuck"}]}`)
	agent.Call("poller.poll.v1", sdktest.Args{"channel": "ops"}).Expect("raised", 1)
	server.Eventually("the next is raised", func() bool { return raised().Int("notifications.#") > 1 })
	raised().Expect("notifications.#.title", []string{"Queue stuck", "Disk full"})

	shown := server.Admin.Request(http.MethodGet, "/plugins/poller", nil).OK().JSON
	if strings.Contains(shown+server.Log(), apiToken) {
		t.Error("the token is shown or logged")
	}
}

func TestAFailedPollLeavesItsKeyFree(t *testing.T) {
	t.Parallel()
	var answer atomic.Value
	server := start(t, &answer)
	agent := server.Agent("watcher").Grant("ops", "operator").WithKey("poll-1")

	agent.Call("poller.poll.v1", sdktest.Args{"channel": "ops"}).Fails(sdk.Unavailable, "502")
	answer.Store(`{"incidents":[{"id":"1","title":"Disk full"}]}`)
	agent.Call("poller.poll.v1", sdktest.Args{"channel": "ops"}).Expect("raised", 1)

	// No channel guards the list, so it is closed to all but administrators.
	server.Admin.Call("poller.incidents.v1", nil).Expect("incidents.0.id", "1")
	agent.Call("poller.incidents.v1", nil).Fails(sdk.NotFound)
}
