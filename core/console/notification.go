package console

import (
	"net/url"
	"slices"
	"strings"
	"time"
)

var (
	notificationStates = []option{
		{value: "", label: "Any"},
		{value: "firing", label: "Firing"},
		{value: "received", label: "Received"},
		{value: "acknowledged", label: "Acknowledged"},
		{value: "resolved", label: "Resolved"},
	}
	severities = []option{
		{value: "", label: "Any"},
		{value: "critical", label: "Critical"},
		{value: "warning", label: "Warning"},
		{value: "success", label: "Success"},
		{value: "info", label: "Info"},
	}

	stateTones = map[string]tone{
		"firing": badTone, "received": neutralTone, "acknowledged": busyTone, "resolved": goodTone,
	}
	severityTones = map[string]tone{"critical": badTone, "warning": warningTone, "success": goodTone, "info": busyTone}
)

type notification struct {
	ID        string       `json:"id"`
	State     string       `json:"state"`
	Channel   string       `json:"channel"`
	Title     string       `json:"title"`
	Summary   string       `json:"summary"`
	Severity  string       `json:"severity"`
	Source    string       `json:"source"`
	Fields    []pair       `json:"fields"`
	Metrics   []pair       `json:"metrics"`
	Links     []cardLink   `json:"links"`
	Actions   []cardAction `json:"actions"`
	CreatedAt time.Time    `json:"created_at"`
	// ResolvedAt is zero while the notification is open.
	ResolvedAt time.Time `json:"resolved_at"`
}

type pair struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

type cardLink struct {
	Label string `json:"label"`
	URL   string `json:"url"`
}

// A cardAction has a URL if it is a link, and otherwise a status.
type cardAction struct {
	Index      int    `json:"index"`
	Label      string `json:"label"`
	URL        string `json:"url"`
	Repeatable bool   `json:"repeatable"`
	Status     string `json:"status"`
}

// A report is what invoking an action answers.
type report struct {
	Status   string `json:"status"`
	Response string `json:"response"`
	Reason   string `json:"reason"`
}

func (n notification) anchor() string { return "card-" + n.ID }

func (n notification) resolved() bool { return n.State == "resolved" }

// tone is the severity's, until that no longer calls for attention.
func (n notification) tone() tone {
	if n.resolved() {
		return neutralTone
	}
	return severityTones[n.Severity]
}

// body is the summary without a first line that only repeats the title.
func (n notification) body() string {
	summary := strings.TrimSpace(n.Summary)
	line, rest, _ := strings.Cut(summary, "\n")
	// An alert's title is its name, a colon and its summary.
	if strings.HasSuffix(": "+n.Title, ": "+strings.TrimSpace(line)) {
		return strings.TrimSpace(rest)
	}
	return summary
}

// allLinks returns the actions that are links, and then the card's own.
func (n notification) allLinks() (links []cardLink) {
	for _, a := range n.Actions {
		if a.URL != "" {
			links = append(links, cardLink{Label: a.Label, URL: a.URL})
		}
	}
	return slices.Concat(links, n.Links)
}

func (l cardLink) host() string {
	address, err := url.Parse(l.URL)
	if err != nil {
		return ""
	}
	return address.Host
}

func (a cardAction) invoked() bool { return a.URL == "" && a.Status != "ready" }

func (a cardAction) invocable() bool {
	return a.URL == "" && (a.Repeatable || a.Status == "ready" || a.Status == "failed")
}

func first[T any](items []T, most int) []T { return items[:min(most, len(items))] }
