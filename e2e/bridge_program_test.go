package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/prerequisite"
	"github.com/mortise/mortise/internal/testbed"
)

// requireNode returns the path of Node.js and the absolute one of a directory
// that a target of make installs packages in.
func requireNode(t *testing.T, directory, target string) (node, absolute string) {
	t.Helper()
	node, err := exec.LookPath("node")
	if err == nil {
		node, err = filepath.EvalSymlinks(node)
	}
	absolute, absErr := filepath.Abs(directory)
	if _, statErr := os.Stat(filepath.Join(absolute, "node_modules")); errors.Join(err, absErr, statErr) != nil {
		prerequisite.Missing(t, "MORTISE_TEST_REQUIRE_NODE", errors.New("npm packages are missing: run make "+target))
	}
	return node, absolute
}

// installationOf returns the directory above a program's, which has its libraries too.
func installationOf(program string) string { return filepath.Dir(filepath.Dir(program)) }

func TestMemoryServerReplaysARepeatedKeyWithoutASecondEffect(t *testing.T) {
	node, packages := requireNode(t, "../bin/server-memory", "server-memory")
	script := filepath.Join(packages, "node_modules/@modelcontextprotocol/server-memory/dist/index.js")
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		bridgeCommand(t, s, "mount", "memory", "--env", "MEMORY_FILE_PATH={home}/memory.jsonl", "--read-only", "read_*",
			"--read-path", packages, "--read-path", installationOf(node), "--", node, script)
		s.Admin.Patch("/plugins/bridge", testbed.Args{"open": []string{"memory.*"}}).OK()
		agent := s.Agent()
		create := testbed.Args{
			"idempotency_key": "once",
			"entities":        []testbed.Args{{"name": "Ada", "entityType": "person", "observations": []string{}}},
		}
		first := agent.Call("memory.create_entities.v1", create).OK().Expect("result.entities.0.name", "Ada")
		s.Restart()
		agent.Call("memory.read_graph.v1", nil).OK().Expect("result.entities.#", 1)

		// The server itself ignores an entity that exists, so only a deleted one can show a second effect.
		agent.Mutate("memory.delete_entities.v1", testbed.Args{"entityNames": []string{"Ada"}}).OK()
		if again := agent.Call("memory_create_entities_v1", create).OK(); !again.Replayed || again.JSON != first.JSON {
			t.Errorf("want a replay of %v; %v", first, again)
		}
		agent.Call("memory.read_graph.v1", nil).OK().Expect("result.entities.#", 0)
		agent.Call("memory.create_entities.v1", create.With("idempotency_key", "twice")).OK()
		agent.Call("memory.read_graph.v1", nil).OK().Expect("result.entities.#", 1)
	})
}

func TestMountedProgramsHaveTheirOwnVariablesAndAreStartedAgain(t *testing.T) {
	s, program := startForBridge(t), testbed.Build(t, "e2e/testdata/upstream")
	mount := func(prefix, variable string) []string {
		return []string{"mount", prefix, "--env", variable, "--read-path", filepath.Dir(program), "--", program}
	}
	bridgeCommand(t, s, mount("one", "FIRST=first-secret")...)
	bridgeCommand(t, s, mount("two", "SECOND=second-secret")...)
	bridgeRefuses(t, s, "cannot use [secret]", mount("three", "COMPLAINT=third-secret")...)
	bridgeRefuses(t, s, "does not start", "mount", "four", "--", "no-such-program")

	for _, fatal := range []string{"one.exit.v1", "one.flood.v1"} {
		s.Admin.Call(fatal, nil).Fails("outcome_unknown", "gave no answer")
		variables := s.Admin.Call("one.environment.v1", nil).OK().Text("result.text")
		if !strings.Contains(variables, "FIRST=first-secret") || strings.Count(variables, "-secret") != 1 ||
			strings.Contains(variables, "MORTISE_") {
			t.Errorf("its variables are:\n%s", variables)
		}
	}
	s.Admin.Call("two.environment.v1", nil).OK()
	s.Admin.Get("/plugins/bridge").OK().Expect("plugin.restarts", 0)
}
