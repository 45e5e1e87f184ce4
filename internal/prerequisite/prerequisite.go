// Package prerequisite skips tests whose programs are not installed, in a way
// that cannot go unnoticed.
package prerequisite

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// reportVariable names a file that make test prints at the end, since go test
// mentions a skip only when it is verbose.
const reportVariable = "MORTISE_TEST_SKIPS"

// Missing skips the test for this reason, or fails it if the variable is 1.
func Missing(t testing.TB, requireVariable string, reason error) {
	t.Helper()
	if os.Getenv(requireVariable) == "1" {
		t.Fatalf("%s=1, but %v", requireVariable, reason)
	}
	if err := report(reason); err != nil {
		t.Fatalf("reporting a skipped test: %v", err)
	}
	t.Skip(reason)
}

func report(reason error) error {
	path := os.Getenv(reportVariable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, "SKIPPED some tests:", reason)
	return errors.Join(err, file.Close())
}
