package builtin

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/internal/inert"
)

// startSeconds gives a plugin that starts other servers the time to do so.
const startSeconds = 80

func addPluginTools(s *set, f *fleet.Fleet) {
	tools, first := pluginTools{fleet: f}, len(s.Manifest.Tools)
	add(s, tool{
		name: "plugins.list.v1", route: "GET /plugins", admins: true, personal: true,
		title: "List plugins", description: "List bundled and installed plugins, and their state on this node.",
	}, tools.list)
	add(s, tool{
		name: "plugins.get.v1", route: "GET /plugins/{name}", admins: true, personal: true,
		title: "Read a plugin", description: "Read a plugin's state, permissions, settings and schedules.",
	}, tools.get)
	add(s, tool{
		name: "plugins.review.v1", route: "POST /plugins/review", mutates: true, admins: true, personal: true,
		title:       "Review a plugin",
		description: "Run a binary in the plugin directory with no grants, and show what it asks for and changes.",
	}, tools.review)
	add(s, tool{
		name: "plugins.install.v1", route: "POST /plugins", mutates: true, admins: true, personal: true,
		status:      http.StatusCreated,
		title:       "Install a plugin",
		description: "Install and enable a binary that is in the plugin directory, named by its SHA-256.",
	}, tools.install)
	add(s, tool{
		name: "plugins.configure.v1", route: "PATCH /plugins/{name}", mutates: true, admins: true, personal: true,
		title: "Configure a plugin", description: "Change a plugin's settings, and what it is granted.",
	}, tools.configure)
	add(s, tool{
		name: "plugins.enable.v1", route: "POST /plugins/{name}/enable", mutates: true, admins: true, personal: true,
		title: "Enable a plugin", description: "Start a plugin and list its tools.",
	}, tools.enable)
	add(s, tool{
		name: "plugins.disable.v1", route: "POST /plugins/{name}/disable", mutates: true, admins: true, personal: true,
		title: "Disable a plugin", description: "Stop a plugin. Its data stays.",
	}, tools.disable)
	add(s, tool{
		name: "plugins.remove.v1", route: "DELETE /plugins/{name}", mutates: true, admins: true, personal: true,
		title: "Remove a plugin", description: "Delete an installed plugin's binary and settings. Its data stays.",
	}, tools.remove)
	for _, declared := range s.Manifest.Tools[first:] {
		declared.TimeoutSeconds = startSeconds
	}
}

type pluginTools struct{ fleet *fleet.Fleet }

type pluginList struct {
	Directory string `json:"directory"`
	// Pinned says that MORTISE_PLUGINS decides which are enabled.
	Pinned  bool            `json:"pinned"`
	Plugins []fleet.Details `json:"plugins"`
}

func (t pluginTools) list(ctx context.Context, w *call.Work, _ struct{}) (pluginList, error) {
	all, err := t.fleet.AllDetails(ctx, w.Draft)
	return pluginList{Directory: t.fleet.Directory(), Pinned: t.fleet.Pinned(), Plugins: all}, err
}

type pluginResult struct {
	Plugin fleet.Details `json:"plugin"`
}

func (t pluginTools) get(ctx context.Context, w *call.Work, in Named) (pluginResult, error) {
	details, err := t.fleet.Details(ctx, w.Draft, in.Name)
	return pluginResult{Plugin: details}, err
}

func (t pluginTools) review(ctx context.Context, w *call.Work, in fleet.Binary) (fleet.Review, error) {
	return t.fleet.Review(ctx, w.Draft, in)
}

// Configuring declares the argument that settingsOf reads.
type Configuring struct {
	Settings map[string]any `json:"settings,omitzero" jsonschema:"Laid over the stored ones; null removes one"`
}

// settingsOf returns a copy of the settings as they came, with no number rounded.
func settingsOf(w *call.Work) schema.Arguments {
	given, _ := w.Arguments["settings"].(map[string]any)
	settings, _ := schema.Parse(schema.Arguments(given).JSON()) // They have been parsed before.
	return settings
}

type installInput struct {
	fleet.Binary
	Configuring
	Approve bool `json:"approve,omitzero" jsonschema:"Needed unless it is an upgrade that asks for nothing new"`
}

func (t pluginTools) install(ctx context.Context, w *call.Work, in installInput) (pluginResult, error) {
	name, err := t.fleet.Install(ctx, w.Draft, in.Binary, in.Approve, settingsOf(w))
	return t.applied(w, name), err
}

type configureInput struct {
	Named
	Configuring
	fleet.Grants
}

func (t pluginTools) configure(ctx context.Context, w *call.Work, in configureInput) (pluginResult, error) {
	return t.applied(w, in.Name), t.fleet.Configure(ctx, w.Draft, in.Name, settingsOf(w), in.Grants)
}

func (t pluginTools) enable(ctx context.Context, w *call.Work, in Named) (pluginResult, error) {
	return t.applied(w, in.Name), t.fleet.Enable(ctx, w.Draft, in.Name)
}

func (t pluginTools) disable(ctx context.Context, w *call.Work, in Named) (pluginResult, error) {
	return t.applied(w, in.Name), t.fleet.Disable(ctx, w.Draft, in.Name)
}

func (t pluginTools) remove(ctx context.Context, w *call.Work, in Named) (pluginResult, error) {
	return t.applied(w, in.Name), t.fleet.Remove(ctx, w.Draft, in.Name)
}

// applied holds the first answer back until the change is in force on this
// node. What it returns is kept for a replay, which is told only the name.
func (t pluginTools) applied(w *call.Work, name string) pluginResult {
	named := pluginResult{Plugin: fleet.Details{Status: fleet.Status{Name: name}}}
	w.AfterCommit = func(ctx context.Context) ([]byte, error) {
		t.fleet.Apply()
		result := named
		// The change has happened, even if the plugin is gone or cannot be read.
		if details, err := t.fleet.Details(ctx, w.Ledger.Draft(), name); err == nil {
			result.Plugin = details
		}
		encoded, err := json.Marshal(result)
		if err != nil {
			return nil, err
		}
		return inert.JSON(encoded)
	}
	return named
}
