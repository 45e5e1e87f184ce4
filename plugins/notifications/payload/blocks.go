package payload

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxNesting is twice what Slack's blocks need. Each level scans those below
// it, so depth must be bounded for time to be.
const maxNesting = 8

func (r *slackReader) blocks(blocks gjson.Result) {
	each(blocks, func(block gjson.Result) {
		if text(block, "type") == "header" {
			r.heading(r.render(block, 0))
		} else {
			r.say(r.render(block, 0))
		}
	})
}

// render returns the text of a block, an element or a text object, and keeps
// its links. One of an unknown type gives the text in the usual members.
func (r *slackReader) render(node gjson.Result, depth int) string {
	if depth > maxNesting {
		return ""
	}
	if node.IsArray() {
		return join(" | ", r.renderAll(node, depth)...)
	}
	if !node.IsObject() {
		return r.plain(scalar(node))
	}
	inner := func(path string) []string { return r.renderAll(node.Get(path), depth) }
	switch text(node, "type") {
	case "plain_text":
		return entities.Replace(withoutActionLines(scalar(node.Get("text"))))
	case "text", "raw_text", "markdown":
		return withoutActionLines(scalar(node.Get("text")))
	case "link":
		label := cmp.Or(text(node, "text"), text(node, "url"))
		r.addLink(label, text(node, "url"))
		return label
	case "button":
		r.addLink(join(" ", inner("text")...), text(node, "url"))
		return ""
	case "image":
		r.addLink(cmp.Or(text(node, "alt_text"), "Image"), text(node, "image_url"))
		return cmp.Or(join(" ", inner("title")...), text(node, "alt_text"))
	case "user", "usergroup", "broadcast":
		return "@" + cmp.Or(text(node, "user_id"), text(node, "usergroup_id"), text(node, "range"))
	case "channel":
		return "#" + text(node, "channel_id")
	case "emoji":
		return ":" + text(node, "name") + ":"
	case "date":
		return cmp.Or(text(node, "fallback"), text(node, "timestamp"))
	case "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		return strings.Join(inner("elements"), "")
	case "rich_text_list":
		return "- " + strings.Join(inner("elements"), "\n- ")
	case "context":
		return join(" ", inner("elements")...)
	}
	var lines []string
	for _, path := range []string{"title", "text", "fields", "elements", "rows", "accessory"} {
		lines = append(lines, inner(path)...)
	}
	return join("\n", lines...)
}

func (r *slackReader) renderAll(nodes gjson.Result, depth int) (texts []string) {
	each(nodes, func(node gjson.Result) { texts = append(texts, r.render(node, depth+1)) })
	return texts
}
