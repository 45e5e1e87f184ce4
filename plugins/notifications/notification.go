package notifications

import (
	"strings"
	"time"

	"github.com/mortise/mortise/sdk"
)

type notification struct {
	sdk.Record
	State    state    `json:"state" mortise:"audited"`
	Severity string   `json:"severity" mortise:"audited"`
	Title    string   `json:"title" mortise:"search"`
	Summary  string   `json:"summary" mortise:"search"`
	Source   string   `json:"source" mortise:"search"`
	Key      string   `json:"key"`
	Fields   []pair   `json:"fields"`
	Metrics  []pair   `json:"metrics"`
	Links    []link   `json:"links"`
	Actions  []action `json:"actions"`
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
)

type shownNotification struct {
	ID             string    `json:"id"`
	Channel        string    `json:"channel"`
	State          state     `json:"state"`
	Title          string    `json:"title"`
	Summary        string    `json:"summary"`
	Severity       string    `json:"severity"`
	Source         string    `json:"source"`
	Key            string    `json:"key,omitzero"`
	Author         string    `json:"author"`
	Agent          string    `json:"agent"`
	RunID          string    `json:"run_id"`
	Fields         []pair    `json:"fields"`
	Metrics        []pair    `json:"metrics"`
	Links          []link    `json:"links"`
	Actions        []action  `json:"actions"`
	CreatedAt      time.Time `json:"created_at"`
	UpdatedAt      time.Time `json:"updated_at"`
	AcknowledgedAt time.Time `json:"acknowledged_at,omitzero"`
	ResolvedAt     time.Time `json:"resolved_at,omitzero"`
}

func show(n *notification) shownNotification {
	return shownNotification{
		ID:             n.ID,
		Channel:        n.Scope.Name,
		State:          n.State,
		Title:          n.Title,
		Summary:        n.Summary,
		Severity:       n.Severity,
		Source:         n.Source,
		Key:            n.Key,
		Author:         n.Author.Username,
		Agent:          agentName(n.Author),
		RunID:          n.RunID,
		Fields:         n.Fields,
		Metrics:        n.Metrics,
		Links:          n.Links,
		Actions:        n.Actions,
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
