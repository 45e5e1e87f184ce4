package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

// onePluginOnly makes a server start sooner, for a test that calls no plugin.
const onePluginOnly = "MORTISE_PLUGINS=channels"

// operate runs a command that must succeed, and returns its standard output.
func operate(t *testing.T, s *testbed.Server, args ...string) string {
	t.Helper()
	stdout, stderr, err := s.Command(args...)
	if err != nil {
		t.Fatalf("mortise %s: %v\n%s", strings.Join(args, " "), err, stderr)
	}
	return strings.TrimSpace(stdout)
}

// awaitPrinted returns the text that matches the pattern for the nth time in
// what the server prints, counting from 1.
func awaitPrinted(t *testing.T, s *testbed.Server, pattern string, n int) string {
	t.Helper()
	var found []string
	testbed.Eventually(t, "the server prints "+pattern, func() bool {
		found = regexp.MustCompile(pattern).FindAllString(s.Log(), n)
		return len(found) == n
	})
	return found[n-1]
}

func requireMentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("want %q in:\n%s", word, text)
		}
	}
}

// runDemoLine runs the curl line of the nth start, as printed, and returns its token.
func runDemoLine(t *testing.T, s *testbed.Server, n int) string {
	t.Helper()
	line := awaitPrinted(t, s, `curl .*\n`, n)
	answer, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	messages := gjson.GetBytes(answer, "result.structuredContent.messages").Array()
	if len(messages) != 1 || !strings.Contains(messages[0].Get("text").String(), "Hello from admin") {
		t.Fatalf("want the one message from admin; %s answered %s", line, answer)
	}
	return regexp.MustCompile(`mta_[^']+`).FindString(line)
}

func TestDemoPrintsALineThatWorksAtEveryStart(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		token := runDemoLine(t, s, 1)
		s.As(token).Mutate("send_chat_message", testbed.Args{"channel": "demo", "text": "Hello"}).OK()
		awaitPrinted(t, s, `claude mcp add .*/api/mcp .*`+token, 1)

		s.Restart()
		if again := runDemoLine(t, s, 2); again != token {
			t.Error("a restart changed the token that clients were given")
		}

		operate(t, s, "agent", "revoke", "demo")
		s.Restart()
		runDemoLine(t, s, 3)
		s.Admin.Get("/agents").OK().Expect(`agents.#(name=="demo").enabled`, false)
	}, "MORTISE_DEMO=true")
}

func TestCommandsFollowPagesToTheEnd(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const overOnePage = 201
		agent := s.Agent()
		for range overOnePage {
			agent.Mutate("runs.start.v1", testbed.Args{"purpose": "fill a page"}).OK()
		}

		seen := map[string]bool{}
		ids := gjson.Get(operate(t, s, "runs", agent.Name, "--json"), "runs.#.id").Array()
		for _, id := range ids {
			seen[id.String()] = true
		}
		if len(ids) != overOnePage || len(seen) != overOnePage {
			t.Errorf("listed %d runs, of which %d differ; want %d", len(ids), len(seen), overOnePage)
		}
	})
}

func TestCommandsKnowThePublicURLAndAStoppedServer(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{
		Args: []string{"--public-url", "https://example.com/agents"},
		Env:  []string{onePluginOnly},
	})
	requireMentions(t, operate(t, s, "connect", "vscode"), `"https://example.com/agents/api/mcp"`)

	s.Stop()
	_, stderr, err := s.Command("tools")
	if err == nil {
		t.Error("the command succeeded with no server")
	}
	requireMentions(t, stderr, "no server is running", "mortise serve")
}
