package main

import (
	"fmt"
	"os"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/plugins"
)

// servePluginCommand is how the server starts this binary as a bundled plugin.
const servePluginCommand = "serve-plugin"

// bundledSpecs tells the server how to start each plugin in this binary.
func bundledSpecs() ([]host.Spec, error) {
	program, err := runningProgram()
	if err != nil {
		return nil, fmt.Errorf("find this program, to start its plugins: %w", err)
	}
	var specs []host.Spec
	for _, plugin := range plugins.Bundled() {
		specs = append(specs, host.Spec{
			Name: plugin.Name(),
			Path: program,
			Args: []string{servePluginCommand, plugin.Name()},
		})
	}
	return specs, nil
}

// runningProgram returns a path that starts this program. Linux has one that
// still does after an upgrade has replaced or removed the file, so a plugin
// that restarts stays the server's own version.
func runningProgram() (string, error) {
	const self = "/proc/self/exe"
	if _, err := os.Stat(self); err == nil {
		return self, nil
	}
	return os.Executable()
}

func servePlugin(name string) error {
	for _, plugin := range plugins.Bundled() {
		if plugin.Name() == name {
			nameProcess("mortise:" + name)
			tuneCollector()
			plugin.Serve()
			return nil
		}
	}
	return fmt.Errorf("no bundled plugin is called %q", name)
}

// nameProcess keeps top from listing every plugin as "exe". Only Linux has the
// file, or the need.
func nameProcess(name string) {
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0o600)
}
