package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mortise/mortise/core/fleet"
)

const pluginRoute = "/plugins/%s"

type pluginCommands struct {
	List      pluginListCommand      `cmd:"" help:"List the plugins and how each is doing."`
	Show      pluginShowCommand      `cmd:"" help:"Show a plugin's permissions, settings and schedules."`
	Enable    pluginEnableCommand    `cmd:"" help:"Start a plugin and offer its tools."`
	Disable   pluginDisableCommand   `cmd:"" help:"Withdraw a plugin's tools and stop it. Its data stays."`
	Install   pluginInstallCommand   `cmd:"" help:"Review and install or upgrade a plugin, on the server's host."`
	Configure pluginConfigureCommand `cmd:"" help:"Change a plugin's settings, and what it is granted."`
	Remove    pluginRemoveCommand    `cmd:"" help:"Delete an installed plugin and its settings. Its data stays."`

	New   pluginNewCommand   `cmd:"" help:"Write the Go module of a new plugin."`
	Dev   pluginDevCommand   `cmd:"" help:"Run a plugin on a server of its own, and swap it at each save."`
	Check pluginCheckCommand `cmd:"" help:"Find what servers or hosts would reject in a plugin's binary."`
}

type pluginList struct {
	// Directory is where the server keeps installed binaries.
	Directory string         `json:"directory"`
	Pinned    bool           `json:"pinned"`
	Plugins   []fleet.Status `json:"plugins"`
}

type onePlugin struct {
	Plugin fleet.Details `json:"plugin"`
}

func (p onePlugin) announce(verb string, out *printer) {
	out.line("%s %s %s.", verb, p.Plugin.Name, p.Plugin.Version)
	if len(p.Plugin.Tools) > 0 {
		out.line("Tools: %s", strings.Join(p.Plugin.Tools, ", "))
	}
	if p.Plugin.State != "running" || p.Plugin.Reason != "" {
		out.line("State: %s", stateOf(p.Plugin.Status))
		out.note("To see what can be set: mortise plugin show %s", p.Plugin.Name)
	}
}

func stateOf(p fleet.Status) string { return strings.TrimSuffix(p.State+"; "+p.Reason, "; ") }

type pluginListCommand struct{}

func (*pluginListCommand) Run(api *client, out *printer) error {
	answer, err := api.get("/plugins")
	return show(out, answer, err, func(list pluginList) {
		var rows [][]string
		for _, p := range list.Plugins {
			rows = append(rows, []string{
				p.Name, p.Version, yesNo(p.Bundled), yesNo(p.Enabled), p.State, p.Sandbox,
				strconv.Itoa(len(p.Tools)), strconv.Itoa(p.Restarts), p.Reason,
			})
		}
		header := []string{"NAME", "VERSION", "BUNDLED", "ENABLED", "STATE", "SANDBOX", "TOOLS", "RESTARTS", "REASON"}
		out.table(header, rows, "There are no plugins.")
		if list.Pinned {
			out.note("MORTISE_PLUGINS pins the enabled set.")
		}
	})
}

type pluginShowCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginShowCommand) Run(api *client, out *printer) error {
	answer, err := api.get(route(pluginRoute, c.Name))
	return show(out, answer, err, func(one onePlugin) {
		p := one.Plugin
		out.line("%s %s", p.Name, p.Version)
		out.line("State: %s", stateOf(p.Status))
		out.line("SHA-256: %s", cmp.Or(p.SHA256, "bundled"))
		out.line("Sandbox: %s", cmp.Or(p.Sandbox, "-"))
		showList(out, "Tools", p.Tools)
		showPermissions(out, p.Permissions)
		showList(out, "Opened tools", p.Open)
		showList(out, "It may read", p.ReadPaths)
		showList(out, "It may write", p.WritePaths)
		showList(out, "Schedules, run as "+cmp.Or(p.RunAs, "nobody"), describeSchedules(p.Schedules))
		if p.SettingsSchema != nil && p.SettingsSchema.Indent() == nil && p.Settings.Indent() == nil {
			out.section("Settings", strings.ReplaceAll(string(p.Settings), "\t", "  "))
			out.section("Their schema", strings.ReplaceAll(string(p.SettingsSchema), "\t", "  "))
		}
	})
}

func describeSchedules(schedules []fleet.Schedule) (lines []string) {
	for _, s := range schedules {
		last := "not run yet"
		if s.LastOutcome != "" {
			last = strings.TrimSpace(fmt.Sprintf("last run %s: %s %s", moment(s.LastRunAt), s.LastOutcome, s.LastError))
		}
		lines = append(lines, fmt.Sprintf("%s every %s; %s", s.Tool, time.Duration(s.EverySeconds)*time.Second, last))
	}
	return lines
}

func showPermissions(out *printer, permissions []string) {
	if len(permissions) == 0 {
		permissions = []string{"none"}
	}
	showList(out, "Permissions", permissions)
}

// showList keeps each item to one line, so that a plugin's text cannot pass
// for a heading.
func showList(out *printer, heading string, items []string) {
	if len(items) == 0 {
		return
	}
	out.write("\n")
	out.line("%s:", heading)
	for _, item := range items {
		out.line("  %s", item)
	}
}

type pluginEnableCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginEnableCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route(pluginRoute+"/enable", c.Name), nil)
	return show(out, answer, err, func(enabled onePlugin) { enabled.announce("Enabled", out) })
}

type pluginDisableCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginDisableCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route(pluginRoute+"/disable", c.Name), nil)
	return show(out, answer, err, func(struct{}) { out.line("Disabled %s. Its data is kept.", c.Name) })
}

type pluginRemoveCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginRemoveCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodDelete, route(pluginRoute, c.Name), nil)
	return show(out, answer, err, func(struct{}) { out.line("Removed %s. Its data is kept.", c.Name) })
}
