package notifications

import (
	"cmp"
	"strings"
	"time"

	"github.com/mortise/mortise/sdk"
)

type notification struct {
	sdk.Record
	State      state `json:"state" mortise:"audited"`
	FirstState state `json:"first_state"`
	// Severity is as storedSeverity gives it.
	Severity string   `json:"severity" mortise:"audited"`
	Title    string   `json:"title" mortise:"search"`
	Summary  string   `json:"summary" mortise:"search"`
	Source   string   `json:"source" mortise:"search"`
	Key      string   `json:"key"`
	Fields   []pair   `json:"fields"`
	Metrics  []pair   `json:"metrics"`
	Links    []link   `json:"links"`
	Actions  []button `json:"actions"`
	// Details repeats the text of the fields and metrics, to make it searchable.
	Details string `json:"details" mortise:"search"`
	// OpenKey stands for Key until the notification is resolved, which frees it.
	OpenKey        string    `json:"open_key"`
	AcknowledgedAt time.Time `json:"acknowledged_at"`
	ResolvedAt     time.Time `json:"resolved_at"`
}

var notifications = sdk.Collection[notification]("notifications",
	sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"), sdk.Feed(),
	sdk.Unique("open", "open_key"),
	sdk.Index("by_state", "state"),
	sdk.SparseIndex("by_severity", "severity"),
)

const defaultSeverity = "info"

// storedSeverity is empty for the default, which so costs its index nothing.
func storedSeverity(severity string) string {
	if severity == defaultSeverity {
		return ""
	}
	return severity
}

// A shownNotification has only ID and State for a publishing token. Its pointers
// tell a member that is withheld from one that is empty.
type shownNotification struct {
	ID             string        `json:"id"`
	State          state         `json:"state"`
	Channel        string        `json:"channel,omitzero"`
	Title          string        `json:"title,omitzero"`
	Summary        *string       `json:"summary,omitzero"`
	Severity       string        `json:"severity,omitzero"`
	Source         *string       `json:"source,omitzero"`
	Key            string        `json:"key,omitzero"`
	Author         string        `json:"author,omitzero"`
	Agent          *string       `json:"agent,omitzero"`
	RunID          *string       `json:"run_id,omitzero"`
	Fields         *[]pair       `json:"fields,omitzero"`
	Metrics        *[]pair       `json:"metrics,omitzero"`
	Links          *[]link       `json:"links,omitzero"`
	Actions        []shownAction `json:"actions,omitzero"`
	CreatedAt      time.Time     `json:"created_at,omitzero"`
	UpdatedAt      time.Time     `json:"updated_at,omitzero"`
	AcknowledgedAt time.Time     `json:"acknowledged_at,omitzero"`
	ResolvedAt     time.Time     `json:"resolved_at,omitzero"`
}

func show(n *notification) shownNotification {
	return shownNotification{
		ID:             n.ID,
		State:          n.State,
		Channel:        n.Scope.Name,
		Title:          n.Title,
		Summary:        &n.Summary,
		Severity:       cmp.Or(n.Severity, defaultSeverity),
		Source:         &n.Source,
		Key:            n.Key,
		Author:         n.Author.Username,
		Agent:          new(agentName(n.Author)),
		RunID:          &n.RunID,
		Fields:         &n.Fields,
		Metrics:        &n.Metrics,
		Links:          &n.Links,
		Actions:        showActions(n.Actions),
		CreatedAt:      n.CreatedAt,
		UpdatedAt:      n.UpdatedAt,
		AcknowledgedAt: n.AcknowledgedAt,
		ResolvedAt:     n.ResolvedAt,
	}
}

// agentName returns the name that an agent was registered with, or "" for anybody else.
func agentName(author sdk.Principal) string {
	if author.Kind != sdk.Agent {
		return ""
	}
	return strings.TrimPrefix(author.Username, "agent-")
}
