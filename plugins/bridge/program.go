package bridge

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mortise/mortise/sdk"
)

const (
	// homeMark, in an argument or a variable, stands for the program's own directory.
	homeMark = "{home}"
	// exitGrace is how long a program has to exit, and then to close its streams.
	exitGrace = 2 * time.Second
)

// A program is a server's process. It stays in the bridge's process group, and
// so ends with the bridge. Reading from it yields its standard output.
type program struct {
	stdin  io.WriteCloser
	stdout *io.PipeReader
	// lineBytes is how much has been read of the present message.
	lineBytes int

	terminate context.CancelFunc
	// exited closes once state is set.
	exited    chan struct{}
	state     *os.ProcessState
	lastWords atomic.Value
}

func startProgram(u *upstream) (*program, error) {
	home := filepath.Join(sdk.Directory(), u.prefix)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	life, terminate := context.WithCancel(context.Background())
	command := exec.CommandContext(life, u.server.Command, atHome(u.server.Args, home)...)
	command.Dir, command.Env = home, environment(u.env, home)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = exitGrace

	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	command.Stdout, command.Stderr = stdoutEnd, stderrEnd
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		terminate()
		return nil, fmt.Errorf("it does not start: %w", err)
	}
	p := &program{stdin: stdin, stdout: stdout, terminate: terminate, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // Its state says how it ended.
		_, _ = stdoutEnd.Close(), stderrEnd.Close()
	}()
	go func() {
		p.log(u, stderr)
		p.state = command.ProcessState
		close(p.exited)
	}()
	return p, nil
}

// environment holds a program's own variables, and what the core gives the bridge
// to find programs, certificates and proxies. The bridge's own has no secrets.
func environment(own map[string]string, home string) []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "MORTISE_") || strings.HasPrefix(variable, "PLUGIN_")
	})
	variables = append(variables, "HOME="+home)
	for name, value := range own {
		variables = append(variables, name+"="+strings.ReplaceAll(value, homeMark, home))
	}
	return variables
}

func atHome(arguments []string, home string) (replaced []string) {
	for _, argument := range arguments {
		replaced = append(replaced, strings.ReplaceAll(argument, homeMark, home))
	}
	return replaced
}

// log passes on what the program prints, until it has exited.
func (p *program) log(u *upstream, stderr io.Reader) {
	lines := bufio.NewReader(stderr)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := u.redact(string(bytes.TrimSpace(line))); text != "" {
			p.lastWords.Store(text)
			sdk.Log().Info(text, "server", u.prefix)
		}
	}
}

// Read fails at an endless message, which would cost every server the bridge's memory.
func (p *program) Read(buffer []byte) (int, error) {
	if p.lineBytes > maxMessageBytes {
		return 0, fmt.Errorf("a message is over %d MiB", maxMessageBytes>>20)
	}
	n, err := p.stdout.Read(buffer)
	p.lineBytes += n
	if end := bytes.LastIndexByte(buffer[:n], '\n'); end >= 0 {
		p.lineBytes = n - end - 1
	}
	return n, err
}

// explain prefers how the program ended to the error of talking to it.
func (p *program) explain(err error) error {
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		return err
	}
	if words := p.lastWords.Load(); words != nil {
		return fmt.Errorf("it ended with %s, having printed: %s", p.state, words)
	}
	return fmt.Errorf("it ended with %s", p.state)
}

func (p *program) stop() {
	p.terminate()
	_ = p.stdout.Close()
}
