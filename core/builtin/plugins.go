package builtin

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fleet"
)

func addPluginTools(s *set, f *fleet.Fleet) {
	tools := pluginTools{fleet: f}
	add(s, tool{
		name: "plugins.list.v1", route: "GET /plugins", admins: true, personal: true,
		title: "List plugins", description: "List bundled and installed plugins, and their state on this node.",
	}, tools.list)
	add(s, tool{
		name:        "plugins.install.v1",
		route:       "POST /plugins",
		status:      http.StatusCreated,
		mutates:     true,
		admins:      true,
		personal:    true,
		title:       "Install a plugin",
		description: "Install and enable a binary that is in the plugin directory, named by its SHA-256.",
	}, tools.install)
	add(s, tool{
		name: "plugins.enable.v1", route: "POST /plugins/{name}/enable", mutates: true, admins: true, personal: true,
		title: "Enable a plugin", description: "Start a plugin and list its tools.",
	}, tools.enable)
	add(s, tool{
		name: "plugins.disable.v1", route: "POST /plugins/{name}/disable", mutates: true, admins: true, personal: true,
		title: "Disable a plugin", description: "Stop a plugin. Its data stays.",
	}, tools.disable)
}

type pluginTools struct{ fleet *fleet.Fleet }

type pluginList struct {
	Directory string `json:"directory"`
	// Pinned says that MORTISE_PLUGINS decides which are enabled.
	Pinned  bool           `json:"pinned"`
	Plugins []fleet.Status `json:"plugins"`
}

func (t pluginTools) list(context.Context, *call.Work, struct{}) (pluginList, error) {
	return pluginList{Directory: t.fleet.Directory(), Pinned: t.fleet.Pinned(), Plugins: t.fleet.Statuses()}, nil
}

type pluginResult struct {
	Plugin fleet.Status `json:"plugin"`
}

type installInput struct {
	SHA256 string `json:"sha256" mortise:"min=64,max=64"`
}

func (t pluginTools) install(ctx context.Context, w *call.Work, in installInput) (pluginResult, error) {
	name, err := t.fleet.Install(ctx, w.Draft, in.SHA256)
	return t.applied(w, name), err
}

func (t pluginTools) enable(ctx context.Context, w *call.Work, in Named) (pluginResult, error) {
	return t.applied(w, in.Name), t.fleet.Enable(ctx, w.Draft, in.Name)
}

func (t pluginTools) disable(ctx context.Context, w *call.Work, in Named) (pluginResult, error) {
	return t.applied(w, in.Name), t.fleet.Disable(ctx, w.Draft, in.Name)
}

// applied holds the first answer back until the change is in force on this
// node. What it returns is kept for a replay, which cannot know the state.
func (t pluginTools) applied(w *call.Work, name string) pluginResult {
	w.AfterCommit = func(ctx context.Context) ([]byte, error) {
		t.fleet.Apply(context.WithoutCancel(ctx), name)
		return json.Marshal(pluginResult{Plugin: t.fleet.Status(name)})
	}
	return pluginResult{
		Plugin: fleet.Status{Name: name, Enabled: w.Tool.Name != "plugins.disable.v1" && !t.fleet.Pinned()},
	}
}
