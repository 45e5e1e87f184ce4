package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/uptrace/bun"
	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// enabledAtFirst are the bundled plugins that are on until they are disabled.
var enabledAtFirst = []string{"channels", "messages", "notifications", "admin"}

var choicesKey = ledger.KeyOf("plugins")

// A member is a bundled or installed plugin: what operators have chosen for
// it, and what has come of that on this node.
type member struct {
	name string
	// switchedOn yields to MORTISE_PLUGINS: see Fleet.enables.
	switchedOn bool
	// sha256 and pin are the approved binary and manifest. A bundled plugin has neither.
	sha256   string
	pin      *wire.Manifest
	settings settings
	grants   grants
	// revision is new with every choice, and so gives every node a new process.
	revision string

	// process is nil unless the plugin is in the lineup.
	process *process
	// failure says why the process of this revision is not running.
	failure error
}

// grants are what an operator allows a plugin besides what it asks for.
type grants struct {
	// Agent runs its schedules.
	AgentID    string   `json:"agent_id,omitzero"`
	AgentName  string   `json:"agent_name,omitzero"`
	Open       []string `json:"open,omitempty"`
	ReadPaths  []string `json:"read_paths,omitempty"`
	WritePaths []string `json:"write_paths,omitempty"`
	// Unconfined lets it run on a node that has no sandbox.
	Unconfined bool `json:"unconfined,omitzero"`
}

func (m *member) bundled() bool { return m.sha256 == "" }

// mayRecover reports whether a member failed for want of its binary, which an
// operator may yet copy to this node, or of the database.
func (m *member) mayRecover() bool {
	return errors.Is(m.failure, errNoBinary) || database.Down(m.failure)
}

func (f *Fleet) enables(m *member) bool {
	if f.Pinned() {
		return slices.Contains(f.options.Pinned, m.name)
	}
	return m.switchedOn
}

// A roster is members by name.
type roster map[string]*member

func (r roster) names() []string { return slices.Sorted(maps.Keys(r)) }

func (r roster) require(name string) (*member, error) {
	if r[name] == nil {
		return nil, fault.New(fault.NotFound, "there is no plugin %.40q; there are %s",
			name, strings.Join(r.names(), ", "))
	}
	return r[name], nil
}

// processOf returns the named member's process, or nil.
func (r roster) processOf(name string) *process {
	if r[name] == nil {
		return nil
	}
	return r[name].process
}

// A choice is a member as it is stored.
type choice struct {
	bun.BaseModel `bun:"table:plugins"`

	Name     string
	Enabled  bool
	SHA256   string `bun:"sha256"`
	Manifest []byte
	Settings string
	Grants   string
	Revision string
}

// load returns the members as they are stored, with no processes.
func (f *Fleet) load(ctx context.Context, d *ledger.Draft) (roster, error) {
	d.Depend(choicesKey)
	var choices []choice
	if err := d.DB.NewSelect().Model(&choices).Scan(ctx); err != nil {
		return nil, err
	}
	members := roster{}
	for _, spec := range f.options.Bundled {
		members[spec.Name] = &member{name: spec.Name, switchedOn: slices.Contains(enabledAtFirst, spec.Name)}
	}
	for _, c := range choices {
		if c.SHA256 != "" || members[c.Name] != nil {
			members[c.Name] = f.decode(c)
		}
	}
	return members, nil
}

// loadOne returns the stored member of a name.
func (f *Fleet) loadOne(ctx context.Context, d *ledger.Draft, name string) (*member, error) {
	members, err := f.load(ctx, d)
	if err != nil {
		return nil, err
	}
	return members.require(name)
}

// decode holds a damaged row against its own plugin alone.
func (f *Fleet) decode(c choice) *member {
	m := &member{name: c.Name, switchedOn: c.Enabled, sha256: c.SHA256, revision: c.Revision}
	plain, err := f.stores.Box.Open(c.Settings, settingsPlace(c.Name))
	err = cmp.Or(err, m.settings.decode(plain), json.Unmarshal([]byte(c.Grants), &m.grants))
	if !m.bundled() {
		m.pin = new(wire.Manifest)
		err = cmp.Or(err, proto.Unmarshal(c.Manifest, m.pin))
	}
	if err != nil {
		m.failure = fmt.Errorf("what is stored about it cannot be read: %w", err)
	}
	return m
}

// store stages a member in place of any other of its name.
func (f *Fleet) store(d *ledger.Draft, m *member) error {
	manifest, manifestErr := proto.Marshal(m.pin)
	grants, grantsErr := json.Marshal(m.grants)
	plain, settingsErr := m.settings.encode()
	forget(d, m.name)
	d.Stage(database.SQL(`INSERT INTO plugins (name, enabled, sha256, manifest, settings, grants, revision)
		VALUES (?, ?, ?, ?, ?, ?, ?)`,
		m.name, m.switchedOn, m.sha256, manifest,
		f.stores.Box.Seal(plain, settingsPlace(m.name)), string(grants), m.revision))
	return errors.Join(manifestErr, grantsErr, settingsErr)
}

func forget(d *ledger.Draft, name string) {
	d.Stage(database.SQL(`DELETE FROM plugins WHERE name = ?`, name))
	d.Touch(choicesKey)
}

func settingsPlace(name string) string { return "settings of plugin " + name }
