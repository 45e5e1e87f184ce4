package sdktest

import (
	"os"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/plugins"
)

// serveFlag is how the core starts the test binary as a bundled plugin.
const serveFlag = "-sdktest.serve-plugin"

// init takes such a process over, which spares every test package a TestMain.
func init() {
	if len(os.Args) != 3 || os.Args[1] != serveFlag {
		return
	}
	for _, plugin := range plugins.Bundled() {
		if plugin.Name() == os.Args[2] {
			plugin.Serve()
		}
	}
	os.Exit(0)
}

func bundledSpecs() (specs []host.Spec, err error) {
	program, err := os.Executable()
	for _, plugin := range plugins.Bundled() {
		specs = append(specs, host.Spec{Name: plugin.Name(), Path: program, Args: []string{serveFlag, plugin.Name()}})
	}
	return specs, err
}
