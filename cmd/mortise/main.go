// Mortise is a self-hosted MCP server. This one binary is the server, its
// bundled plugins, and the commands with which an operator runs it.
//
// Each family of commands has a file. Apart from serve and user reset-password,
// they are clients of the HTTP API, with no power beyond their token's.
package main

import (
	"errors"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/mortise/mortise/core/console/connect"
)

const description = "Mortise is a self-hosted MCP server. Try it with: mortise serve --demo"

type commandLine struct {
	Location location `embed:""`
	JSON     bool     `help:"Print JSON in place of tables."`

	Serve     serveCommand      `cmd:"" help:"Run the server."`
	Agent     agentCommands     `cmd:"" help:"Register and revoke agents, and set their policies."`
	User      userCommands      `cmd:"" help:"Manage people and their passwords."`
	Grant     grantCommands     `cmd:"" help:"Give and take roles in channels."`
	Token     tokenCommands     `cmd:"" help:"Add, list and revoke a channel's publishing tokens."`
	Target    targetCommands    `cmd:"" help:"Register the URLs that actions may call."`
	Tools     toolsCommand      `cmd:"" help:"List the tools that the token may call, or describe one."`
	Call      callCommand       `cmd:"" help:"Call a tool."`
	Runs      runsCommands      `cmd:"" help:"Read what an agent did."`
	Approvals approvalsCommands `cmd:"" help:"Approve or deny the calls that wait for you."`
	Connect   connectCommand    `cmd:"" help:"Print the settings for an MCP client."`
	Plugin    pluginCommands    `cmd:"" help:"Install, enable and disable plugins."`
	Bridge    bridgeCommands    `cmd:"" help:"Mount the tools of other MCP servers."`
	Version   versionCommand    `cmd:"" help:"Print the version."`
}

func main() {
	out := &printer{stdout: os.Stdout, stderr: os.Stderr}

	var err error
	if len(os.Args) == 3 && os.Args[1] == servePluginCommand {
		err = servePlugin(os.Args[2])
	} else {
		err = run(os.Args[1:], out)
	}
	if err != nil {
		out.note("mortise: %v", err)
		if _, misused := errors.AsType[*kong.ParseError](err); misused {
			out.note("Add --help to see what a command takes.")
		}
		os.Exit(1)
	}
}

func run(args []string, out *printer) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	dropEmptyVariables()

	var line commandLine
	parser := kong.Must(&line,
		kong.Name("mortise"),
		kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"clients": strings.Join(connect.Names(), ", ")},
		kong.Bind(out, &line.Location),
		kong.BindToProvider(line.Location.client),
	)
	command, err := parser.Parse(args)
	if err != nil {
		return err
	}
	out.json = line.JSON
	if err := command.Run(); err != nil {
		return err
	}
	return out.err
}

// dropEmptyVariables makes an empty setting mean its default. Compose files and
// service units pass on a variable that nobody set as an empty one.
func dropEmptyVariables() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "MORTISE_") && value == "" {
			_ = os.Unsetenv(name)
		}
	}
}
