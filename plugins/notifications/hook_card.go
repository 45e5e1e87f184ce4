package notifications

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/plugins/notifications/payload"
)

// A card's limits, as its tags state them.
const (
	maxTitle   = 500
	maxSummary = 16000
	maxKey     = 1000
	maxLabel   = 200
	maxValue   = 2000
	maxURL     = 4000
	maxPairs   = 50
	maxLinks   = 20
)

// maxPairBytes bounds a list of pairs, so that a card fits in a record however
// its text is escaped.
const maxPairBytes = 24 << 10

// A fitting cuts a message down to a card, and notes what does not fit.
type fitting struct {
	notes []string
}

// cardOf never fails: what is too long is shortened, and the summary says so.
func cardOf(m payload.Message) card {
	f := fitting{notes: m.Notes}
	c := card{
		Title:    shorten(m.Title, maxTitle),
		Severity: m.Severity,
		Source:   shorten(m.Source, maxLabel),
		Key:      m.Key,
		Fields:   f.pairs("fields", m.Fields),
		Metrics:  f.pairs("metrics", m.Metrics),
		Links:    f.links(m.Links),
		Actions:  f.actions(m.Actions),
	}
	if len(c.Key) > maxKey {
		c.Key = digest(c.Key)
	}
	if c.Title != m.Title {
		m.Summary = m.Title + "\n\n" + m.Summary
	}
	c.Summary = f.summary(m.Summary)
	return c
}

func (f *fitting) summary(text string) string {
	const notesRoom = 500
	if len(f.notes) == 0 && utf8.RuneCountInString(text) <= maxSummary {
		return text
	}
	short := shorten(text, maxSummary-notesRoom)
	if short != text {
		f.notes = append(f.notes, "The text is shortened.")
	}
	return strings.TrimSpace(short + "\n\n" + strings.Join(f.notes, " "))
}

// pairs returns an empty list for none, which clears those of an earlier alert.
func (f *fitting) pairs(noun string, given []payload.Pair) []pair {
	kept, size, shortened := []pair{}, 0, false
	for _, p := range given {
		short := pair{Label: shorten(p.Label, maxLabel), Value: shorten(p.Value, maxValue)}
		if size += len(short.Label) + len(short.Value); size > maxPairBytes || len(kept) == maxPairs {
			break
		}
		kept, shortened = append(kept, short), shortened || short != pair(p)
	}
	if shortened {
		f.notes = append(f.notes, "Long "+noun+" are shortened.")
	}
	f.count(noun, len(kept), len(given))
	return kept
}

func (f *fitting) links(given []payload.Link) []link {
	kept, seen := []link{}, map[string]bool{}
	for _, l := range given {
		if !seen[l.URL] && len(l.URL) <= maxURL && len(kept) < maxLinks {
			kept = append(kept, link{Label: shorten(cmp.Or(l.Label, "Link"), maxLabel), URL: l.URL})
		}
		seen[l.URL] = true
	}
	f.count("links", len(kept), len(seen))
	return kept
}

func (f *fitting) actions(given []payload.Action) (kept []action) {
	for _, a := range given[:min(len(given), maxActions)] {
		kept = append(kept, action{
			Label:      shorten(a.Label, maxLabel),
			Type:       httpAction,
			Target:     shorten(a.Target, maxLabel),
			Context:    contextOf(a.Context),
			Repeatable: a.Repeatable,
		})
	}
	f.count("actions", len(kept), len(given))
	return kept
}

func (f *fitting) count(noun string, kept, given int) {
	if kept < given {
		f.notes = append(f.notes, fmt.Sprintf("Showing %d of %d %s.", kept, given, noun))
	}
}

// contextOf takes a JSON object as it is, and anything else as a string.
func contextOf(text string) jsontext.Value {
	if text == "" {
		return nil
	}
	// A record cannot hold a NUL, but it can hold the escape's spelling.
	if value := jsontext.Value(text); value.Kind() == '{' && value.IsValid() && !strings.Contains(text, `\u0000`) {
		return value
	}
	// The only error is broken UTF-8, which a message never holds.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}

// shorten counts characters, and marks a cut with an ellipsis.
func shorten(text string, limit int) string {
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", limit-1, text)
}
