package payload

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// reference matches <address|label> and mentions. Brackets around anything
	// else are text, since many senders escape nothing.
	reference = regexp.MustCompile(`<((?:[@#!]\w|[a-zA-Z]+://|mailto:)[^<>|]*)(?:\|([^<>]*))?>`)
	// entities are the only three that Slack decodes.
	entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// plain turns Slack's markup into the text that its reader sees, and keeps the links.
func (r *slackReader) plain(marked string) string {
	marked = withoutActionLines(marked)
	if strings.Contains(marked, "<") {
		marked = reference.ReplaceAllStringFunc(marked, r.follow)
	}
	return entities.Replace(marked)
}

func (r *slackReader) follow(bracketed string) string {
	target, label, _ := strings.Cut(bracketed[1:len(bracketed)-1], "|")
	switch sigil, name := target[:1], target[1:]; {
	case sigil == "@" || sigil == "#":
		return sigil + strings.TrimPrefix(cmp.Or(label, name), sigil)
	case sigil == "!":
		return cmp.Or(label, "@"+name)
	case strings.HasPrefix(target, "mailto:"):
		return cmp.Or(label, strings.TrimPrefix(target, "mailto:"))
	default:
		label = cmp.Or(label, target)
		r.addLink(entities.Replace(label), entities.Replace(target))
		return label
	}
}
