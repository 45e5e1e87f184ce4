package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/schema"
)

const (
	pluginsPath = "/plugins"
	pluginsTool = "plugins.list.v1"
)

var (
	enablePlugin  = &action{name: "enable-plugin", tool: "plugins.enable.v1", done: "The plugin is enabled."}
	disablePlugin = &action{
		name: "disable-plugin",
		tool: "plugins.disable.v1",
		ask: &question{
			title:       "Disable %s?",
			consequence: "Its tools leave everybody’s list at once. Its data and its settings stay.",
			button:      "Disable plugin",
		},
		done: "The plugin is disabled.",
	}
	saveSettings = &action{
		name:      "save-plugin-settings",
		tool:      "plugins.configure.v1",
		arguments: changedSettings,
		done:      "The settings are saved.",
	}
	saveGrants = &action{
		name:      "save-plugin-grants",
		tool:      "plugins.configure.v1",
		arguments: func(v *visit) (schema.Arguments, error) { return grantSheet(nil).changes(v.r.PostForm) },
		done:      "The grants are saved.",
	}

	pluginTones = map[string]tone{
		"running": goodTone, "restarting": warningTone, "waiting": busyTone, "failed": badTone, "disabled": neutralTone,
	}
)

func pluginPages() []page {
	return []page{{
		path:    pluginsPath,
		tool:    pluginsTool,
		menu:    menuEntry{group: administrationGroup, label: "Plugins", icon: pluginIcon},
		show:    showPlugins,
		actions: []*action{enablePlugin, disablePlugin},
	}, {
		path:    pluginsPath + "/{name}",
		tool:    pluginsTool,
		show:    showPlugin,
		actions: []*action{enablePlugin, disablePlugin, saveSettings, saveGrants},
	}}
}

type plugin struct {
	Name           string         `json:"name"`
	Version        string         `json:"version"`
	Description    string         `json:"description"`
	Bundled        bool           `json:"bundled"`
	Enabled        bool           `json:"enabled"`
	State          string         `json:"state"`
	Reason         string         `json:"reason"`
	Restarts       int            `json:"restarts"`
	Tools          []string       `json:"tools"`
	Sandbox        string         `json:"sandbox"`
	SHA256         string         `json:"sha256"`
	Permissions    []string       `json:"permissions"`
	SettingsSchema jsontext.Value `json:"settings_schema"`
	SecretSettings []string       `json:"secret_settings"`
	Settings       jsontext.Value `json:"settings"`
	Schedules      []schedule     `json:"schedules"`
	RunAs          string         `json:"run_as"`
	Open           []string       `json:"open"`
	ReadPaths      []string       `json:"read_paths"`
	WritePaths     []string       `json:"write_paths"`
}

type schedule struct {
	Tool         string    `json:"tool"`
	EverySeconds int       `json:"every_seconds"`
	LastRunAt    time.Time `json:"last_run_at"`
	LastOutcome  string    `json:"last_outcome"`
	LastError    string    `json:"last_error"`
}

type pluginList struct {
	Plugins []plugin `json:"plugins"`
	Pinned  bool     `json:"pinned"`
}

// figures are what this node has counted.
type figures struct {
	StartedAt time.Time     `json:"started_at"`
	Tools     []toolFigures `json:"tools"`
}

type toolFigures struct {
	Tool         string  `json:"tool"`
	Plugin       string  `json:"plugin"`
	Calls        int     `json:"calls"`
	Errors       int     `json:"errors"`
	Median       float64 `json:"p50_ms"`
	Percentile99 float64 `json:"p99_ms"`
}

func (f figures) ofTool(name string) toolFigures {
	if i := slices.IndexFunc(f.Tools, func(t toolFigures) bool { return t.Tool == name }); i >= 0 {
		return f.Tools[i]
	}
	return toolFigures{Tool: name}
}

func (f figures) ofPlugin(name string) (sum toolFigures) {
	for _, tool := range f.Tools {
		if tool.Plugin == name {
			sum.Calls, sum.Errors = sum.Calls+tool.Calls, sum.Errors+tool.Errors
		}
	}
	return sum
}

// latency gives an estimate no more digits than it deserves.
func (t toolFigures) latency(milliseconds float64) string {
	switch {
	case t.Calls == 0:
		return "–"
	case milliseconds < 10:
		return fmt.Sprintf("%.1f ms", milliseconds)
	default:
		return fmt.Sprintf("%.0f ms", milliseconds)
	}
}

func readPlugins(v *visit) (list pluginList, counted figures, err error) {
	if list, err = read[pluginList](v, pluginsTool, nil); err == nil {
		counted, err = read[figures](v, "plugins.metrics.v1", nil)
	}
	return list, counted, err
}

func showPlugins(v *visit) (templ.Component, error) {
	list, counted, err := readPlugins(v)
	return v.pluginsPage(list, counted), err
}

func showPlugin(v *visit) (templ.Component, error) {
	list, counted, err := readPlugins(v)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(list.Plugins, func(p plugin) bool { return p.Name == v.param("name") })
	if i < 0 {
		return nil, errNoPage
	}
	p := list.Plugins[i]
	settings, err := p.settingSheet()
	return v.pluginPage(p, list.Pinned, counted, settings, p.grants(v.agentNames())), err
}

func (p plugin) settingSheet() (sheet, error) {
	if len(p.SettingsSchema) == 0 {
		return nil, nil
	}
	compiled, err := schema.Compile(p.SettingsSchema)
	if err != nil {
		return nil, err
	}
	settings := sheet(propertiesOf(compiled)).holding(p.Settings)
	for i, setting := range settings {
		settings[i].secret = slices.Contains(p.SecretSettings, setting.name)
	}
	return settings, nil
}

func changedSettings(v *visit) (schema.Arguments, error) {
	found, err := read[struct {
		Plugin plugin `json:"plugin"`
	}](v, "plugins.get.v1", texts{"name": v.r.PostForm.Get("name")})
	if err != nil {
		return nil, err
	}
	settings, err := found.Plugin.settingSheet()
	if err != nil {
		return nil, err
	}
	changes, err := settings.changes(v.r.PostForm)
	return schema.Arguments{"settings": map[string]any(changes)}, err
}

func grantSheet(agents []string) sheet {
	list := func(name, label, hint string) property {
		return property{name: name, label: label, hint: hint, control: textListControl, blank: []any{}}
	}
	return sheet{
		{
			name: "run_as", label: "Schedules run as", hint: "An agent, with its roles and its policy",
			control: lineControl, suggestions: agents, placeholder: "Nobody, so they do not run", blank: "",
		},
		list("open", "Opened tools", "Patterns of closed tools that everybody may call"),
		list("read_paths", "Paths that it may read", "Absolute paths on the host"),
		list("write_paths", "Paths that it may write", "Absolute paths on the host"),
	}
}

func (p plugin) grants(agents []string) sheet {
	held, _ := json.Marshal(p) // It has been decoded from JSON.
	return grantSheet(agents).holding(held)
}
