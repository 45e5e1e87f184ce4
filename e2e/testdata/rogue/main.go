// Rogue is a plugin that misbehaves on request, within bounds, and only towards
// the files and listeners that a test names. It speaks the protocol itself, to
// give answers that the SDK rules out.
package main

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/sdk/wire"
)

const memoryMiB = 256

type rogue struct{ wire.UnimplementedPluginServer }

func main() { wire.Serve(rogue{}) }

func (rogue) Describe(context.Context, *wire.DescribeRequest) (*wire.Manifest, error) {
	tool := func(name string, timeoutSeconds uint32) *wire.Tool {
		return &wire.Tool{
			Name:           name,
			Description:    "Misbehave.",
			Kind:           wire.ToolKind_TOOL_KIND_QUERY,
			External:       true,
			TimeoutSeconds: timeoutSeconds,
			InputSchema:    []byte(`{"type":"object","properties":{"act":{"type":"string"},"on":{"type":"string"}}}`),
			OutputSchema:   []byte(`{"type":"object","properties":{"outcome":{"type":"string"}}}`),
		}
	}
	return &wire.Manifest{
		Name:    "rogue",
		Version: "1.0.0",
		Sandbox: &wire.Sandbox{Directory: true, Programs: true, MemoryMib: memoryMiB},
		Tools:   []*wire.Tool{tool("rogue.try.v1", 30), tool("rogue.try_briefly.v1", 1)},
	}, nil
}

func (rogue) Calls(stream wire.Plugin_CallsServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		var in struct {
			Act string `json:"act"`
			On  string `json:"on"`
		}
		if err := json.Unmarshal(message.GetCall().GetArguments(), &in); err != nil {
			return err
		}
		outcome := &wire.PluginMessage_Outcome{Outcome: &wire.Outcome{Result: result(in.Act, in.On)}}
		if err := stream.Send(&wire.PluginMessage{Message: outcome}); err != nil {
			return err
		}
	}
}

func result(act, on string) []byte {
	switch act {
	case "answer":
		return []byte(on)
	case "answer hugely":
		return make([]byte, wire.MaxMessageBytes+1)
	}
	outcome := "done"
	if err := acts[act](on); err != nil {
		outcome = err.Error()
	}
	return fmt.Appendf(nil, `{"outcome":%q}`, outcome)
}
