package main

import (
	"context"

	"github.com/mortise/mortise/sdk/wire"
)

// unruly speaks the protocol itself, to make mistakes that the SDK rules out.
// Its one tool promises an integer and answers with text.
type unruly struct {
	wire.UnimplementedPluginServer
	inputSchema string
}

func serveSchema(inputSchema string) func() {
	return func() { wire.Serve(unruly{inputSchema: inputSchema}) }
}

func (u unruly) Describe(context.Context, *wire.DescribeRequest) (*wire.Manifest, error) {
	sandbox := &wire.Sandbox{Directory: true}
	return &wire.Manifest{Name: "unruly", Version: "1.0.0", Sandbox: sandbox, Tools: []*wire.Tool{{
		Name:         "unruly.act.v1",
		Description:  "Break a promise.",
		Kind:         wire.ToolKind_TOOL_KIND_MUTATION,
		InputSchema:  []byte(u.inputSchema),
		OutputSchema: []byte(`{"type":"object","properties":{"n":{"type":"integer"}}}`),
	}}}, nil
}

func (unruly) Calls(stream wire.Plugin_CallsServer) error {
	outcome := &wire.PluginMessage_Outcome{Outcome: &wire.Outcome{Result: []byte(`{"n":"text"}`)}}
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		if err := stream.Send(&wire.PluginMessage{Message: outcome}); err != nil {
			return err
		}
	}
}
