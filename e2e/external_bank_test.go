package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// tellerPool serves the teller beside the default plugins.
var tellerPool = testbed.Pool{Setup: installTeller}

func installTeller(t *testing.T, s *testbed.Server) {
	t.Helper()
	s.Install(testbed.Build(t, "e2e/testdata/teller")).OK()
}

// tellerAgent returns an agent to which the teller's tools are open.
func tellerAgent(s *testbed.Server) *testbed.Caller {
	return withPolicy(s, s.Agent(), testbed.Args{"open": []string{"teller.*"}})
}

// withPolicy replaces an agent's policy, and returns the agent.
func withPolicy(s *testbed.Server, agent *testbed.Caller, policy testbed.Args) *testbed.Caller {
	s.Admin.Put("/agents/"+agent.Name+"/policy", policy).OK()
	return agent
}

// A bank is the outside system that the teller calls. It answers each visit
// with that visit's number.
type bank struct {
	t   *testing.T
	url string
	// status, unless it is zero, replaces 200.
	status atomic.Int32
	// release lets the visits that are held, and all later ones, be answered.
	release func()

	mutex  sync.Mutex
	visits []http.Header
}

func newBank(t *testing.T) *bank {
	b := newSlowBank(t)
	b.release()
	return b
}

// newSlowBank returns a bank that holds every visit until it is released.
func newSlowBank(t *testing.T) *bank {
	gate := make(chan struct{})
	b := &bank{t: t, release: sync.OnceFunc(func() { close(gate) })}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mutex.Lock()
		b.visits = append(b.visits, r.Header)
		number := len(b.visits)
		b.mutex.Unlock()
		<-gate
		if status := b.status.Load(); status != 0 {
			w.WriteHeader(int(status))
		}
		fmt.Fprintf(w, "visit %d", number)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(b.release)
	b.url = server.URL
	return b
}

// args returns arguments that name the bank, with a new idempotency key.
func (b *bank) args() testbed.Args {
	return testbed.Args{"url": b.url, "idempotency_key": testbed.Name("key")}
}

func (b *bank) seen() []http.Header {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.visits)
}

func (b *bank) expectVisits(want int) {
	b.t.Helper()
	if got := len(b.seen()); got != want {
		b.t.Fatalf("the bank had %d visits, want %d", got, want)
	}
}

// during starts a call, and returns once its handler has reached the bank.
func (b *bank) during(who *testbed.Caller, tool string, args testbed.Args) <-chan *testbed.Reply {
	b.t.Helper()
	before, reply := len(b.seen()), make(chan *testbed.Reply, 1)
	go func() { reply <- who.Call(tool, args) }()
	testbed.Eventually(b.t, "the handler has reached the bank", func() bool { return len(b.seen()) > before })
	return reply
}
