package fleet

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// enabledAtFirst are the bundled plugins that are on until they are disabled.
var enabledAtFirst = []string{"channels", "messages", "notifications", "admin"}

var (
	setKey   = ledger.KeyOf("plugins")
	checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// A choice is what an operator has decided about a plugin.
type choice struct {
	bun.BaseModel `bun:"table:plugins"`

	Name    string
	Enabled bool
	// SHA256 is empty for a bundled plugin.
	SHA256 string `bun:"sha256"`
}

// wanted returns the members as the database and the settings would have them.
func (f *Fleet) wanted(ctx context.Context, d *ledger.Draft) (map[string]member, error) {
	d.Depend(setKey)
	var choices []choice
	if err := d.DB.NewSelect().Model(&choices).Scan(ctx); err != nil {
		return nil, err
	}
	members := map[string]member{}
	for _, spec := range f.options.Bundled {
		members[spec.Name] = member{spec: spec, enabled: slices.Contains(enabledAtFirst, spec.Name)}
	}
	for _, c := range choices {
		if c.SHA256 != "" {
			members[c.Name] = member{spec: f.installed(c.Name, c.SHA256), enabled: c.Enabled}
		} else if bundled, found := members[c.Name]; found {
			members[c.Name] = member{spec: bundled.spec, enabled: c.Enabled}
		}
	}
	if f.Pinned() {
		for name, m := range members {
			members[name] = member{spec: m.spec, enabled: slices.Contains(f.options.Pinned, name)}
		}
	}
	return members, nil
}

func (f *Fleet) installed(name, sha256 string) host.Spec {
	return host.Spec{Name: name, Path: filepath.Join(f.options.Directory, sha256), SHA256: sha256}
}

func choose(d *ledger.Draft, c choice) {
	d.Stage(database.SQL(`INSERT INTO plugins (name, enabled, sha256) VALUES (?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET enabled = excluded.enabled, sha256 = excluded.sha256`,
		c.Name, c.Enabled, c.SHA256))
	d.Touch(setKey)
}

// Install stages a binary in the plugin directory as installed and enabled, in
// place of any earlier one of its name, which it returns.
func (f *Fleet) Install(ctx context.Context, d *ledger.Draft, sha256 string) (string, error) {
	if !checksum.MatchString(sha256) {
		return "", fault.New(fault.InvalidArgument, "sha256 must be 64 of 0-9 and a-f")
	}
	members, err := f.wanted(ctx, d)
	if err != nil {
		return "", err
	}
	manifest, err := f.describe(ctx, f.installed(sha256[:12], sha256))
	if err != nil {
		return "", fault.New(fault.InvalidArgument, "the binary does not start as a plugin: %v", err)
	}
	if m, taken := members[manifest.Name]; taken && m.spec.SHA256 == "" {
		return "", fault.New(fault.Conflict, "the name %s belongs to a bundled plugin", manifest.Name)
	}
	if err := f.vet(ctx, manifest); err != nil {
		return "", err
	}
	choose(d, choice{Name: manifest.Name, Enabled: true, SHA256: sha256})
	d.Effect("installed plugin", manifest.Name, "with SHA-256", sha256)
	return manifest.Name, nil
}

// Enable stages a plugin as enabled, if it would start.
func (f *Fleet) Enable(ctx context.Context, d *ledger.Draft, name string) error {
	m, err := f.switchable(ctx, d, name)
	if err != nil {
		return err
	}
	manifest, err := f.describe(ctx, m.spec)
	if err != nil {
		return fault.New(fault.Conflict, "plugin %s does not start: %v", name, err)
	}
	if err := f.vet(ctx, manifest); err != nil {
		return err
	}
	choose(d, choice{Name: name, Enabled: true, SHA256: m.spec.SHA256})
	d.Effect("enabled plugin", name)
	return nil
}

// Disable stages a plugin as disabled, if no other needs it.
func (f *Fleet) Disable(ctx context.Context, d *ledger.Draft, name string) error {
	m, err := f.switchable(ctx, d, name)
	if err != nil {
		return err
	}
	if dependents := f.pipeline.Catalog().Dependents(name); len(dependents) > 0 {
		return fault.New(fault.Conflict, "%s is needed by %s; disable those first", name,
			strings.Join(dependents, ", "))
	}
	choose(d, choice{Name: name, SHA256: m.spec.SHA256})
	d.Effect("disabled plugin", name)
	return nil
}

func (f *Fleet) switchable(ctx context.Context, d *ledger.Draft, name string) (member, error) {
	members, err := f.wanted(ctx, d)
	m, found := members[name]
	switch {
	case err != nil:
		return m, err
	case !found:
		return m, fault.New(fault.NotFound, "there is no plugin %.40q; there are %s",
			name, strings.Join(slices.Sorted(maps.Keys(members)), ", "))
	case f.Pinned():
		return m, fault.New(fault.Conflict, "MORTISE_PLUGINS pins the enabled plugins; change or unset it, and restart")
	}
	return m, nil
}

// describe runs a binary just long enough to read its manifest.
func (f *Fleet) describe(ctx context.Context, spec host.Spec) (*wire.Manifest, error) {
	process, err := f.host.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer process.Stop(ctx)
	return process.Manifest(), nil
}

// vet refuses a manifest that does not fit the other running plugins, or the
// records stored under its name. It changes nothing.
func (f *Fleet) vet(ctx context.Context, manifest *wire.Manifest) error {
	pending := []*wire.Manifest{manifest}
	for name, m := range *f.members.Load() {
		if m.process != nil && name != manifest.Name {
			// The newcomer goes last, so that a clash is held against it.
			pending = slices.Insert(pending, 0, m.process.Manifest())
		}
	}
	all, err := combine(f.base.Catalog, pending)
	if err == nil {
		err = f.tables.Check(ctx, all.Plugin(manifest.Name).Own)
	}
	switch {
	case err == nil || database.Down(err):
		return err
	default:
		return fault.New(fault.Conflict, "plugin %.40s is refused: %v", manifest.Name, err)
	}
}

// combine adds manifests to a catalog, each as soon as its dependencies are there.
func combine(all *catalog.Catalog, pending []*wire.Manifest) (*catalog.Catalog, error) {
	last := pending[len(pending)-1]
	for i := 0; len(pending) > 0; {
		next, err := all.With(pending[i])
		switch {
		case err == nil:
			all, pending, i = next, slices.Delete(pending, i, i+1), 0
		case catalog.LacksDependency(err) && i < len(pending)-1:
			i++
		case pending[i] == last:
			return nil, err
		default:
			return nil, fmt.Errorf("it would break plugin %s: %w", pending[i].Name, err)
		}
	}
	return all, nil
}
