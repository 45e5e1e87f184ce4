package notifications

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mortise/mortise/sdk"
)

const (
	maxActions      = 20
	maxContextBytes = 16 << 10
	notWeb          = "must be a full http or https address"
)

// A vetting decides which of a card's links and actions get in.
type vetting struct {
	lenient bool
	// targets are those that are open to the channel.
	targets []string
	notes   []string
	refusal error
}

// vet returns the card with its sound links, and with only those of its sound
// actions that are not among the existing ones.
func (v *vetting) vet(c card, existing []button) (card, error) {
	c.Links, c.Actions = v.links(c.Links), v.newActions(c.Actions, existing)
	return c, v.refusal
}

func (v *vetting) links(given []link) []link {
	kept := given[:0:0] // Nil stays nil, which is not the same as an empty list.
	for i, l := range given {
		if isWebAddress(l.URL) {
			kept = append(kept, l)
		} else {
			v.reject("link", i, l.Label, flaw{member: "url", why: notWeb})
		}
	}
	return kept
}

// newActions knows an action by its label.
func (v *vetting) newActions(given []action, existing []button) (added []action) {
	var unmatched []string
	for _, b := range existing {
		if !b.Withdrawn {
			unmatched = append(unmatched, b.Label)
		}
	}
	for i, a := range given {
		a.Target = strings.ToLower(strings.TrimSpace(a.Target))
		found, match := v.flawOf(a), slices.Index(unmatched, a.Label)
		switch {
		case found != flaw{}:
			v.reject("action", i, a.Label, found)
		case match >= 0:
			unmatched = slices.Delete(unmatched, match, match+1)
		case len(existing)+len(added) >= maxActions:
			why := fmt.Sprintf("is new, and a notification holds at most %d actions", maxActions)
			v.reject("action", i, a.Label, flaw{member: "label", why: why})
		default:
			added = append(added, a)
		}
	}
	return added
}

// A flaw is what is wrong with one member of a link or an action.
type flaw struct{ member, why string }

func (v *vetting) flawOf(a action) flaw {
	switch isHTTP := a.Type == httpAction; {
	case !isHTTP && (a.Target != "" || len(a.Context) > 0):
		return flaw{member: "type", why: "must be http, to have a target or a context"}
	case !isHTTP && !isWebAddress(a.URL):
		return flaw{member: "url", why: notWeb}
	case !isHTTP:
		return flaw{}
	case a.URL != "":
		return flaw{member: "url", why: "is for a link; an http action names a registered target"}
	case !slices.Contains(v.targets, a.Target):
		why := fmt.Sprintf("%.80q is not open to this channel; an administrator registers targets", a.Target)
		return flaw{member: "target", why: why}
	case len(a.Context) > maxContextBytes:
		return flaw{member: "context", why: "is over the limit of 16 KiB"}
	default:
		return flaw{}
	}
}

func (v *vetting) reject(kind string, index int, label string, f flaw) {
	if v.lenient {
		v.notes = append(v.notes, fmt.Sprintf("Left out the %s %.80q: its %s %s.", kind, label, f.member, f.why))
		return
	}
	v.refusal = cmp.Or(v.refusal, sdk.Invalid(fmt.Sprintf("card.%ss[%d].%s", kind, index, f.member), "%s", f.why))
}

// note says what has been left out, if anything.
func (v *vetting) note() string { return strings.Join(v.notes, "\n") }

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}
