package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/compat"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

// A Binary is a program in the plugin directory.
type Binary struct {
	SHA256     string `json:"sha256" mortise:"min=64,max=64"`
	Unconfined bool   `json:"unconfined,omitzero" jsonschema:"Run it even where the system has no sandbox"`
}

// A Review is what an operator reads before approving a binary.
type Review struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description,omitempty"`
	SHA256      string `json:"sha256"`
	// Sandbox is the level that this node can reach.
	Sandbox         string         `json:"sandbox"`
	Tools           []ReviewedTool `json:"tools"`
	Routes          []string       `json:"routes"`
	Permissions     []string       `json:"permissions"`
	MissingSettings []string       `json:"missing_settings"`
	// Upgrade is set if a plugin of this name is installed.
	Upgrade       *Upgrade `json:"upgrade,omitzero"`
	NeedsApproval bool     `json:"needs_approval"`
}

// A ReviewedTool is a tool in a Review.
type ReviewedTool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Mutates     bool   `json:"mutates"`
	External    bool   `json:"external"`
	// Closed says that only administrators get it until it is opened.
	Closed bool `json:"closed"`
}

// An Upgrade is how a binary differs from the installed one.
type Upgrade struct {
	From           string   `json:"from"`
	Diff           []string `json:"diff"`
	NewPermissions []string `json:"new_permissions"`
	DroppedTools   []string `json:"dropped_tools"`
	// ErasedSettings have a value, and no place in the new settings schema.
	ErasedSettings []string `json:"erased_settings"`
	// Breaking changes cannot be approved.
	Breaking []string `json:"breaking"`
}

// asks lists what an operator has to approve.
func (u *Upgrade) asks() []string {
	asked := slices.Clone(u.NewPermissions)
	for _, tool := range u.DroppedTools {
		asked = append(asked, "drop "+tool)
	}
	for _, name := range u.ErasedSettings {
		asked = append(asked, "erase the setting "+name)
	}
	return asked
}

// Review runs a binary with no settings and no grants, and returns what it asks for.
func (f *Fleet) Review(ctx context.Context, d *ledger.Draft, binary Binary) (Review, error) {
	f.outlines.Delete(binary.SHA256)
	_, review, err := f.examine(ctx, d, binary)
	d.Effect("reviewed plugin", review.Name, "with SHA-256", binary.SHA256)
	return review, err
}

// Install stages a binary as enabled, in place of any earlier one of its name,
// which it returns. The settings are laid over those of the earlier one.
func (f *Fleet) Install(
	ctx context.Context,
	d *ledger.Draft,
	binary Binary,
	approved bool,
	settings schema.Arguments,
) (string, error) {
	m, review, err := f.examine(ctx, d, binary)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(review.refusal(approved), m.settings.change(settings, m.pin)); err != nil {
		return "", err
	}
	d.Effect("installed plugin", m.name, "with SHA-256", m.sha256)
	return m.name, f.propose(ctx, d, m)
}

func (r Review) refusal(approved bool) error {
	switch {
	case r.Upgrade != nil && len(r.Upgrade.Breaking) > 0:
		return fault.New(fault.Conflict, "plugin %s is refused, since these changes need a new tool version: %.2000s",
			r.Name, strings.Join(r.Upgrade.Breaking, "; "))
	case approved || !r.NeedsApproval:
		return nil
	case r.Upgrade == nil:
		return fault.New(fault.ConfirmationRequired, "plugin %s is new: review it, and pass approve: true", r.Name)
	}
	return fault.New(fault.ConfirmationRequired, "this upgrade of %s needs approve: true, since it would: %.2000s",
		r.Name, strings.Join(r.Upgrade.asks(), "; "))
}

// examine returns the member that a binary would become, and its review.
func (f *Fleet) examine(ctx context.Context, d *ledger.Draft, binary Binary) (*member, Review, error) {
	members, err := f.load(ctx, d)
	if err != nil {
		return nil, Review{}, err
	}
	manifest, err := f.manifestOf(ctx, binary)
	if err != nil {
		return nil, Review{}, err
	}
	m, installed := members[manifest.Name]
	if !installed {
		m = &member{name: manifest.Name}
	} else if m.bundled() {
		return nil, Review{}, fault.New(fault.Conflict, "the name %s belongs to a bundled plugin", m.name)
	}
	all, err := f.vet(ctx, manifest, m.grants.Open)
	if err != nil {
		return nil, Review{}, err
	}
	before := m.pin
	m.switchedOn, m.sha256, m.pin, m.grants.Unconfined = true, binary.SHA256, manifest, binary.Unconfined
	return m, f.reviewOf(m, before, all), nil
}

// manifestOf prefers the manifest that was last reviewed, so that a binary
// cannot show one and have another approved.
func (f *Fleet) manifestOf(ctx context.Context, binary Binary) (*wire.Manifest, error) {
	if !checksum.MatchString(binary.SHA256) {
		return nil, fault.New(fault.InvalidArgument, "sha256 must be 64 of 0-9 and a-f")
	}
	stranger := &member{name: binary.SHA256[:12], sha256: binary.SHA256, grants: grants{Unconfined: binary.Unconfined}}
	switch _, err := f.specOf(stranger); {
	case errors.Is(err, errNoSandbox):
		return nil, fault.New(fault.ConfirmationRequired, "%v", err)
	case err != nil:
		return nil, fault.New(fault.InvalidArgument, "there is no file %s", f.binary(binary.SHA256))
	}
	if reviewed, found := f.outlines.Load(binary.SHA256); found {
		return reviewed.(*wire.Manifest), nil
	}
	manifest, err := f.describe(ctx, stranger, binary.SHA256)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "the binary does not start as a plugin: %v", err)
	}
	return manifest, nil
}

func (f *Fleet) reviewOf(m *member, before *wire.Manifest, all *catalog.Catalog) Review {
	review := Review{
		Name:            m.name,
		Version:         m.pin.Version,
		Description:     m.pin.Description,
		SHA256:          m.sha256,
		Sandbox:         f.host.SandboxLevel(),
		Permissions:     compat.Permissions(m.pin),
		MissingSettings: m.settings.missing(m.pin),
		NeedsApproval:   true,
	}
	for _, declared := range m.pin.Tools {
		tool := all.Tool(declared.Name)
		review.Tools = append(review.Tools, ReviewedTool{
			Name:        tool.Name,
			Description: tool.Description,
			Mutates:     tool.Mutates,
			External:    tool.External,
			Closed:      tool.Audience.Closed,
		})
	}
	for _, route := range m.pin.Routes {
		review.Routes = append(review.Routes, compat.RouteName(route))
	}
	if before != nil {
		review.Upgrade = &Upgrade{
			From:           before.Version,
			Diff:           compat.Diff(before, m.pin),
			NewPermissions: compat.NewPermissions(before, m.pin),
			DroppedTools:   compat.Dropped(before, m.pin),
			ErasedSettings: m.settings.undeclared(m.pin),
			Breaking:       compat.Breaking(before, m.pin),
		}
		review.NeedsApproval = len(review.Upgrade.asks()) > 0
	}
	return review
}
