package bridge

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A prefix has no underscore, so two servers' portable names cannot meet.
var validPrefix = regexp.MustCompile(`^[a-z][a-z0-9]{0,15}$`)

// Settings are the bridge's settings. Each is keyed by a server's prefix.
type Settings struct {
	Servers map[string]Server            `json:"servers,omitzero" jsonschema:"The servers, by prefix"`
	Env     map[string]map[string]string `json:"env,omitzero" jsonschema:"Each program's variables, by prefix" mortise:"secret"`
	Headers map[string]map[string]string `json:"headers,omitzero" jsonschema:"Each URL's headers, by prefix" mortise:"secret"`
	// Pins hold JSON as text, so that storing it reorders and drops nothing.
	Pins map[string]map[string]string `json:"pins,omitzero" jsonschema:"Accepted definitions, by prefix and short name"`
}

// A Server is either a program or a URL.
type Server struct {
	Command        string   `json:"command,omitzero" jsonschema:"A program that speaks MCP on its standard streams"`
	Args           []string `json:"args,omitzero" jsonschema:"The program's arguments"`
	URL            string   `json:"url,omitzero" jsonschema:"A Streamable HTTP endpoint"`
	ReadOnly       []string `json:"read_only,omitzero" jsonschema:"Patterns of the server's names for tools that change nothing"`
	TimeoutSeconds int      `json:"timeout_seconds,omitzero" jsonschema:"How long a tool may take; 60 by default" mortise:"min=1,max=540"`
}

// Check refuses a server that could never be reached.
func (s Settings) Check() error {
	for prefix, server := range s.Servers {
		err := errors.Join(checkPrefix(prefix), server.check(), checkSecrets(server, s.Env[prefix], s.Headers[prefix]))
		if err != nil {
			return fmt.Errorf("server %.40q: %s", prefix, strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	return nil
}

func checkPrefix(prefix string) error {
	if prefix == "admin" || prefix == Name {
		return errors.New("that prefix is reserved")
	}
	if !validPrefix.MatchString(prefix) {
		return errors.New("a prefix is up to 16 of a-z and 0-9, starting with a letter")
	}
	return nil
}

func (s Server) check() error {
	for _, pattern := range s.ReadOnly {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("read_only has %.80q, which is not a pattern", pattern)
		}
	}
	if (s.Command == "") == (s.URL == "") {
		return errors.New("it needs either a command or a URL")
	}
	if s.URL == "" {
		return nil
	}
	address, err := url.Parse(s.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("its URL must be like https://example.com/mcp")
	case address.User != nil:
		return errors.New("a URL is not secret; put its credentials in a header")
	case len(s.Args) > 0:
		return errors.New("a URL takes no arguments")
	}
	return nil
}

func checkSecrets(server Server, env, headers map[string]string) error {
	if len(env) > 0 && server.Command == "" || len(headers) > 0 && server.URL == "" {
		return errors.New("variables are for a command, and headers for a URL")
	}
	for name, value := range env {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+value, "\x00") {
			return fmt.Errorf("the variable %.40q is malformed", name)
		}
	}
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %.40q is malformed", name)
		}
	}
	return nil
}

// onlyReads reports whether the operator vouches that a tool changes nothing.
func (s Server) onlyReads(upstreamName string) bool {
	return slices.ContainsFunc(s.ReadOnly, func(pattern string) bool {
		matches, _ := path.Match(pattern, upstreamName)
		return matches
	})
}
