package notifications

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mortise/mortise/sdk"
)

// A card is a notification's content, as its publisher gives it.
type card struct {
	Version  int      `json:"version,omitzero" mortise:"min=1,max=1"`
	Title    string   `json:"title,omitzero" mortise:"max=500"`
	Summary  string   `json:"summary,omitzero" mortise:"max=16000"`
	Severity string   `json:"severity,omitzero" mortise:"enum=info|success|warning|critical"`
	Source   string   `json:"source,omitzero" jsonschema:"The system that it comes from" mortise:"max=200"`
	Key      string   `json:"key,omitzero" jsonschema:"A later card with this key updates the open notification" mortise:"max=1000"`
	Fields   []pair   `json:"fields,omitzero" mortise:"max=50"`
	Metrics  []pair   `json:"metrics,omitzero" mortise:"max=50"`
	Links    []link   `json:"links,omitzero" mortise:"max=20"`
	Actions  []action `json:"actions,omitzero" jsonschema:"An update only adds those with new labels" mortise:"max=20"`
}

type pair struct {
	Label string `json:"label" mortise:"max=200"`
	Value string `json:"value" mortise:"max=2000"`
}

type link struct {
	Label string `json:"label" mortise:"max=200"`
	URL   string `json:"url" mortise:"max=4000"`
}

// take copies a vetted card's content. What the card leaves out stays as it is,
// and an empty list clears. Actions are only ever added, at the end.
func (n *notification) take(tx *sdk.Tx, in arrival) {
	c := in.Card
	if in.Lenient && in.State == firing {
		n.Summary = ""
	}
	n.Title = cmp.Or(strings.TrimSpace(c.Title), n.Title, headline(c.Summary))
	n.Summary = cmp.Or(c.Summary, n.Summary)
	n.Severity = storedSeverity(cmp.Or(c.Severity, n.Severity))
	n.Source = cmp.Or(c.Source, n.Source)
	replaceIfGiven(&n.Fields, c.Fields)
	replaceIfGiven(&n.Metrics, c.Metrics)
	replaceIfGiven(&n.Links, c.Links)
	n.Actions = withdrawLapsed(n.Actions, in.Firing)
	for _, a := range c.Actions {
		n.addAction(tx, a, in.Firing)
	}
	var details []string
	for _, p := range slices.Concat(n.Fields, n.Metrics) {
		details = append(details, p.Label, p.Value)
	}
	n.Details = strings.Join(details, "\n")
}

// looksLike compares all that take may change.
func (n *notification) looksLike(other *notification) bool {
	return n.Title == other.Title && n.Summary == other.Summary &&
		n.Severity == other.Severity && n.Source == other.Source &&
		slices.Equal(n.Fields, other.Fields) && slices.Equal(n.Metrics, other.Metrics) &&
		slices.Equal(n.Links, other.Links) && slices.Equal(n.Actions, other.Actions)
}

func replaceIfGiven[T any](list *[]T, given []T) {
	if given != nil {
		*list = given
	}
}

// headline makes a title from the first line of a text.
func headline(text string) string {
	const maxLength = 120
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	characters := []rune(strings.TrimSpace(line))
	if len(characters) > maxLength {
		return string(characters[:maxLength-1]) + "…"
	}
	return string(characters)
}
