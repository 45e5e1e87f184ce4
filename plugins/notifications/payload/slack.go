package payload

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// statusMark is what Alertmanager's and Grafana's templates put in a title.
var statusMark = regexp.MustCompile(`\[(?:(FIRING)(?::\s*\d+)?(?:, RESOLVED:\d+)?|RESOLVED(?::\s*\d+)?)\]`)

// A slackReader gathers a message from Slack's format, which Mattermost shares.
type slackReader struct {
	Message
	paragraphs  []string
	annotations []Pair
	// headings are those after the title.
	headings []string
}

func readSlack(root gjson.Result) Message {
	var r slackReader
	r.Source = text(root, "username")
	r.Severity = severityOfWord(text(root, "priority.priority"))
	lead := r.plain(text(root, "text"))
	r.blocks(root.Get("blocks"))
	// Beside blocks, the text is often only a copy for small screens.
	if lead != "" && lead != r.Title && !slices.Contains(r.paragraphs, lead) {
		r.paragraphs = slices.Insert(r.paragraphs, 0, lead)
	}
	each(root.Get("attachments"), r.attachment)
	r.say(r.plain(text(root, "props.card")))

	r.Summary = strings.Join(r.paragraphs, "\n\n")
	if r.Title == "" && r.Summary == "" && len(r.Fields) > 0 {
		r.Title = join(": ", r.Fields[0].Label, r.Fields[0].Value)
	}
	r.Actions = readActions(r.annotations)
	r.followAlert(r.plain(text(root, "attachments.0.fallback")))
	return r.Message
}

func (r *slackReader) say(paragraph string) {
	if paragraph = strings.TrimSpace(paragraph); paragraph != "" {
		r.paragraphs = append(r.paragraphs, paragraph)
	}
}

// heading makes the first heading the title, and the later ones paragraphs.
func (r *slackReader) heading(heading string) {
	if r.Title == "" {
		r.Title = strings.TrimSpace(heading)
	} else {
		r.say(heading)
		r.headings = append(r.headings, heading)
	}
}

func (r *slackReader) attachment(attachment gjson.Result) {
	r.Severity = worse(r.Severity, severityOfColour(text(attachment, "color")))
	r.Source = cmp.Or(r.Source, text(attachment, "author_name"))
	title, before := r.plain(text(attachment, "title")), len(r.paragraphs)
	r.addLink(cmp.Or(withoutStatus(title), "Details"), text(attachment, "title_link"))
	r.say(r.plain(text(attachment, "pretext")))
	r.heading(title)
	r.say(r.plain(text(attachment, "text")))
	r.blocks(attachment.Get("blocks"))
	if title == "" && len(r.paragraphs) == before {
		r.say(r.plain(text(attachment, "fallback")))
	}
	r.say(r.plain(text(attachment, "footer")))
	each(attachment.Get("fields"), r.field)
	each(attachment.Get("actions"), func(button gjson.Result) {
		r.addLink(cmp.Or(text(button, "text"), text(button, "name")), text(button, "url"))
	})
	r.addLink("Image", text(attachment, "image_url"))
}

func (r *slackReader) field(field gjson.Result) {
	switch p := (Pair{Label: text(field, "title"), Value: text(field, "value")}); {
	case !strings.Contains(p.Label, actionPrefix) && p != Pair{}:
		r.Fields = append(r.Fields, Pair{Label: r.plain(p.Label), Value: r.plain(p.Value)})
	case p.Value != "":
		// A template leaves the value empty for an alert with no such annotation.
		r.annotations = append(r.annotations, p)
	}
}

// followAlert gives a key and a state to a message whose title has a status.
// Under a title of the operator's own, Alertmanager's fallback still holds the
// default one, ahead of a link.
func (r *slackReader) followAlert(fallback string) {
	firstLine, _, _ := strings.Cut(r.Summary, "\n")
	title := cmp.Or(r.Title, firstLine)
	marked := title
	if stateOf(marked) == "" {
		marked, _, _ = strings.Cut(fallback, " | ")
	}
	state := stateOf(marked)
	fires := func(heading string) bool { return stateOf(heading) == firing }
	// One alert's resolution must not close a message in which another fires.
	if state == "" || state == resolved && slices.ContainsFunc(r.headings, fires) {
		return
	}
	r.Title, r.Key, r.State = title, cmp.Or(withoutStatus(marked), "untitled"), state
	if state == resolved {
		// The green of a resolution says nothing of how severe the alert was.
		r.Severity = ""
	}
}

func stateOf(title string) string {
	switch mark := statusMark.FindStringSubmatch(title); {
	case mark == nil:
		return ""
	case mark[1] == "":
		return resolved
	default:
		return firing
	}
}

func withoutStatus(title string) string {
	return strings.Join(strings.Fields(statusMark.ReplaceAllString(title, "")), " ")
}
