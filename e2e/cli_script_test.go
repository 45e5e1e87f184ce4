package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

// TestCommands runs each script of testdata/script beside a server of its own,
// whose address is $SERVER. The commands find it through its data directory.
func TestCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/script",
		Setup: startScriptServer,
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"keep": keepOutput},
	})
}

func startScriptServer(env *testscript.Env) error {
	t := env.T().(testing.TB)
	s := testbed.Start(t, testbed.Options{})
	env.Setenv("PATH", filepath.Dir(testbed.Binary(t))+string(os.PathListSeparator)+env.Getenv("PATH"))
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	env.Setenv("MORTISE_DATA_DIR", s.Options().DataDir)
	env.Setenv("SERVER", s.URL())
	env.Setenv("HELLO_PLUGIN", testbed.Build(t, "examples/hello"))
	return nil
}

// keepOutput is the command `keep VARIABLE [PATH]`. It sets the variable to the
// last standard output, or to the value at a path in that JSON.
func keepOutput(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) == 2 {
		value = gjson.Get(value, args[1]).String()
	}
	if value == "" {
		ts.Fatalf("there is nothing to keep")
	}
	ts.Setenv(args[0], value)
}
