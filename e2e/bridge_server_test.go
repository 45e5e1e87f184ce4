package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

// A remoteServer is an MCP server on loopback whose JSON a test writes itself.
// It has sessions, and lists one tool to a page.
type remoteServer struct {
	*httptest.Server

	mu          sync.Mutex
	definitions map[string]string
	// answers hold a response's result or error. A tool without one hangs up.
	answers map[string]string
	session int
	down    bool
	// calls holds each call's parameters, and heard every header and body.
	calls []gjson.Result
	heard strings.Builder
}

const (
	plainTool   = `"description":"Does it.","inputSchema":{"type":"object","properties":{"n":{"type":"integer"}}}`
	plainAnswer = `"result":{"content":[{"type":"text","text":"done"}]}`
)

func newRemoteServer(t *testing.T) *remoteServer {
	r := &remoteServer{definitions: map[string]string{}, answers: map[string]string{}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

func (r *remoteServer) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *remoteServer) offer(name, members, answer string) {
	r.locked(func() { r.definitions[name], r.answers[name] = fmt.Sprintf(`{"name":%q,%s}`, name, members), answer })
}

func (r *remoteServer) called() (calls []gjson.Result) {
	r.locked(func() { calls = slices.Clone(r.calls) })
	return calls
}

func (r *remoteServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	message := gjson.ParseBytes(body)
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintln(&r.heard, request.Header, message)
	session, method := fmt.Sprint("session-", r.session), message.Get("method").String()
	var answer string
	switch {
	case r.down:
	case method == "initialize":
		w.Header().Set("Mcp-Session-Id", session)
		answer = `"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"r","version":"1"}}`
	case request.Header.Get("Mcp-Session-Id") != session:
		w.WriteHeader(http.StatusNotFound)
		return
	case method == "tools/list":
		answer = r.page(message.Get("params.cursor").String())
	case method == "tools/call":
		r.calls = append(r.calls, message.Get("params"))
		answer = r.answers[message.Get("params.name").String()]
	default:
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if answer == "" {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, message.Get("id").Raw, answer)
}

func (r *remoteServer) page(cursor string) string {
	for _, name := range slices.Sorted(maps.Keys(r.definitions)) {
		if name > cursor {
			return fmt.Sprintf(`"result":{"tools":[%s],"nextCursor":%q}`, r.definitions[name], name)
		}
	}
	return `"result":{"tools":[]}`
}

// bridgeCommand runs `mortise bridge`, and returns what it printed.
func bridgeCommand(t *testing.T, s *testbed.Server, args ...string) string {
	t.Helper()
	stdout, stderr, err := s.Command(append([]string{"bridge"}, args...)...)
	if err != nil {
		t.Fatalf("bridge %q: %v\n%s%s", args, err, stdout, stderr)
	}
	return stdout
}

func bridgeRefuses(t *testing.T, s *testbed.Server, reason string, args ...string) string {
	t.Helper()
	stdout, stderr, err := s.Command(append([]string{"bridge"}, args...)...)
	if err == nil || !strings.Contains(stderr, reason) {
		t.Errorf("bridge %q should fail with %q; it gave %v\n%s%s", args, reason, err, stdout, stderr)
	}
	return stderr
}

// acceptanceIn returns the arguments of the command that a review suggests.
func acceptanceIn(t *testing.T, review string) []string {
	t.Helper()
	line := regexp.MustCompile(`accept \w+ [0-9a-f]{32}`).FindString(review)
	if line == "" {
		t.Fatalf("the review offers nothing to accept:\n%s", review)
	}
	return strings.Fields(line)
}

func startForBridge(t *testing.T) *testbed.Server {
	t.Parallel()
	return testbed.Start(t, testbed.Options{})
}
