// Package conformance runs the official MCP conformance suite against the built
// binary. `make conformance` installs the suite and runs these tests.
package conformance

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

var suitePath = flag.String("suite", "", "the program of @modelcontextprotocol/conformance")

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func requireSuite(t *testing.T) {
	t.Helper()
	if *suitePath == "" {
		t.Skip("make conformance runs this")
	}
}

// suite returns a run of the suite, which ends with the test at the latest.
func suite(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), *suitePath, args...)
	cmd.Dir = t.TempDir()
	return cmd
}
