package host_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/sandbox"
	"github.com/mortise/mortise/sdk/wire"
)

// TestMain also lets the test binary stand in for a plugin or for the core.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-plugin":
		wire.Serve(&program{})
	case "as-panic-at-start":
		panic("no settings")
	case "as-panic-in-describe":
		wire.Serve(&program{panics: true})
	case "as-core":
		runCore()
	default:
		m.Run()
	}
}

// runCore hosts one plugin, prints the process id of a child of the plugin and
// then its own, and prints that again for every line of input.
func runCore() {
	h, err := host.New(hclog.NewNullLogger())
	if err != nil {
		panic(err)
	}
	defer h.Close()
	p, err := h.Start(context.Background(), withPrograms())
	if err != nil {
		panic(err)
	}
	child, err := try(context.Background(), p, "spawn", "")
	if err != nil {
		panic(err)
	}
	fmt.Println(child)
	for ; err == nil; _, err = fmt.Scanln() {
		fmt.Println(p.Status().PID)
	}
}

func self(role string) host.Spec {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return host.Spec{Name: "probe", Path: path, Args: []string{role}}
}

func withPrograms() host.Spec {
	spec := self("as-plugin")
	spec.Sandbox = &wire.Sandbox{Programs: true}
	return spec
}

// program is a plugin whose tools misbehave on request.
type program struct {
	wire.UnimplementedPluginServer
	panics bool
}

func (p *program) Describe(context.Context, *wire.DescribeRequest) (*wire.Manifest, error) {
	if p.panics {
		panic("no manifest")
	}
	return &wire.Manifest{Name: "probe", Version: os.Getenv("VERSION")}, nil
}

func (*program) Calls(stream wire.Plugin_CallsServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		call := message.GetCall()
		outcome := &wire.Outcome{Result: []byte(handle(stream, call.GetTool(), string(call.GetArguments())))}
		if err := stream.Send(&wire.PluginMessage{Message: &wire.PluginMessage_Outcome{Outcome: outcome}}); err != nil {
			return err
		}
	}
}

func handle(stream wire.Plugin_CallsServer, tool, argument string) string {
	number, _ := strconv.Atoi(argument)
	switch tool {
	case "read":
		return strconv.Itoa(read(stream, number))
	case "sleep":
		read(stream, 1) // This tells the test that the call is in flight.
		time.Sleep(time.Duration(number) * time.Millisecond)
	case "stream":
		return fmt.Sprintf("%p", stream)
	case "inflate":
		return strings.Repeat("x", number)
	case "environment":
		return strings.Join(os.Environ(), "\n")
	case "socket-directory":
		return os.Getenv("PLUGIN_UNIX_SOCKET_DIR")
	case "stdout":
		fmt.Print(argument)
	case "stderr":
		fmt.Fprint(realStderr, argument)
	case "file":
		content, err := os.ReadFile(argument)
		return fmt.Sprint(string(content), err)
	case "shell":
		output, err := exec.Command("/bin/sh", "-c", argument).CombinedOutput()
		return fmt.Sprint(string(output), err)
	case "connect":
		network, address, _ := strings.Cut(argument, " ")
		_, err := net.Dial(network, address)
		return fmt.Sprint(err)
	case "zone":
		_, err := time.LoadLocation(argument)
		return fmt.Sprint(err)
	case "spawn":
		return spawn()
	case "panic":
		panic(argument)
	case "spin":
		for { //nolint:staticcheck,revive // Hogging the processor is the point.
		}
	}
	return argument
}

// realStderr is the descriptor itself, which go-plugin replaces in os.Stderr.
var realStderr = os.Stderr

// read makes round trips, and adds up the counts in their answers.
func read(stream wire.Plugin_CallsServer, trips int) (sum int) {
	for range trips {
		_ = stream.Send(&wire.PluginMessage{Message: &wire.PluginMessage_Reads{Reads: &wire.Reads{}}})
		message, _ := stream.Recv()
		for _, answer := range message.GetAnswers().GetAnswers() {
			sum += int(answer.GetCount())
		}
	}
	return sum
}

// spawn starts a child that holds the plugin's output open. Where a sandbox
// prevents it, the child also tries to leave the process group.
func spawn() string {
	child := exec.Command("/bin/sleep", "60")
	child.Stderr = realStderr
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: sandbox.Policy{}.Level() != sandbox.None}
	if err := child.Start(); err != nil {
		panic(err)
	}
	return strconv.Itoa(child.Process.Pid)
}
