package fleet

import (
	"maps"
	"slices"
)

// A Status is a plugin's state on this node.
type Status struct {
	Name        string `json:"name"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Bundled     bool   `json:"bundled"`
	Enabled     bool   `json:"enabled"`
	// State is running, restarting, failed or disabled.
	State    string   `json:"state,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	PID      int      `json:"pid,omitzero"`
	Restarts int      `json:"restarts"`
	Tools    []string `json:"tools"`
}

// Directory returns where installed binaries are kept.
func (f *Fleet) Directory() string { return f.options.Directory }

// Pinned reports whether a setting, and not the database, holds the enabled set.
func (f *Fleet) Pinned() bool { return f.options.Pinned != nil }

// Statuses returns the status of every bundled and installed plugin, by name.
func (f *Fleet) Statuses() (all []Status) {
	for _, name := range slices.Sorted(maps.Keys(*f.members.Load())) {
		all = append(all, f.Status(name))
	}
	return all
}

// Status returns a plugin's status.
func (f *Fleet) Status(name string) Status {
	m := (*f.members.Load())[name]
	status := Status{Name: name, Bundled: m.spec.SHA256 == "", Enabled: m.enabled, State: "disabled"}
	if m.enabled {
		status.State = "failed"
	}
	if m.process != nil {
		manifest, process := m.process.Manifest(), m.process.Status()
		status.Version, status.Description = manifest.Version, manifest.Description
		status.State, status.Reason = process.State, process.LastError
		status.PID, status.Restarts = process.PID, process.Restarts
		for _, tool := range manifest.Tools {
			status.Tools = append(status.Tools, tool.Name)
		}
	}
	if m.failure != nil {
		status.Reason = m.failure.Error()
	}
	return status
}
