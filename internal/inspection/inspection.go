// Package inspection examines a plugin's binary with no server: what a server
// would refuse, what MCP hosts would reject, and what its tools cost in context.
package inspection

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/core/builtin"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/sdk/wire"
)

// bytesPerToken is a rule of thumb for JSON and English. Each model has its own.
const bytesPerToken = 4

// An Inspector knows the plugins that another would run beside.
type Inspector struct {
	host    *host.Host
	catalog *catalog.Catalog
}

// New returns an inspector for a server with these plugins, each after those that it needs.
func New(ctx context.Context, beside []host.Spec) (*Inspector, error) {
	own, err := builtin.Lineup(builtin.Options{})
	if err != nil {
		return nil, err
	}
	processes, err := host.New(hclog.NewNullLogger())
	if err != nil {
		return nil, err
	}
	in := &Inspector{host: processes, catalog: own.Catalog}
	for _, spec := range beside {
		manifest, err := in.Describe(ctx, spec)
		if err == nil {
			in.catalog, err = in.catalog.With(manifest)
		}
		if err != nil {
			in.Close()
			return nil, fmt.Errorf("%s: %w", spec.Name, err)
		}
	}
	return in, nil
}

// Close removes the inspector's temporary files.
func (in *Inspector) Close() { in.host.Close() }

// Describe runs a plugin, with nothing granted, just long enough to read its
// manifest. Where the system has no sandbox, it runs without one.
func (in *Inspector) Describe(ctx context.Context, spec host.Spec) (*wire.Manifest, error) {
	spec.Unconfined = in.host.SandboxLevel() == "none"
	process, err := in.host.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer process.Stop(ctx)
	return process.Manifest(), nil
}

// A Report is what an inspection found.
type Report struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Costs has the tools that a model is shown.
	Costs []Cost `json:"costs"`
	// Refusals are why a server would not install the plugin.
	Refusals []string `json:"refusals"`
	// Hazards are what a server accepts and some hosts do not.
	Hazards []string `json:"hazards"`
}

// A Cost is the size of what a host tells its model about a tool: its name, its
// description and its input schema, with the core's own arguments.
type Cost struct {
	Tool  string `json:"tool"`
	Bytes int    `json:"bytes"`
	// Tokens is an estimate.
	Tokens int `json:"tokens"`
}

// Inspect examines a manifest. The catalog stops at its first objection, so it
// is given the plugin with no tools, then with each alone, and then whole.
func (in *Inspector) Inspect(manifest *wire.Manifest) Report {
	report := Report{Name: manifest.GetName(), Version: manifest.GetVersion()}
	accept := func(manifest *wire.Manifest) *catalog.Catalog {
		accepted, err := in.catalog.With(manifest)
		if err != nil {
			report.Refusals = append(report.Refusals, err.Error())
		}
		return accepted
	}

	part := proto.CloneOf(manifest)
	part.Tools, part.Routes, part.Resources, part.Schedules = nil, nil, nil, nil
	if accept(part) == nil {
		return report
	}
	for _, declared := range manifest.GetTools() {
		part.Tools = []*wire.Tool{declared}
		if accepted := accept(part); accepted != nil {
			report.examine(accepted.Tool(declared.GetName()))
		}
	}
	if len(report.Refusals) == 0 {
		accept(manifest)
	}
	return report
}

func (r *Report) examine(tool *catalog.Tool) {
	if tool.Unlisted {
		return
	}
	shown, encodeErr := json.Marshal(struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Input       jsontext.Value `json:"inputSchema"`
	}{Name: tool.Portable, Description: tool.Description, Input: tool.Input.JSON()})
	r.Costs = append(r.Costs, Cost{Tool: tool.Name, Bytes: len(shown), Tokens: len(shown) / bytesPerToken})

	hazards, decodeErr := hazardsOf(tool)
	if err := errors.Join(encodeErr, decodeErr); err != nil {
		hazards = append(hazards, err.Error())
	}
	for _, hazard := range hazards {
		r.Hazards = append(r.Hazards, fmt.Sprintf("tool %s: %s", tool.Name, hazard))
	}
}
