// Package sdktest tests a plugin against the real core, with a temporary
// database, the bundled plugins and the sandbox of a production server.
//
//	func TestViewerCannotAdd(t *testing.T) {
//		server := sdktest.Start(t)
//		server.Channel("ops")
//		viewer := server.Agent("bot").Grant("ops", "viewer")
//		viewer.Call("notes.add.v1", sdktest.Args{"channel": "ops", "text": "hi"}).Fails(sdk.Forbidden)
//	}
//
// The core may run a mutation again, so here every one that is not external runs
// twice, follow-ups and scheduled calls included. The test fails if the two runs
// read, return or stage different things, if they send a request through Go's
// default HTTP transport, or if they change the plugin's directory. Other side
// effects simply happen twice.
package sdktest

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/internal/rehearsal"
	"github.com/mortise/mortise/internal/workbench"
)

// Options say more about what [Start] runs.
type Options struct {
	// Package is the directory of the plugin's main package, by default the test's.
	Package string
	// Settings are the plugin's: its own struct, or [Args].
	Settings any
	// Open holds patterns of the external tools that no scope guards and that more
	// than administrators may call, such as "weather.*".
	Open []string
	// With holds the directories of other plugins that this one needs, in order.
	With []string
}

// A Server is a core that runs the plugin, until its test ends.
type Server struct {
	// Admin is the person who administers it.
	Admin *Caller

	t      testing.TB
	bench  *workbench.Bench
	log    *journal
	plugin string
}

// Start builds the plugin and installs it in a new server, with all that it asks
// for approved. It takes at most one Options. A test that fails shows the log.
func Start(t testing.TB, options ...Options) *Server {
	t.Helper()
	if len(options) > 1 {
		t.Fatal("sdktest.Start takes at most one Options")
	}
	chosen := append(options, Options{})[0]

	s := &Server{t: t, log: &journal{t: t}}
	s.open()
	for _, directory := range chosen.With {
		s.install(directory, nil)
	}
	s.plugin = s.install(chosen.Package, chosen.Settings)
	if chosen.Open != nil {
		s.grant(fleet.Grants{Open: chosen.Open})
	}
	return s
}

func (s *Server) open() {
	s.t.Helper()
	bundled, err := bundledSpecs()
	s.check(err)
	s.bench, err = workbench.Open(s.t.Context(), workbench.Options{
		Listen:  "127.0.0.1:0",
		DataDir: filepath.Join(s.t.TempDir(), "data"),
		Bundled: bundled,
		Version: "sdktest",
		Log:     hclog.New(&hclog.LoggerOptions{Level: hclog.Debug, Output: s.log}),
	})
	s.check(err)
	s.t.Cleanup(func() {
		if err := s.bench.Close(); err != nil {
			s.t.Errorf("stopping the server: %v", err)
		}
		if s.t.Failed() {
			s.t.Logf("the server's log:\n%s", s.Log())
		}
	})
	s.Admin = &Caller{Username: "admin", Token: s.bench.AdminToken, server: s}
}

// builds holds a func() ([]byte, error) for each directory, so that all of a
// package's tests share one build.
var builds sync.Map

func (s *Server) install(directory string, settings any) (name string) {
	s.t.Helper()
	directory, err := filepath.Abs(directory)
	s.check(err)
	build, _ := builds.LoadOrStore(directory, sync.OnceValues(func() ([]byte, error) {
		return workbench.Build(context.Background(), directory, rehearsal.LinkerFlag)
	}))
	binary, err := build.(func() ([]byte, error))()
	s.check(err)
	plugin, err := s.bench.Install(s.t.Context(), binary, settings)
	s.check(err)
	s.check(plugin.Running())
	return plugin.Name
}

func (s *Server) grant(grants fleet.Grants) {
	s.t.Helper()
	_, err := s.bench.Grant(s.t.Context(), s.plugin, grants)
	s.check(err)
}

// check ends the test on an error.
func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// URL returns the server's address, for a client of the test's own.
func (s *Server) URL() string { return s.bench.URL() }

// Log returns what the server and its plugins have logged so far.
func (s *Server) Log() string { return s.log.String() }

// Channel makes a private channel, and returns a caller with its publishing token.
func (s *Server) Channel(name string) (publisher *Caller) {
	s.t.Helper()
	made := s.Admin.Request(http.MethodPost, "/channels", Args{"name": name, "visibility": "private"})
	return &Caller{Token: made.Text("publishing_token"), server: s}
}

// Schedule starts the plugin's schedules, as an agent. Each runs at once, and
// then at its intervals.
func (s *Server) Schedule(agent *Caller) {
	s.t.Helper()
	s.grant(fleet.Grants{RunAs: &agent.Username})
}

// Eventually waits until done reports true, as it may have to for a follow-up or
// a scheduled call. After half a minute it ends the test.
func (s *Server) Eventually(what string, done func() bool) {
	s.t.Helper()
	const patience = 30 * time.Second
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited %v in vain until %s", patience, what)
		}
	}
}

// A journal keeps the server's log. A failed rehearsal shows there whoever made
// the call, so this is where it fails the test.
type journal struct {
	t    testing.TB
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(entry []byte) (int, error) {
	if strings.Contains(string(entry), rehearsal.Verdict) {
		j.t.Errorf("%s", entry)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(entry)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}
