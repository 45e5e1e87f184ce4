// Package rehearsal runs each of a plugin's mutations twice, as the core does
// after a conflict, and fails the call if the runs differ or leave a trace.
//
// It works inside the plugin's process, and only in a binary that was linked
// with [LinkerFlag]. External mutations run once.
package rehearsal

import (
	"context"

	"github.com/mortise/mortise/sdk/wire"
)

const (
	// LinkerFlag switches rehearsals on.
	LinkerFlag = "-X github.com/mortise/mortise/internal/rehearsal.enabled=yes"
	// Verdict is part of the internal error that a failed rehearsal answers with.
	Verdict = "is not safe to run again"
)

var enabled string

// Around returns a server that rehearses, or the same one if rehearsals are off.
func Around(server wire.PluginServer) wire.PluginServer {
	if enabled == "" {
		return server
	}
	return &stage{PluginServer: server, tools: map[string]*wire.Tool{}, witness: newWitness()}
}

// A stage is a plugin that rehearses.
type stage struct {
	wire.PluginServer
	tools   map[string]*wire.Tool
	witness *witness
}

func (s *stage) Describe(ctx context.Context, request *wire.DescribeRequest) (*wire.Manifest, error) {
	manifest, err := s.PluginServer.Describe(ctx, request)
	for _, tool := range manifest.GetTools() {
		s.tools[tool.GetName()] = tool
	}
	return manifest, err
}

func (s *stage) Calls(core wire.Plugin_CallsServer) error {
	stream := &stream{Plugin_CallsServer: core, stage: s}
	defer stream.endCall()
	return s.PluginServer.Calls(stream)
}
