// Package testbed runs the real mortise binary for end-to-end tests.
//
// A test picks a server, makes callers, and checks their replies:
//
//	func TestAgentReadsWhatItPosted(t *testing.T) {
//		testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
//			agent, channel := s.Agent(), s.Channel()
//			s.Grant(channel, agent, "operator")
//			args := testbed.Args{"channel": channel, "text": "hello"}
//			id := agent.Mutate("messages.publish.v1", args).OK().Text("message.id")
//			agent.Get("/messages/"+id).OK().Expect("message.text", "hello")
//			s.Agent().Get("/messages/" + id).Fails("not_found")
//		})
//	}
//
// Starting a server is the main cost of a test, so prefer, in this order:
//
//   - [Shared]: one server for each database, with the default plugins. A test
//     there touches only the people, agents and channels that it made.
//   - [Pool]: the same, for a family of tests that needs other settings or plugins.
//   - [Each]: a server of the test's own on each database, to stop or reconfigure.
//   - [Start]: one server, on SQLite unless the options say otherwise.
//
// The first three make the test parallel, so it must not call t.Parallel itself.
// A server's log is shown when its test fails, and a data race in it fails the test.
//
// The go command cannot see which sources the binaries are built from, so run
// these tests with -count=1.
package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testdb"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = time.Minute

// keeperScript waits for the test process to end, however it ends, and then
// removes the scratch directory and kills its own process group, which holds
// nothing but the servers and builds started here.
const keeperScript = `read -r _; rm -rf "$1"; kill -KILL 0`

var (
	// scratch holds binaries, data directories and logs.
	scratch string
	// keepersGroup is the process group that every server and build joins.
	keepersGroup int
	// pooled holds the nodes that outlive the test that started them.
	pooled sync.Map
	names  atomic.Int64
)

// Main runs a package's tests, leaves no process or file behind, and returns
// the exit code.
func Main(m *testing.M) int {
	release, err := startKeeper()
	if err != nil {
		fmt.Fprintln(os.Stderr, "testbed:", err)
		return 1
	}
	defer release()
	code := testdb.Main(m)
	for key := range pooled.Range {
		if log := key.(*node).readLog(); showsRace(log) {
			fmt.Fprintf(os.Stderr, "testbed: a shared server had a data race:\n%s", log)
			code = 1
		}
	}
	return code
}

func startKeeper() (release func(), err error) {
	if scratch, err = os.MkdirTemp("", "mortise-"); err != nil {
		return nil, err
	}
	keeper := exec.Command("/bin/sh", "-c", keeperScript, "keeper", scratch)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	keepersGroup = keeper.Process.Pid
	return func() {
		for key := range pooled.Range {
			key.(*node).kill()
		}
		_ = lifeline.Close()
		_ = keeper.Wait()
	}, nil
}

func inKeepersGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: keepersGroup}
}

// Each runs test in parallel on each database, with a server of its own. The
// settings are variables such as "MORTISE_RATE_LIMIT=5".
func Each(t *testing.T, test func(t *testing.T, s *Server), settings ...string) {
	t.Helper()
	t.Parallel()
	testdb.EachKind(t, func(t *testing.T, kind testdb.Kind) {
		t.Parallel()
		test(t, Start(t, Options{DatabaseURL: kind.Create(t), Env: settings}))
	})
}

var defaultPool Pool

// Shared runs test in parallel on each database, with a server that other
// tests use at the same time.
func Shared(t *testing.T, test func(t *testing.T, s *Server)) {
	t.Helper()
	defaultPool.Each(t, test)
}

// A Pool is one server for each database, started when first needed and shared
// by every test that asks. Declare it as a package variable.
type Pool struct {
	// Env holds variables such as "MORTISE_PLUGINS=channels".
	Env []string
	// Setup, if set, prepares each server once.
	Setup func(t *testing.T, s *Server)

	mu    sync.Mutex
	nodes map[testdb.Kind]*node
}

// Each runs test in parallel on each of the pool's servers.
func (p *Pool) Each(t *testing.T, test func(t *testing.T, s *Server)) {
	t.Helper()
	t.Parallel()
	testdb.EachKind(t, func(t *testing.T, kind testdb.Kind) {
		t.Parallel()
		test(t, p.On(t, kind))
	})
}

// On returns the pool's server on one kind of database.
func (p *Pool) On(t *testing.T, kind testdb.Kind) *Server {
	t.Helper()
	kind.Require(t)
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := p.nodes[kind]; n != nil {
		return watch(t, n)
	}
	n := newNode(t, Options{DatabaseURL: kind.CreateLasting(t), Env: p.Env})
	pooled.Store(n, nil)
	s := watch(t, n)
	s.launch()
	if p.Setup != nil {
		p.Setup(t, s)
	}
	if p.nodes == nil {
		p.nodes = map[testdb.Kind]*node{}
	}
	p.nodes[kind] = n
	return s
}

// Name returns a name that starts with prefix and that no other test has. It
// suits a person, an agent, a scope or an idempotency key.
func Name(prefix string) string {
	return fmt.Sprintf("%s-%05d", prefix, names.Add(1))
}

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v in vain until %s", patience, what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
