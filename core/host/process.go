package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mortise/mortise/core/sandbox"
	"github.com/mortise/mortise/sdk/wire"
)

// outputGrace is how long a dead plugin's children may hold its output open.
const outputGrace = 500 * time.Millisecond

// handshakeLine matches "core version|our version|network|address|...".
var handshakeLine = regexp.MustCompile(`^\d+\|(\d+)\|`)

// A process is one run of a plugin's program. It is go-plugin's runner.Runner,
// in place of the stock one, which shares the core's standard input, leaves
// grandchildren alive and hands the plugin's output to the log unchecked.
type process struct {
	// called and stirred tell enforceLimits of a call since its last look.
	called  atomic.Bool
	stirred chan struct{}

	host   *Host
	spec   Spec
	output *output

	dir     string
	command *exec.Cmd

	// The handshake is all that go-plugin reads of the output.
	handshakeReader *io.PipeReader
	handshakeWriter *io.PipeWriter
	greeted         bool

	// life ends when the process is to die or has died. Its cause is the first
	// reason given to kill.
	life context.Context
	kill context.CancelCauseFunc
	// gone closes once the process and its group are dead.
	gone chan struct{}
}

func newProcess(ctx context.Context, host *Host, spec Spec, output *output) *process {
	p := &process{stirred: make(chan struct{}, 1), host: host, spec: spec, output: output, gone: make(chan struct{})}
	p.handshakeReader, p.handshakeWriter = io.Pipe()
	p.life, p.kill = context.WithCancelCause(ctx)
	return p
}

// Start runs the command. go-plugin calls it.
func (p *process) Start(context.Context) error {
	stdout := &lineWriter{emit: p.readStdout}
	stderr := &lineWriter{emit: p.output.record}
	p.command.Stdout, p.command.Stderr = stdout, stderr
	p.command.WaitDelay = outputGrace
	// The command holds the pipe open, and the plugin exits when it closes.
	if _, err := p.command.StdinPipe(); err != nil {
		return err
	}
	if err := p.host.spawn(p.command); err != nil {
		return explainSpawn(p.spec, err)
	}
	go p.reap(stdout, stderr)
	go p.enforceLimits()
	release, err := p.group().Tether()
	if err != nil {
		return fmt.Errorf("tying its life to the server's: %w", err)
	}
	context.AfterFunc(p.life, release)
	return nil
}

// reap kills the process group when life ends, and ends life when the process
// exits by itself.
func (p *process) reap(outputs ...*lineWriter) {
	killed := make(chan struct{})
	context.AfterFunc(p.life, func() {
		_ = syscall.Kill(-p.pid(), syscall.SIGKILL)
		// The plugin itself may have left its group.
		_ = p.command.Process.Kill()
		close(killed)
	})

	_ = p.command.Wait()
	for _, output := range outputs {
		output.flush()
	}
	p.kill(fmt.Errorf("it ended with %s%s", p.command.ProcessState, p.output.lastWords()))
	<-killed
	_ = p.handshakeWriter.Close()
	close(p.gone)
}

// readStdout passes the handshake on and logs every other line, so a stray
// print before the handshake does no harm.
func (p *process) readStdout(line []byte) {
	var match [][]byte
	if !p.greeted {
		match = handshakeLine.FindSubmatch(line)
	}
	if match == nil {
		p.output.record(line)
		return
	}
	p.greeted = true
	if version := string(match[1]); version != strconv.Itoa(wire.ProtocolVersion) {
		p.kill(fmt.Errorf("it speaks version %s of the plugin protocol, and this server speaks version %d",
			version, wire.ProtocolVersion))
		return
	}
	_, _ = fmt.Fprintf(p.handshakeWriter, "%s\n", line)
}

func (p *process) pid() int { return p.command.Process.Pid }

func (p *process) group() sandbox.Group {
	alone := !p.spec.Sandbox.GetPrograms() && p.spec.sandboxLevel() != sandbox.None
	return sandbox.Group{Leader: p.pid(), Alone: alone}
}

func (p *process) started() bool { return p.command != nil && p.command.Process != nil }

// PluginToHost keeps a plugin from pointing the core at any socket but its own.
func (p *process) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" || filepath.Dir(address) != p.dir {
		return "", "", fmt.Errorf(
			"it listens on %s %s, and not on a Unix socket in PLUGIN_UNIX_SOCKET_DIR", network, address)
	}
	return network, address, nil
}

// HostToPlugin serves only go-plugin's broker.
func (*process) HostToPlugin(string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

// Kill does nothing. go-plugin calls it without a reason, just before it
// returns the error that launch kills the process with.
func (*process) Kill(context.Context) error { return nil }

// Wait returns once the process is gone.
func (p *process) Wait(context.Context) error {
	<-p.gone
	return nil
}

// ID is empty until the process has started.
func (p *process) ID() string {
	if !p.started() {
		return ""
	}
	return strconv.Itoa(p.pid())
}

// Stdout yields the handshake, and ends when the process is gone.
func (p *process) Stdout() io.ReadCloser { return p.handshakeReader }

// Stderr is empty, because go-plugin panics on a line such as {"@message":1}.
func (*process) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

// Name is the plugin's name.
func (p *process) Name() string { return p.spec.Name }

// Diagnose adds nothing to go-plugin's errors.
func (*process) Diagnose(context.Context) string { return "" }
