package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/mortise/mortise/internal/scaffold"
	"github.com/mortise/mortise/plugins"
	"github.com/mortise/mortise/sdk"
)

type pluginNewCommand struct {
	Name string `arg:"" help:"The plugin's name, and its directory's: up to 20 of a-z, 0-9 and _."`
	SDK  string `placeholder:"PATH" help:"A checkout of Mortise to take the SDK from. Default: this release's."`
}

func (c *pluginNewCommand) Run(out *printer) error {
	if slices.ContainsFunc(plugins.Bundled(), func(p *sdk.Plugin) bool { return p.Name() == c.Name }) {
		return fmt.Errorf("the name %s belongs to a bundled plugin", c.Name)
	}
	plugin := scaffold.Plugin{Name: c.Name, Version: version(), SDK: c.SDK}
	if err := scaffold.Write(context.Background(), plugin); err != nil {
		return err
	}
	out.line("Wrote the plugin %s.", c.Name)
	out.section("Test it, then run it while you edit", "cd "+c.Name+"\ngo test\nmortise plugin dev")
	return nil
}
