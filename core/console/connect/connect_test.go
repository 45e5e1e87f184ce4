package connect_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/console/connect"
)

func TestShellReadsACommandBackAsItsWords(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("ab0 \t\n'\"\\$*?~#=!{}[],é")))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 8).Draw(t, "words")
		output, err := exec.Command("sh", "-c", `printf '%s\0' `+connect.Command(words...)).Output()
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
		if !slices.Equal(got, words) {
			t.Fatalf("the shell read %q", got)
		}
	})
}

func TestSettingsHaveEachClientsFormat(t *testing.T) {
	const (
		endpoint = "https://example.com/agents/api/mcp"
		headers  = `"headers": { "Authorization": "Bearer mta_1" }`
	)
	want := map[string]string{
		"claude-code": `claude mcp add --transport http mortise ` + endpoint +
			` --header 'Authorization: Bearer mta_1'`,
		"cursor": `{ "mcpServers": { "mortise": { "url": "` + endpoint + `", ` + headers + ` } } }`,
		"vscode": `{ "servers": { "mortise": { "type": "http", "url": "` + endpoint + `", ` + headers + ` } } }`,
		"gemini": `{ "mcpServers": { "mortise": { "httpUrl": "` + endpoint + `", ` + headers + ` } } }`,
		"codex": `[mcp_servers.mortise] url = "` + endpoint + `"` +
			` http_headers = { Authorization = "Bearer mta_1" }`,
		"curl": `curl -sS ` + endpoint + ` -H 'Authorization: Bearer mta_1' -H 'Content-Type: application/json'` +
			` -d '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'`,
	}
	for _, client := range connect.Clients() {
		settings := client.Settings(connect.Target{URL: "https://example.com/agents/", Token: "mta_1"})
		if got := strings.Join(strings.Fields(settings), " "); got != want[client.Name] {
			t.Errorf("%s:\n got %s\nwant %s", client.Name, got, want[client.Name])
		}
	}
}

func TestSettingsWithoutATokenHoldTheURLAlone(t *testing.T) {
	for _, client := range connect.Clients() {
		settings := client.Settings(connect.Target{URL: "https://example.com"})
		if !strings.Contains(settings, "https://example.com/api/mcp") ||
			strings.Contains(settings, "Authorization") != client.NeedsToken {
			t.Errorf("%s: %s", client.Name, settings)
		}
	}
}
