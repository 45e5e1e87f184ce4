package notifications

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mortise/mortise/sdk"
)

// A card is a notification's content, as its publisher gives it.
type card struct {
	Version  int    `json:"version,omitzero" mortise:"min=1,max=1"`
	Title    string `json:"title,omitzero" mortise:"max=500"`
	Summary  string `json:"summary,omitzero" mortise:"max=16000"`
	Severity string `json:"severity,omitzero" mortise:"enum=info|success|warning|critical"`
	Source   string `json:"source,omitzero" mortise:"max=200"`
	Key      string `json:"key,omitzero" jsonschema:"A later card with this key updates the open notification" mortise:"max=1000"`
	Fields   []pair `json:"fields,omitzero" mortise:"max=50"`
	Metrics  []pair `json:"metrics,omitzero" mortise:"max=50"`
	Links    []link `json:"links,omitzero" mortise:"max=20"`
	// Actions are open, so that one of another type is refused for its type
	// and not for the members that go with it.
	Actions []action `json:"actions,omitzero" mortise:"max=20,open"`
}

type pair struct {
	Label string `json:"label" mortise:"max=200"`
	Value string `json:"value" mortise:"max=2000"`
}

type link struct {
	Label string `json:"label" mortise:"max=200"`
	URL   string `json:"url" mortise:"max=4000"`
}

type action struct {
	Label string `json:"label" mortise:"max=200"`
	Type  string `json:"type" jsonschema:"Only link"`
	URL   string `json:"url,omitzero" mortise:"max=4000"`
}

func (c *card) check() error {
	const notWeb = "must be a full http or https address"
	for i, l := range c.Links {
		if !isWebAddress(l.URL) {
			return sdk.Invalid(fmt.Sprintf("card.links[%d].url", i), notWeb)
		}
	}
	for i, a := range c.Actions {
		if a.Type != "link" {
			return sdk.Invalid(fmt.Sprintf("card.actions[%d].type", i),
				`%.20q actions are not supported; use "link", with a url`, a.Type)
		}
		if !isWebAddress(a.URL) {
			return sdk.Invalid(fmt.Sprintf("card.actions[%d].url", i), notWeb)
		}
	}
	return nil
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}

// take copies a card's content. What the card leaves out stays as it is, and an
// empty list clears.
func (n *notification) take(c card) {
	n.Title = cmp.Or(strings.TrimSpace(c.Title), n.Title, headline(c.Summary))
	n.Summary = cmp.Or(c.Summary, n.Summary)
	n.Severity = cmp.Or(c.Severity, n.Severity, "info")
	n.Source = cmp.Or(c.Source, n.Source)
	replaceIfGiven(&n.Fields, c.Fields)
	replaceIfGiven(&n.Metrics, c.Metrics)
	replaceIfGiven(&n.Links, c.Links)
	replaceIfGiven(&n.Actions, c.Actions)
	var details []string
	for _, p := range slices.Concat(n.Fields, n.Metrics) {
		details = append(details, p.Label, p.Value)
	}
	n.Details = strings.Join(details, "\n")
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
