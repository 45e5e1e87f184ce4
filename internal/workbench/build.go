package workbench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Build compiles the main package in a directory, and returns the program.
// An error holds what the compiler said.
func Build(ctx context.Context, directory string, linkerFlags ...string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "mortise-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	// Leaving out the debugger's tables makes linking quicker.
	flags := "-ldflags=" + strings.Join(append(linkerFlags, "-s", "-w"), " ")
	binary := filepath.Join(scratch, "plugin")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-buildmode=exe", flags, "-o", binary, ".")
	build.Dir = directory
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build: %w\n%s", err, bytes.TrimSpace(output))
	}
	return os.ReadFile(binary)
}
