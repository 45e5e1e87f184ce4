package testbed

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// shownLogBytes is how much of a log's end a failing test shows.
const shownLogBytes = 16 << 10

// A Server is one test's hold on a `mortise serve` process.
type Server struct {
	// Admin is the person "admin", with the token of the first start.
	Admin *Caller

	t    testing.TB
	node *node
	// logStart is how much had been logged before this test came.
	logStart int
}

// Start starts a server that lasts as long as the test.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	s := prepare(t, options)
	s.launch()
	return s
}

// StartFails checks that a server refuses to start, and returns what it said.
func StartFails(t testing.TB, options Options) string {
	t.Helper()
	s := prepare(t, options)
	err := s.node.start()
	if _, refused := errors.AsType[*exec.ExitError](err); !refused {
		t.Fatalf("the server should exit with a failure; starting it gave: %v", err)
	}
	return s.Log()
}

func prepare(t testing.TB, options Options) *Server {
	t.Helper()
	n := newNode(t, options)
	t.Cleanup(func() { _ = os.RemoveAll(n.home) })
	s := watch(t, n)
	t.Cleanup(n.kill)
	return s
}

// watch ties a node's log to the outcome of a test.
func watch(t testing.TB, n *node) *Server {
	s := &Server{t: t, node: n, logStart: len(n.readLog())}
	s.readAdminToken()
	t.Cleanup(func() {
		log := s.Log()
		if showsRace(log) {
			t.Errorf("the server had a data race:\n%s", log)
		} else if t.Failed() {
			t.Logf("the server's log ends:\n%s", log[max(0, len(log)-shownLogBytes):])
		}
	})
	return s
}

func (s *Server) launch() {
	s.t.Helper()
	if err := s.node.start(); err != nil {
		s.t.Fatal(err)
	}
	s.readAdminToken()
}

// readAdminToken sets Admin, once the data directory has the token.
func (s *Server) readAdminToken() {
	token, err := os.ReadFile(s.node.dataPath("admin.token"))
	if err == nil && s.Admin == nil {
		s.Admin = s.As(strings.TrimSpace(string(token)))
		s.Admin.Username = "admin"
	}
}

// URL returns the server's address, which changes at a restart and is empty
// while the server is down.
func (s *Server) URL() string {
	if url := s.node.url.Load(); url != nil {
		return *url
	}
	return ""
}

// Options returns how the server was started, with its data directory filled in.
func (s *Server) Options() Options { return s.node.options }

// PID returns the id of the server's process.
func (s *Server) PID() int { return s.node.process.Pid }

// Log returns what the server has printed, on both streams, during this test.
func (s *Server) Log() string { return s.node.readLog()[s.logStart:] }

// Kill ends the server with SIGKILL.
func (s *Server) Kill() {
	s.t.Helper()
	s.requireOwn()
	s.node.kill()
}

// Stop sends SIGTERM and checks that the server then exits cleanly.
func (s *Server) Stop() {
	s.t.Helper()
	s.requireOwn()
	if err := s.node.process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatalf("stopping the server: %v", err)
	}
	select {
	case <-s.node.exited:
	case <-time.After(patience):
		s.t.Fatalf("the server still runs %v after SIGTERM", patience)
	}
	if s.node.exitErr != nil {
		s.t.Fatalf("after SIGTERM the server ended with %v", s.node.exitErr)
	}
}

// Restart stops the server if it runs and starts it again on the same data,
// with these variables added. Its callers follow it to the new address.
func (s *Server) Restart(settings ...string) {
	s.t.Helper()
	if s.URL() != "" {
		s.Stop()
	}
	s.node.options.Env = slices.Concat(s.node.options.Env, settings)
	s.launch()
}

func (s *Server) requireOwn() {
	s.t.Helper()
	if _, shared := pooled.Load(s.node); shared {
		s.t.Fatal("other tests need this server; use testbed.Each or testbed.Start")
	}
}

// SecondNode starts another server on the same PostgreSQL database, with a copy
// of this one's data directory. See [Caller.On].
func (s *Server) SecondNode() *Server {
	s.t.Helper()
	options := s.Options()
	if options.DatabaseURL == "" {
		s.t.Fatal("a second node needs PostgreSQL")
	}
	options.DataDir = ""
	second := prepare(s.t, options)
	// Unlike os.CopyFS, cp keeps the files' modes, which guard the secrets.
	cp := exec.Command("cp", "-Rp", s.Options().DataDir, second.Options().DataDir)
	if output, err := cp.CombinedOutput(); err != nil {
		s.t.Fatalf("copying the data directory: %v\n%s", err, output)
	}
	second.launch()
	return second
}

// Install stages a binary from [Build], and asks the server to install it with
// all that it asks for, even on a system that has no sandbox.
func (s *Server) Install(binary string) *Reply {
	s.t.Helper()
	return s.Admin.Post("/plugins", Args{"sha256": s.Stage(binary), "approve": true, "unconfined": true})
}

// Stage copies a binary to where the server keeps plugins, and returns its SHA-256.
func (s *Server) Stage(binary string) string {
	s.t.Helper()
	content, err := os.ReadFile(binary)
	if err != nil {
		s.t.Fatal(err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	directory := s.Admin.Get("/plugins").OK().Text("directory")
	staged := filepath.Join(directory, Name("staged"))
	err = errors.Join(
		os.MkdirAll(directory, 0o700),
		os.WriteFile(staged, content, 0o700),
		os.Rename(staged, filepath.Join(directory, sum)),
	)
	if err != nil {
		s.t.Fatal(err)
	}
	return sum
}

// Command runs the mortise binary with these arguments, beside the server and
// with its settings. The error is an *exec.ExitError if the command failed.
func (s *Server) Command(args ...string) (stdout, stderr string, err error) {
	var out, complaints bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), s.node.binary, args...)
	cmd.Dir, cmd.Env = s.node.home, s.node.environment()
	cmd.Stdout, cmd.Stderr = &out, &complaints
	err = cmd.Run()
	return out.String(), complaints.String(), err
}
