package fleet

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/schema"
)

// Grants is a change to what an operator allows a plugin. What is nil stays as
// it is, and a list replaces the one before.
type Grants struct {
	RunAs      *string  `json:"run_as,omitzero" jsonschema:"The agent that runs its schedules; empty for none"`
	Open       []string `json:"open,omitzero" mortise:"max=200" jsonschema:"Patterns of closed tools to open"`
	ReadPaths  []string `json:"read_paths,omitzero" mortise:"max=50"`
	WritePaths []string `json:"write_paths,omitzero" mortise:"max=50"`
}

// Configure stages changes to a plugin's settings and grants. If the plugin is
// enabled, it must start with them.
func (f *Fleet) Configure(
	ctx context.Context,
	d *ledger.Draft,
	name string,
	settings schema.Arguments,
	grants Grants,
) error {
	m, err := f.loadOne(ctx, d, name)
	if err != nil {
		return err
	}
	outline, err := f.outline(ctx, m)
	if err != nil {
		return fault.New(fault.Conflict, "%v", err)
	}
	d.Effect("configured plugin", name)
	if err := cmp.Or(m.settings.change(settings, outline), f.grant(ctx, d, m, grants)); err != nil {
		return err
	}
	if len(settings) > 0 {
		d.Effect("changed the settings", strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
	}
	return f.propose(ctx, d, m)
}

func (f *Fleet) grant(ctx context.Context, d *ledger.Draft, m *member, change Grants) error {
	err := cmp.Or(
		access.CheckPatterns("open", change.Open),
		f.checkPaths("read_paths", change.ReadPaths),
		f.checkPaths("write_paths", change.WritePaths),
	)
	replace := func(what string, list *[]string, with []string) {
		if with != nil {
			*list = with
			d.Effect("set", what, "to", cmp.Or(strings.Join(with, ", "), "none"))
		}
	}
	replace("open", &m.grants.Open, change.Open)
	replace("read_paths", &m.grants.ReadPaths, change.ReadPaths)
	replace("write_paths", &m.grants.WritePaths, change.WritePaths)
	if err != nil || change.RunAs == nil {
		return err
	}

	agent := new(identity.Principal)
	if *change.RunAs != "" {
		if agent, err = f.stores.Directory.Require(ctx, d, identity.Agent, *change.RunAs); err != nil {
			return err
		}
	}
	m.grants.AgentID, m.grants.AgentName = agent.ID, agent.Username
	d.Effect("set run_as to", cmp.Or(agent.Username, "none"))
	return nil
}

// checkPaths refuses a path that does not exist, or that gives a way into the
// data directory.
func (f *Fleet) checkPaths(argument string, paths []string) error {
	data, err := filepath.EvalSymlinks(f.dataDirectory())
	if err != nil {
		return err
	}
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		switch {
		case !filepath.IsAbs(path) || err != nil:
			return fault.New(fault.InvalidArgument, "%s: %.200q is not an absolute path that exists", argument, path)
		case holds(resolved, data) || holds(data, resolved):
			return fault.New(fault.InvalidArgument, "%s: %.200q overlaps the data directory", argument, path)
		}
	}
	return nil
}

func holds(directory, path string) bool {
	relative, err := filepath.Rel(directory, path)
	return err == nil && filepath.IsLocal(relative)
}
