// Package bridge mounts the tools of other MCP servers, which so gain the core's
// authentication, idempotency, runs and approvals.
//
// The manifest follows from the settings alone, which pin each tool as the
// operator accepted it. So no server can change what is listed by being down or
// by changing its mind. Before every call the bridge compares the tool that the
// server offers with its pin, and sends nothing if they differ.
package bridge

import (
	"context"
	"maps"
	"slices"

	"github.com/mortise/mortise/sdk"
)

// Name is the plugin's name.
const Name = "bridge"

const version = "1.0.0"

// A bridge holds an upstream for each prefix, once the settings have arrived.
type bridge struct {
	settings  *sdk.Configuration[Settings]
	upstreams map[string]*upstream
}

// Plugin returns the plugin.
func Plugin() *sdk.Plugin {
	b := &bridge{settings: sdk.Settings(Settings{}), upstreams: map[string]*upstream{}}
	return sdk.New(Name, version,
		sdk.About("Mounts the tools of other MCP servers."),
		sdk.Sandbox{Network: true, Directory: true, Programs: true, MemoryMiB: 2048},
		b.settings,
		sdk.Query(ReviewTool, "Compare the tools that mounted servers offer with those that were accepted.", b.review,
			sdk.Title("Review mounted servers"), sdk.Portable("admin_review_bridge"), sdk.ForAdmins, sdk.External()),
		sdk.Configured(b.mount),
	)
}

// mount declares the pinned tools, in a fixed order. It contacts no server.
func (b *bridge) mount(context.Context) (tools []sdk.Part, err error) {
	settings := b.settings.Get()
	for _, prefix := range slices.Sorted(maps.Keys(settings.Servers)) {
		u := newUpstream(prefix, settings)
		b.upstreams[prefix] = u
		for _, tool := range u.tools {
			if tool.flaw == nil {
				tools = append(tools, tool.declare())
			}
		}
	}
	return tools, nil
}
