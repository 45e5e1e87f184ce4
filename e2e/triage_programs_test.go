package e2e

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/internal/prerequisite"
	"github.com/mortise/mortise/internal/testbed"
)

// A triageProgram is a process of the story, other than the server.
type triageProgram struct {
	logPath string
	// kill ends it with SIGKILL, and waits for that.
	kill func()
}

func startTriageProgram(t *testing.T, path string, env []string, args ...string) triageProgram {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{}, env...), log, log
	program := triageProgram{logPath: log.Name(), kill: func() {
		cancel()
		_ = cmd.Wait()
	}}
	t.Cleanup(func() {
		program.kill()
		if t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(path), program.log())
		}
	})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return program
}

func (p triageProgram) log() string {
	content, _ := os.ReadFile(p.logPath)
	return string(content)
}

// await waits for the log to match a pattern, and returns the submatches.
func (p triageProgram) await(t *testing.T, pattern string) (match []string) {
	t.Helper()
	testbed.Eventually(t, "a log line like "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.log())
		return match != nil
	})
	return match
}

const alertmanagerConfig = `
route:
  receiver: mortise
  group_by: [alertname]
  group_wait: 10ms
  group_interval: 200ms
  repeat_interval: 200ms
receivers:
  - name: mortise
`

type alertmanager struct {
	url string
}

func findAlertmanager(t *testing.T) string {
	t.Helper()
	path, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		prerequisite.Missing(t, "MORTISE_TEST_REQUIRE_ALERTMANAGER", err)
	}
	return path
}

// startAlertmanager runs one on loopback, with no cluster and with this receiver.
func startAlertmanager(t *testing.T, receiver string) alertmanager {
	t.Helper()
	directory := t.TempDir()
	config := filepath.Join(directory, "alertmanager.yml")
	if err := os.WriteFile(config, []byte(alertmanagerConfig+receiver), 0o600); err != nil {
		t.Fatal(err)
	}
	program := startTriageProgram(t, findAlertmanager(t), nil,
		"--config.file="+config, "--storage.path="+directory, "--cluster.listen-address=",
		"--web.listen-address=127.0.0.1:0", "--web.external-url=http://alertmanager.example")
	return alertmanager{url: "http://" + program.await(t, `Listening on" address=(\S+)\s`)[1]}
}

// post tells Alertmanager of an alert, as Prometheus does.
func (a alertmanager) post(t *testing.T, alert testbed.Args, endsAt time.Time) {
	t.Helper()
	body, err := json.Marshal([]testbed.Args{alert.With("endsAt", endsAt)})
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.Post(a.url+"/api/v2/alerts", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("posting an alert: %s", response.Status)
	}
}
