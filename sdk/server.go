package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/mortise/mortise/internal/inert"
	"github.com/mortise/mortise/sdk/wire"
)

// A server is a compiled plugin's side of the protocol.
type server struct {
	wire.UnimplementedPluginServer
	*declaration
	plugin   *Plugin
	handlers map[string]*handler
}

// A handler is a compiled tool.
type handler struct {
	mutates  bool
	verbatim bool
	// scopeField is the index of the input's Scope field, if it has one.
	scopeField []int
	run        func(tx *Tx, scopeField []int) (any, error)
}

// Describe takes the settings and returns the manifest. It comes before any call.
func (s *server) Describe(ctx context.Context, request *wire.DescribeRequest) (*wire.Manifest, error) {
	if len(request.GetSettings()) == 0 {
		return s.manifest, nil
	}
	if s.configure != nil {
		if err := s.configure(request.GetSettings()); err != nil {
			return nil, fmt.Errorf("its settings: %w", err)
		}
	}
	if err := s.addConfiguredParts(ctx); err != nil {
		return nil, err
	}
	return s.manifest, nil
}

func (s *server) addConfiguredParts(ctx context.Context) error {
	if len(s.configured) == 0 {
		return nil
	}
	parts := s.plugin.parts
	for _, configured := range s.configured {
		more, err := configured(ctx)
		if err != nil {
			return err
		}
		parts = slices.Concat(parts, more)
	}
	whole, err := New(s.plugin.name, s.plugin.version, parts...).compile()
	if err != nil {
		return err
	}
	s.declaration, s.handlers = whole.declaration, whole.handlers
	return nil
}

// Calls answers one call after another until the core ends the stream.
func (s *server) Calls(stream wire.Plugin_CallsServer) error {
	ask := func(reads []*wire.Read) ([]*wire.Answer, error) { return exchange(stream, reads) }
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if message.GetCall() == nil {
			return errors.New("the core sent something other than a call")
		}
		tx := &Tx{ctx: stream.Context(), call: message.GetCall(), ask: ask, manifest: s.manifest}
		outcome := &wire.PluginMessage_Outcome{Outcome: s.outcome(tx)}
		if err := stream.Send(&wire.PluginMessage{Message: outcome}); err != nil {
			return err
		}
	}
}

// exchange makes one round trip to the core.
func exchange(stream wire.Plugin_CallsServer, reads []*wire.Read) ([]*wire.Answer, error) {
	request := &wire.PluginMessage_Reads{Reads: &wire.Reads{Reads: reads}}
	if err := stream.Send(&wire.PluginMessage{Message: request}); err != nil {
		return nil, err
	}
	message, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	answers := message.GetAnswers().GetAnswers()
	if len(answers) != len(reads) {
		return nil, fmt.Errorf("the core gave %d answers to %d reads", len(answers), len(reads))
	}
	return answers, nil
}

func (s *server) outcome(tx *Tx) *wire.Outcome {
	result, err := s.result(tx)
	if err != nil {
		return &wire.Outcome{Error: errorToWire(err)}
	}
	return &wire.Outcome{Result: result, Writes: tx.writes, UsedClock: tx.usedClock}
}

// result runs the call's handler. A panic there costs only this call.
func (s *server) result(tx *Tx) (result []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	h := s.handlers[tx.call.GetTool()]
	if h == nil {
		return nil, NothingHappened(fmt.Errorf("this plugin has no tool %q", tx.call.GetTool()))
	}
	value, err := h.run(tx, h.scopeField)
	switch {
	case err != nil:
		return nil, err
	case tx.failure != nil:
		return nil, tx.failure
	case len(tx.writes) > 0 && !h.mutates:
		return nil, errors.New("a query staged a write; declare it with sdk.Mutation")
	}
	result, err = encodeResult(value)
	if err != nil || h.verbatim {
		return result, err
	}
	return inert.JSON(result)
}
