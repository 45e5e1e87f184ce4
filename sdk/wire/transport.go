package wire

import (
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// What the core and a plugin, in any language, agree on below the messages.
//
// The core starts the plugin with a pipe as its standard input. The plugin
// listens on a Unix socket in $PLUGIN_UNIX_SOCKET_DIR, prints the line
// "1|ProtocolVersion|unix|PATH|grpc", and serves Plugin and gRPC health. It
// refuses every request that lacks the secret, and exits when the pipe closes.
const (
	// SecretVariable names the environment variable that holds a secret, new
	// at every launch. The core sends it as the metadata SecretHeader.
	SecretVariable = "MORTISE_PLUGIN_SECRET"
	// SecretHeader is the gRPC metadata key that carries the secret.
	SecretHeader = "mortise-secret"

	// StreamWindow is the flow-control window of a stream, in bytes. Fixed
	// windows spare the pings that gRPC otherwise sends to size them.
	StreamWindow = 1 << 20
	// ConnectionWindow is the flow-control window of the connection.
	ConnectionWindow = 16 << 20
)

// Handshake returns the go-plugin handshake of this protocol.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{
		ProtocolVersion:  ProtocolVersion,
		MagicCookieKey:   "MORTISE_PLUGIN",
		MagicCookieValue: "1",
	}
}

// Serve runs this process as a plugin until the core ends it or is lost. A
// process that the core did not start says so and exits with status 1.
func Serve(server PluginServer) {
	secret := launchSecret(os.Getenv(SecretVariable))
	if secret == "" {
		fmt.Fprintf(os.Stderr,
			"This program is a Mortise plugin, which the server starts by itself.\n"+
				"Install it with: mortise plugin install %s\n", os.Args[0])
		os.Exit(1)
	}
	// Programs that the plugin runs have no use for the secret.
	_ = os.Unsetenv(SecretVariable)

	go exitWithCore(os.Stdin)

	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: Handshake(),
		Plugins:         plugin.PluginSet{"mortise": &service{server: server}},
		GRPCServer:      secret.newServer,
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Warn}),
	})
}

// exitWithCore waits for the pipe whose other end only the core holds, which
// the system closes however the core dies.
func exitWithCore(lifeline io.Reader) {
	_, _ = io.Copy(io.Discard, lifeline)
	// The plugin leads a process group, which holds the programs that it runs.
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(1)
}

// A launchSecret tells the core from anything else that finds the socket.
type launchSecret string

func (s launchSecret) newServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.UnaryInterceptor(s.guardRequest),
		grpc.StreamInterceptor(s.guardStream),
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.MaxSendMsgSize(MaxMessageBytes),
		grpc.StaticStreamWindowSize(StreamWindow),
		grpc.StaticConnWindowSize(ConnectionWindow),
	)...)
}

func (s launchSecret) guardRequest(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
) (any, error) {
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (s launchSecret) guardStream(
	server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler,
) error {
	if err := s.check(stream.Context()); err != nil {
		return err
	}
	return handle(server, stream)
}

func (s launchSecret) check(ctx context.Context) error {
	sent := metadata.ValueFromIncomingContext(ctx, SecretHeader)
	if len(sent) != 1 || subtle.ConstantTimeCompare([]byte(sent[0]), []byte(s)) != 1 {
		return status.Error(codes.Unauthenticated, "only the core may call a plugin")
	}
	return nil
}

// service presents a PluginServer to go-plugin.
type service struct {
	plugin.NetRPCUnsupportedPlugin
	server PluginServer
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	RegisterPluginServer(server, s.server)
	return nil
}

func (*service) GRPCClient(
	_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn,
) (any, error) {
	return NewPluginClient(conn), nil
}
