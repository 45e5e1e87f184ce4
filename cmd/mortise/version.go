package main

import (
	"runtime"
	"runtime/debug"

	"github.com/go-json-experiment/json"
)

// version returns what the Go toolchain stamped into the binary: a tag, or a
// version made from the commit.
func version() string {
	build, ok := debug.ReadBuildInfo()
	if !ok || build.Main.Version == "" || build.Main.Version == "(devel)" {
		return "devel"
	}
	return build.Main.Version
}

type versionCommand struct{}

func (*versionCommand) Run(out *printer) error {
	type build struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}
	answer, err := json.Marshal(build{
		Version:  version(),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	})
	return show(out, answer, err, func(b build) {
		out.line("mortise %s (%s, %s)", b.Version, b.Go, b.Platform)
	})
}
