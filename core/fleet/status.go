package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/compat"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// A Status is a plugin's state on this node.
type Status struct {
	Name        string `json:"name"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Bundled     bool   `json:"bundled"`
	Enabled     bool   `json:"enabled"`
	// State is running, restarting, waiting (for settings), failed or disabled.
	State    string   `json:"state,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	PID      int      `json:"pid,omitzero"`
	Restarts int      `json:"restarts"`
	Tools    []string `json:"tools"`
	// Sandbox is the level that its process has reached.
	Sandbox string `json:"sandbox,omitempty"`
}

// Details are a plugin's status, what it asks for and what operators have chosen.
type Details struct {
	Status
	SHA256         string         `json:"sha256,omitempty"`
	Permissions    []string       `json:"permissions"`
	SettingsSchema jsontext.Value `json:"settings_schema,omitempty"`
	SecretSettings []string       `json:"secret_settings"`
	// Settings has "(set)" in place of each secret.
	Settings   jsontext.Value `json:"settings,omitempty"`
	RunAs      string         `json:"run_as,omitempty"`
	Schedules  []Schedule     `json:"schedules"`
	Open       []string       `json:"open"`
	ReadPaths  []string       `json:"read_paths"`
	WritePaths []string       `json:"write_paths"`
}

// A Schedule is a scheduled tool and its last run, on whichever node.
type Schedule struct {
	Tool         string    `json:"tool"`
	EverySeconds uint32    `json:"every_seconds"`
	LastRunAt    time.Time `json:"last_run_at,omitzero"`
	// LastOutcome is "ok" or an error code.
	LastOutcome string `json:"last_outcome,omitempty"`
	LastError   string `json:"last_error,omitempty"`
}

// Statuses returns the status of every bundled and installed plugin, by name.
func (f *Fleet) Statuses() (all []Status) {
	members := f.inForce()
	for _, name := range members.names() {
		all = append(all, f.statusOf(members[name]))
	}
	return all
}

func (f *Fleet) statusOf(m *member) Status {
	status := Status{Name: m.name, Bundled: m.bundled(), Enabled: f.enables(m)}
	manifest := m.pin
	switch _, waits := errors.AsType[*waitingError](m.failure); {
	case m.process != nil:
		process := m.process.Status()
		manifest = m.process.Manifest()
		status.State, status.Reason = process.State, f.censor.blank(process.LastError)
		status.PID, status.Restarts, status.Sandbox = process.PID, process.Restarts, process.Sandbox
		for _, tool := range manifest.Tools {
			status.Tools = append(status.Tools, tool.Name)
		}
	case !status.Enabled:
		status.State = "disabled"
	case waits:
		status.State = "waiting"
	default:
		status.State = "failed"
	}
	status.Version, status.Description = manifest.GetVersion(), manifest.GetDescription()
	if m.failure != nil {
		status.Reason = m.failure.Error()
	}
	return status
}

// AllDetails returns the details of every bundled and installed plugin, by name.
func (f *Fleet) AllDetails(ctx context.Context, d *ledger.Draft) (all []Details, err error) {
	members := f.inForce()
	shifts, err := readShifts(ctx, d)
	for _, name := range members.names() {
		all = append(all, f.detailsOf(ctx, members[name], shifts))
	}
	return all, err
}

// Details returns one plugin's details.
func (f *Fleet) Details(ctx context.Context, d *ledger.Draft, name string) (Details, error) {
	m, err := f.inForce().require(name)
	if err != nil {
		return Details{}, err
	}
	shifts, err := readShifts(ctx, d)
	return f.detailsOf(ctx, m, shifts), err
}

func readShifts(ctx context.Context, d *ledger.Draft) (shifts []shift, err error) {
	err = d.DB.NewSelect().Model(&shifts).Where("ended_at > 0").Scan(ctx)
	return shifts, err
}

func (f *Fleet) detailsOf(ctx context.Context, m *member, shifts []shift) Details {
	manifest := f.manifestInForce(ctx, m)
	details := Details{
		Status:         f.statusOf(m),
		SHA256:         m.sha256,
		Permissions:    compat.Permissions(manifest),
		SettingsSchema: manifest.GetSettingsSchema(),
		SecretSettings: manifest.GetSecretSettings(),
		Settings:       m.settings.shown(manifest),
		RunAs:          m.grants.AgentName,
		Open:           m.grants.Open,
		ReadPaths:      m.grants.ReadPaths,
		WritePaths:     m.grants.WritePaths,
	}
	details.Version, details.Description = manifest.GetVersion(), manifest.GetDescription()
	for _, declared := range manifest.GetSchedules() {
		details.addSchedule(declared, shifts)
	}
	return details
}

// manifestInForce returns nil for a bundled plugin that gives no manifest.
func (f *Fleet) manifestInForce(ctx context.Context, m *member) *wire.Manifest {
	if m.process != nil {
		return m.process.Manifest()
	}
	outline, _ := f.outline(ctx, m) // Starting it is what reports the reason.
	return outline
}

// addSchedule also gives a plugin that is otherwise well the reason why a
// schedule is not.
func (d *Details) addSchedule(declared *wire.Schedule, shifts []shift) {
	schedule := Schedule{Tool: declared.Tool, EverySeconds: declared.EverySeconds}
	for _, last := range shifts {
		if last.Tool == declared.Tool {
			schedule.LastRunAt = time.UnixMicro(last.EndedAt).UTC()
			schedule.LastOutcome, schedule.LastError = last.Outcome, last.Reason
		}
	}
	d.Schedules = append(d.Schedules, schedule)
	switch {
	case d.Reason != "" || !d.Enabled:
	case d.RunAs == "":
		d.Reason = "its schedules do not run until an agent is picked with --run-as"
	case schedule.LastError != "":
		d.Reason = "the last run of " + schedule.Tool + " failed: " + schedule.LastError
	}
}
