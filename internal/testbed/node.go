package testbed

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Options say how to start a server. The zero value is a new installation on
// SQLite, on a free loopback port, with no rate limits.
type Options struct {
	// DatabaseURL comes from package testdb.
	DatabaseURL string
	// DataDir is by default a directory that does not exist yet.
	DataDir string
	// Env holds variables such as "MORTISE_RATE_LIMIT=5", which beat the defaults.
	Env []string
	// Args follow "serve".
	Args []string
}

// A node is a data directory and the process, if any, that now serves it.
type node struct {
	options Options
	binary  string
	// home holds the log, the temporary files and by default the data directory.
	home    string
	process *os.Process
	// exited closes once the process has ended and exitErr is set.
	exited  chan struct{}
	exitErr error
	// url is nil while no process listens, so that no request goes to a port
	// that something else may have taken since.
	url atomic.Pointer[string]
}

func newNode(t testing.TB, options Options) *node {
	t.Helper()
	binary := Binary(t)
	home, err := os.MkdirTemp(scratch, "")
	if err != nil {
		t.Fatal(err)
	}
	if options.DataDir == "" {
		options.DataDir = filepath.Join(home, "data")
	}
	return &node{options: options, binary: binary, home: home}
}

func (n *node) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "MORTISE_")
	})
	defaults := []string{
		"MORTISE_LISTEN=127.0.0.1:0",
		"MORTISE_DATA_DIR=" + n.options.DataDir,
		"MORTISE_RATE_LIMIT=0",
		"MORTISE_TOOL_RATE_LIMIT=0",
		"TMPDIR=" + n.home,
		"GORACE=atexit_sleep_ms=0",
	}
	if n.options.DatabaseURL != "" {
		defaults = append(defaults, "MORTISE_DATABASE_URL="+n.options.DatabaseURL)
	}
	return slices.Concat(inherited, defaults, n.options.Env)
}

// start returns once the server is ready, or with the reason why it is not.
func (n *node) start() error {
	log, err := os.OpenFile(n.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	_ = os.Remove(n.dataPath("server.url"))

	cmd := exec.Command(n.binary, append([]string{"serve"}, n.options.Args...)...)
	cmd.Dir, cmd.Env = n.home, n.environment()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = inKeepersGroup()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = cmd.Process, exited
	go func() {
		n.exitErr = cmd.Wait()
		n.url.Store(nil)
		close(exited)
	}()
	return n.awaitReady()
}

func (n *node) awaitReady() error {
	timeout := time.After(patience)
	for {
		if url, ready := n.probe(); ready {
			n.url.Store(&url)
			return nil
		}
		select {
		case <-n.exited:
			return errors.Join(errors.New("the server ended as it started"), n.exitErr)
		case <-timeout:
			return fmt.Errorf("the server is not ready after %v", patience)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (n *node) probe() (url string, ready bool) {
	written, err := os.ReadFile(n.dataPath("server.url"))
	if err != nil {
		return "", false
	}
	url = strings.TrimRight(string(written), "/\n")
	response, err := client.Get(url + "/readyz")
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	return url, response.StatusCode == http.StatusOK
}

func (n *node) kill() {
	if n.process != nil {
		n.url.Store(nil)
		_ = n.process.Kill()
		<-n.exited
	}
}

func (n *node) dataPath(name string) string { return filepath.Join(n.options.DataDir, name) }

func (n *node) logPath() string { return filepath.Join(n.home, "log") }

func (n *node) readLog() string {
	log, _ := os.ReadFile(n.logPath())
	return string(log)
}

func showsRace(log string) bool { return strings.Contains(log, "WARNING: DATA RACE") }
