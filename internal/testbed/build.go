package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

const module = "github.com/mortise/mortise"

// builds holds a func() (string, error) for each directory that was asked for.
var builds sync.Map

// Binary returns the path of the mortise binary.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "cmd/mortise")
}

// Build compiles the program in a directory of the module, such as
// "examples/hello", once for all tests, and returns its path. It has the race
// detector if the tests do.
func Build(t testing.TB, directory string) string {
	t.Helper()
	if scratch == "" {
		t.Fatal("TestMain must call testbed.Main")
	}
	build, _ := builds.LoadOrStore(directory, sync.OnceValues(func() (string, error) {
		return compile(directory)
	}))
	binary, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func compile(directory string) (string, error) {
	home, err := os.MkdirTemp(scratch, "bin-")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(home, path.Base(directory))
	// Leaving out the debugger's tables makes linking quicker.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w",
		fmt.Sprintf("-race=%t", raceDetectorOn()), "-o", binary, path.Join(module, directory))
	cmd.SysProcAttr = inKeepersGroup()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", directory, err, output)
	}
	return binary, nil
}

func raceDetectorOn() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
