package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mortise/mortise/sdk/wire"
)

// startTimeout bounds a launch, from the checksum to the manifest.
const startTimeout = 10 * time.Second

// An instance is a process and the core's connection to it.
type instance struct {
	process  *process
	client   *plugin.Client
	conn     *grpc.ClientConn
	manifest *wire.Manifest
	streams  *pool
	// heard counts the messages received, each of which is a sign of life.
	heard atomic.Uint64
	// suspected is set while an abandoned call may still be running.
	suspected atomic.Bool
}

// launch returns a plugin's next instance, or leaves nothing behind.
func (p *Plugin) launch(ctx context.Context) (*instance, error) {
	process := newProcess(p.life, p.host, p.spec, newOutput(p.journal))
	in := &instance{process: process, client: newClient(process)}

	timeout := time.AfterFunc(startTimeout, func() {
		process.kill(fmt.Errorf("it was not ready within %s%s", startTimeout, process.output.lastWords()))
	})
	defer timeout.Stop()
	defer context.AfterFunc(ctx, func() { process.kill(context.Cause(ctx)) })()

	if err := in.connect(); err != nil {
		if status.Code(err) == codes.Unavailable {
			in.awaitExit()
		}
		process.kill(err)
		return nil, in.release()
	}
	return in, nil
}

func newClient(p *process) *plugin.Client {
	secret := rand.Text()
	prepare := func(_ hclog.Logger, template *exec.Cmd, dir string) (runner.Runner, error) {
		var err error
		p.dir = dir
		p.command, err = p.newCommand(append(template.Env, wire.SecretVariable+"="+secret))
		return p, err
	}
	return plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  wire.Handshake(),
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		RunnerFunc:       prepare,
		SkipHostEnv:      true,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: p.host.directory.path},
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       &lineWriter{emit: p.output.record},
		SyncStderr:       &lineWriter{emit: p.output.record},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithPerRPCCredentials(credentials{wire.SecretHeader: secret}),
			grpc.WithStaticStreamWindowSize(wire.StreamWindow),
			grpc.WithStaticConnWindowSize(wire.ConnectionWindow),
			grpc.WithDefaultCallOptions(
				grpc.MaxCallRecvMsgSize(wire.MaxMessageBytes),
				grpc.MaxCallSendMsgSize(wire.MaxMessageBytes),
			),
		},
	})
}

// connect starts the process and reads its manifest.
func (in *instance) connect() error {
	protocol, err := in.client.Client()
	if err != nil {
		return err
	}
	in.conn = protocol.(*plugin.GRPCClient).Conn // No other protocol is allowed.
	service := wire.NewPluginClient(in.conn)
	in.streams = newPool(in.process.life, service)
	in.manifest, err = service.Describe(in.process.life, &wire.DescribeRequest{Settings: in.process.spec.Settings})
	if err != nil {
		return fmt.Errorf("it gave no manifest: %w", err)
	}
	return nil
}

// awaitExit gives a process that dropped its connection a moment to exit,
// since how it ended says more than the connection's error.
func (in *instance) awaitExit() {
	select {
	case <-in.process.life.Done():
	case <-time.After(2 * outputGrace):
	}
}

// release waits for the process to be gone, frees what it held, and returns
// why it ended, in words that are safe to print.
func (in *instance) release() error {
	if in.process.started() {
		<-in.process.gone
	}
	// Kill has no deadline of its own, so it only ever meets a dead process.
	in.client.Kill()
	_ = os.RemoveAll(in.process.dir)
	return printableError{context.Cause(in.process.life)}
}

// A printableError hides nothing from errors.Is, and is safe on a terminal.
type printableError struct{ cause error }

func (e printableError) Error() string { return printable(e.cause.Error()) }

func (e printableError) Unwrap() error { return e.cause }

// credentials are the metadata sent with every request.
type credentials map[string]string

func (c credentials) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return c, nil
}

func (credentials) RequireTransportSecurity() bool { return false }
