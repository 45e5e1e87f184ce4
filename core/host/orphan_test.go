package host_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// A core is a host in a process of its own, with one plugin.
type core struct {
	*exec.Cmd
	input  io.Writer
	output io.Reader
	plugin int
	// child is a program that the plugin started.
	child int
}

func startCore(t *testing.T, tempDir string) *core {
	t.Helper()
	c := &core{Cmd: exec.Command(self("").Path, "as-core")}
	c.Env = []string{"TMPDIR=" + tempDir}
	var err error
	c.input, err = c.StdinPipe()
	must(t, err)
	c.output, err = c.StdoutPipe()
	must(t, err)
	must(t, c.Start())
	t.Cleanup(c.kill)
	_, err = fmt.Fscanf(c.output, "%d\n%d\n", &c.child, &c.plugin)
	must(t, err)
	return c
}

func (c *core) kill() {
	_ = c.Process.Kill()
	_ = c.Wait()
}

// shortTempDir is short enough for sockets, which t.TempDir is not.
func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "host")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestAPluginDiesWithAKilledCore(t *testing.T) {
	c := startCore(t, shortTempDir(t))
	if runtime.GOOS == "linux" {
		signal(t, c.plugin, syscall.SIGSTOP) // It needs no help from the plugin.
	}
	c.kill()
	awaitDeath(t, c.plugin)
	if runtime.GOOS == "linux" {
		awaitDeath(t, c.child)
	}
}

func TestAPluginExitsWhenItsInputCloses(t *testing.T) {
	plugin := exec.Command(self("").Path, "as-plugin")
	plugin.Env = []string{"MORTISE_PLUGIN=1", wire.SecretVariable + "=s", "TMPDIR=" + shortTempDir(t)}
	input, err := plugin.StdinPipe()
	must(t, err)
	output, err := plugin.StdoutPipe()
	must(t, err)
	must(t, plugin.Start())
	t.Cleanup((&core{Cmd: plugin}).kill)

	handshake, _ := bufio.NewReader(output).ReadString('\n')
	wantIn(t, handshake, "1|1|unix|")
	must(t, input.Close())
	awaitDeath(t, plugin.Process.Pid)
}

func TestAPluginRunByHandSaysWhatItIs(t *testing.T) {
	output, err := exec.Command(self("").Path, "as-plugin").CombinedOutput()
	wantIn(t, fmt.Sprint(err), "exit status 1")
	wantIn(t, string(output), "mortise plugin install")
}

func TestAPluginIsOutsideTheGroupThatGetsCtrlC(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	group, err := syscall.Getpgid(p.Status().PID)
	must(t, err)
	if group == syscall.Getpgrp() {
		t.Fatal("the plugin is in the core's process group")
	}
}

func TestOnlyDeadHostsDirectoriesAreRemoved(t *testing.T) {
	dir := shortTempDir(t)
	startCore(t, dir)
	living, _ := filepath.Glob(dir + "/*")
	startCore(t, dir).kill()
	startCore(t, dir)

	remaining, _ := filepath.Glob(dir + "/*")
	if _, err := os.Stat(living[0]); err != nil || len(remaining) != 2 {
		t.Fatalf("got %v, want %v and one more", remaining, living)
	}
}

func TestAPauseOfTheWholeMachineKillsNoPlugin(t *testing.T) {
	t.Parallel()
	c := startCore(t, shortTempDir(t))
	signal(t, c.plugin, syscall.SIGSTOP)
	time.Sleep(2200 * time.Millisecond) // A health check is now waiting.
	signal(t, c.Process.Pid, syscall.SIGSTOP)
	time.Sleep(3 * time.Second)
	signal(t, c.Process.Pid, syscall.SIGCONT)
	time.Sleep(300 * time.Millisecond)

	var pid int
	_, err := fmt.Fprintln(c.input)
	must(t, err)
	_, err = fmt.Fscanln(c.output, &pid)
	must(t, err)
	if pid != c.plugin {
		t.Fatalf("plugin %d gave way to %d", c.plugin, pid)
	}
}
