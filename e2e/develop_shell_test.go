package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// A desk is a plugin author's machine: an empty directory outside the checkout,
// and terminals whose output all goes to one transcript.
type desk struct {
	t           *testing.T
	directory   string
	environment []string
	// state holds the transcript, and the shell's directory and variables.
	state string
	// seen is how much of the transcript came before the latest command.
	seen int
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MORTISE_") })
	d := &desk{t: t, directory: t.TempDir(), state: t.TempDir()}
	d.environment = slices.Concat(inherited, []string{
		"PATH=" + filepath.Dir(testbed.Binary(t)) + ":" + os.Getenv("PATH"),
		"CHECKOUT=" + checkout,
		"SESSION=" + filepath.Join(d.state, "session"),
		"MORTISE_LISTEN=127.0.0.1:0",
		"GORACE=atexit_sleep_ms=0",
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the transcript:\n%s", d.transcript())
		}
	})
	return d
}

func (d *desk) transcript() string {
	text, _ := os.ReadFile(filepath.Join(d.state, "transcript"))
	return string(text)
}

// start begins a script where the last one that ran left off.
func (d *desk) start(script string) *exec.Cmd {
	d.t.Helper()
	d.seen = len(d.transcript())
	output, err := os.OpenFile(filepath.Join(d.state, "transcript"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		d.t.Fatal(err)
	}
	defer output.Close()
	shell := exec.Command("sh", "-ec", `if [ -f "$SESSION" ]; then . "$SESSION"; fi`+"\n"+script)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = d.directory, d.environment, output, output
	if err := shell.Start(); err != nil {
		d.t.Fatal(err)
	}
	return shell
}

func (d *desk) try(script string) error {
	d.t.Helper()
	return d.start(script + "\n" + `{ export -p; echo "cd '$PWD'"; } > "$SESSION"`).Wait()
}

func (d *desk) run(script string) *desk {
	d.t.Helper()
	if err := d.try(script); err != nil {
		d.t.Fatalf("%s: %v", script, err)
	}
	return d
}

func (d *desk) fails(script string) *desk {
	d.t.Helper()
	if d.try(script) == nil {
		d.t.Fatalf("%s: it should have failed", script)
	}
	return d
}

// keepRunning leaves a command running until the test ends, when it must stop cleanly.
func (d *desk) keepRunning(command string) *desk {
	d.t.Helper()
	process := d.start("exec " + command)
	d.t.Cleanup(func() {
		_ = process.Process.Signal(syscall.SIGTERM)
		if err := process.Wait(); err != nil {
			d.t.Errorf("%s: %v", command, err)
		}
	})
	return d
}

// shows waits until each text has been printed since the latest command began.
func (d *desk) shows(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		testbed.Eventually(d.t, "a terminal shows "+text, func() bool {
			return strings.Contains(d.transcript()[d.seen:], text)
		})
	}
}
