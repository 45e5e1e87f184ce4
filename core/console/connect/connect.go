// Package connect writes the settings that point an MCP client at a server.
// The command line and the console both show them. Whatever the URL and the
// token hold, they stay one value in the command or file that they go into.
package connect

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Path is the endpoint that lists portable tool names, which every model host
// accepts.
const Path = "/api/mcp"

// Placeholder stands for a token that the reader has yet to fill in.
const Placeholder = "YOUR_AGENT_TOKEN"

// serverName is what the server is called in a client's settings.
const serverName = "mortise"

// A Target is the server to connect to, and as whom.
type Target struct {
	// URL is the server's public URL, without Path.
	URL string
	// Token is empty for a client that is to sign in through the browser.
	Token string
}

// Endpoint returns the URL to give to a client.
func (t Target) Endpoint() string { return strings.TrimRight(t.URL, "/") + Path }

func (t Target) bearer() string { return "Bearer " + t.Token }

func (t Target) header() string { return "Authorization: " + t.bearer() }

// A Client is a program that speaks MCP.
type Client struct {
	// Name identifies the client on the command line.
	Name  string
	Title string
	// Instruction says what to do with the settings.
	Instruction string
	// NeedsToken is set for a client that cannot sign in through the browser.
	NeedsToken bool
	// Settings returns a shell command or the contents of a file.
	Settings func(Target) string
}

// Clients returns the clients whose settings are known.
func Clients() []Client {
	return []Client{
		{Name: "claude-code", Title: "Claude Code", Instruction: "Run this command", Settings: claudeCode},
		{Name: "cursor", Title: "Cursor", Instruction: "Add this to ~/.cursor/mcp.json", Settings: cursor},
		{Name: "vscode", Title: "VS Code", Instruction: "Add this to .vscode/mcp.json", Settings: vsCode},
		{Name: "codex", Title: "Codex", Instruction: "Add this to ~/.codex/config.toml", Settings: codex},
		{Name: "gemini", Title: "Gemini CLI", Instruction: "Add this to ~/.gemini/settings.json", Settings: gemini},
		{Name: "curl", Title: "curl", Instruction: "Run this to list the tools", NeedsToken: true, Settings: listTools},
	}
}

// Find returns the client of that name.
func Find(name string) (Client, error) {
	for _, client := range Clients() {
		if client.Name == name {
			return client, nil
		}
	}
	return Client{}, fmt.Errorf("unknown client %q; choose one of %s", name, strings.Join(Names(), ", "))
}

// Names returns the name of every client.
func Names() []string {
	var names []string
	for _, client := range Clients() {
		names = append(names, client.Name)
	}
	return names
}

// Curl returns a one-line command that sends the JSON-RPC request.
func Curl(t Target, request string) string {
	return Command("curl", "-sS", t.Endpoint(),
		"-H", t.header(),
		"-H", "Content-Type: application/json",
		"-d", request)
}

func listTools(t Target) string {
	return Curl(t, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
}

// The header comes last, since that option takes every word that follows it.
func claudeCode(t Target) string {
	words := []string{"claude", "mcp", "add", "--transport", "http", serverName, t.Endpoint()}
	if t.Token != "" {
		words = append(words, "--header", t.header())
	}
	return Command(words...)
}

func cursor(t Target) string {
	return jsonFile("mcpServers", t, entry{URL: t.Endpoint()})
}

func vsCode(t Target) string {
	return jsonFile("servers", t, entry{Type: "http", URL: t.Endpoint()})
}

// Gemini CLI takes "url" to mean the older transport, server-sent events.
func gemini(t Target) string {
	return jsonFile("mcpServers", t, entry{HTTPURL: t.Endpoint()})
}

// TOML's basic strings have the escapes of JSON's.
func codex(t Target) string {
	table := fmt.Sprintf("[mcp_servers.%s]\nurl = %s", serverName, encode(t.Endpoint()))
	if t.Token != "" {
		table += fmt.Sprintf("\nhttp_headers = { Authorization = %s }", encode(t.bearer()))
	}
	return table
}

// An entry describes one server in a client's JSON settings.
type entry struct {
	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	HTTPURL string            `json:"httpUrl,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func jsonFile(section string, t Target, server entry) string {
	if t.Token != "" {
		server.Headers = map[string]string{"Authorization": t.bearer()}
	}
	return encode(map[string]map[string]entry{section: {serverName: server}})
}

// encode is given only strings and entries, which cannot fail to encode.
func encode(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ")
	return string(text)
}
