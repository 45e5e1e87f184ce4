package main

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/plugins/bridge"
)

var bridgeRoute = route(pluginRoute, bridge.Name)

type bridgeCommands struct {
	Mount   bridgeMountCommand   `cmd:"" help:"Mount an MCP server's tools under a prefix."`
	Review  bridgeReviewCommand  `cmd:"" help:"List the mounted servers' tools, and show what has changed."`
	Accept  bridgeAcceptCommand  `cmd:"" help:"Accept the changes that a review showed."`
	Unmount bridgeUnmountCommand `cmd:"" help:"Forget a server, with its secrets and pins. Its files stay."`
}

// A bridgeChange replaces the servers or the pins whole. Secrets cannot be read
// back, so it names only those of one prefix, and nil removes them.
type bridgeChange struct {
	Servers map[string]bridge.Server      `json:"servers,omitzero"`
	Pins    map[string]map[string]string  `json:"pins,omitzero"`
	Env     map[string]*map[string]string `json:"env,omitzero"`
	Headers map[string]*map[string]string `json:"headers,omitzero"`
}

// A bridgeState is as much of the plugin's details as these commands change.
type bridgeState struct {
	Enabled  bool `json:"enabled"`
	Settings struct {
		Servers map[string]bridge.Server     `json:"servers"`
		Pins    map[string]map[string]string `json:"pins"`
	} `json:"settings"`
	Open       []string `json:"open"`
	ReadPaths  []string `json:"read_paths"`
	WritePaths []string `json:"write_paths"`
}

func readBridge(api *client) (bridgeState, error) {
	one, err := decode[struct {
		Plugin bridgeState `json:"plugin"`
	}](api.get(bridgeRoute))
	return one.Plugin, err
}

func changeBridge(api *client, change bridgeChange, grants fleet.Grants) error {
	_, err := api.send(http.MethodPatch, bridgeRoute, struct {
		Settings bridgeChange `json:"settings"`
		fleet.Grants
	}{change, grants})
	return err
}

// with returns a copy of a map, which may be nil, with one member set.
func with[T any](members map[string]T, name string, value T) map[string]T {
	changed := map[string]T{}
	maps.Copy(changed, members)
	changed[name] = value
	return changed
}

type bridgeMountCommand struct {
	Prefix    string   `arg:"" help:"What its tools' names begin with."`
	Server    []string `arg:"" help:"A URL, or -- and then a command with its arguments."`
	Env       []string `placeholder:"NAME[=VALUE]" sep:"none" help:"A variable for the command; by default with your value."`
	Header    []string `placeholder:"'NAME: VALUE'" sep:"none" help:"A header for the URL, or @PATH to read it from a file."`
	ReadOnly  []string `placeholder:"PATTERN" help:"Tools that change nothing, by the server's names."`
	Timeout   int      `placeholder:"SECONDS" help:"How long a tool may take; 60 by default."`
	ReadPath  []string `placeholder:"PATH" sep:"none" help:"Add to what the bridge's programs may read and run."`
	WritePath []string `placeholder:"PATH" sep:"none" help:"Add to what the bridge's programs may write."`
}

// Run pins what a new server offers. A prefix that has pins keeps them, so that
// changing a secret accepts no drift.
func (c *bridgeMountCommand) Run(api *client, out *printer) error {
	state, err := readBridge(api)
	if err != nil {
		return err
	}
	if err := c.configure(api, state); err != nil {
		return err
	}
	if !state.Enabled {
		if _, err := api.send(http.MethodPost, bridgeRoute+"/enable", nil); err != nil {
			return err
		}
	}
	server, err := reviewServer(api, c.Prefix)
	if err != nil {
		return fmt.Errorf("%w; it stays set up, so mount it again or unmount it", err)
	}
	if len(state.Settings.Pins[c.Prefix]) == 0 {
		if err := pin(api, c.Prefix, server.Tools); err != nil {
			return err
		}
		c.sayWhoMayCall(out, state.Open, server.Tools)
	}
	return (&bridgeReviewCommand{Prefix: c.Prefix}).Run(api, out)
}

func (c *bridgeMountCommand) sayWhoMayCall(out *printer, open []string, tools []bridge.ToolReview) {
	for _, tool := range tools {
		audience := access.Audience{Names: [2]string{tool.Name, strings.ReplaceAll(tool.Name, ".", "_")}}
		if pattern := audience.Matching(open); pattern != "" {
			out.note("The bridge's pattern %s opens tools of this server to everybody, such as %s.", pattern, tool.Name)
			return
		}
	}
	// The flag replaces the list, so the advice repeats what is in it.
	out.note("Only administrators can call these. To open them to an agent, set its policy; "+
		"to everybody: mortise plugin configure bridge --open '%s'",
		strings.Join(append(open, c.Prefix+".*"), "' --open '"))
}

func (c *bridgeMountCommand) configure(api *client, state bridgeState) error {
	server := bridge.Server{Args: c.Server[1:], ReadOnly: c.ReadOnly, TimeoutSeconds: c.Timeout}
	if strings.Contains(c.Server[0], "://") {
		server.URL = c.Server[0]
	} else {
		server.Command = c.Server[0]
	}
	env, envErr := readSecrets(c.Env, readVariable)
	headers, headersErr := readSecrets(c.Header, readHeader)
	readPaths, readErr := absolutePaths(c.ReadPath)
	writePaths, writeErr := absolutePaths(c.WritePath)
	if err := errors.Join(envErr, headersErr, readErr, writeErr); err != nil {
		return err
	}
	return changeBridge(api, bridgeChange{
		Servers: with(state.Settings.Servers, c.Prefix, server),
		Env:     with(nil, c.Prefix, env),
		Headers: with(nil, c.Prefix, headers),
	}, fleet.Grants{
		ReadPaths:  joinPaths(state.ReadPaths, readPaths),
		WritePaths: joinPaths(state.WritePaths, writePaths),
	})
}

// joinPaths returns nil, which changes nothing, if there is nothing to add.
func joinPaths(granted, added []string) []string {
	if len(added) == 0 {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(granted, added))))
}

func readSecrets(flags []string, read func(string) (name, value string, err error)) (*map[string]string, error) {
	if len(flags) == 0 {
		return nil, nil
	}
	secrets := map[string]string{}
	for _, flag := range flags {
		name, value, err := read(flag)
		if err != nil {
			return nil, err
		}
		secrets[name] = value
	}
	return &secrets, nil
}

func readVariable(flag string) (name, value string, err error) {
	name, value, found := strings.Cut(flag, "=")
	if !found {
		if value, found = os.LookupEnv(name); !found {
			return "", "", fmt.Errorf("--env: %.40s has no value here; write NAME=VALUE", name)
		}
	}
	return name, value, nil
}

func readHeader(flag string) (name, value string, err error) {
	if path, inFile := strings.CutPrefix(flag, "@"); inFile {
		content, err := readFileOrInput(path)
		if err != nil {
			return "", "", fmt.Errorf("--header: %w", err)
		}
		flag = string(content)
	}
	name, value, found := strings.Cut(flag, ":")
	if !found {
		return "", "", errors.New("a header is written 'NAME: VALUE'")
	}
	return name, strings.TrimSpace(value), nil
}

type bridgeUnmountCommand struct {
	Prefix string `arg:"" help:"The server's prefix."`
}

func (c *bridgeUnmountCommand) Run(api *client, out *printer) error {
	state, err := readBridge(api)
	if err != nil {
		return err
	}
	if _, found := state.Settings.Servers[c.Prefix]; !found {
		return fmt.Errorf("no server is mounted as %.40q", c.Prefix)
	}
	delete(state.Settings.Servers, c.Prefix)
	delete(state.Settings.Pins, c.Prefix)
	none := map[string]*map[string]string{c.Prefix: nil}
	change := bridgeChange{Servers: state.Settings.Servers, Pins: state.Settings.Pins, Env: none, Headers: none}
	// What was opened for this server is no decision about the next of its prefix.
	open := slices.DeleteFunc(state.Open, func(pattern string) bool {
		return strings.HasPrefix(pattern, c.Prefix+".") || strings.HasPrefix(pattern, c.Prefix+"_")
	})
	if err := changeBridge(api, change, fleet.Grants{Open: open}); err != nil {
		return err
	}
	out.note("Unmounted %s. Its files are kept, and so are the paths that you granted and agents' policies.", c.Prefix)
	return nil
}
