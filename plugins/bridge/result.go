package bridge

import (
	"cmp"
	"mime"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/sdk"
)

// lenient reads what JavaScript writes when it cuts a string inside a character.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A result nests the server's own, which may have a member named content.
type result struct {
	Result jsontext.Value `json:"result,omitzero" jsonschema:"The server's structured result, if it gave one"`
	sdk.Shown
}

// An answer is a server's result of tools/call.
type answer struct {
	ResultType string           `json:"resultType"`
	Content    []jsontext.Value `json:"content"`
	Structured jsontext.Value   `json:"structuredContent"`
	IsError    bool             `json:"isError"`
}

// A block is an item of content, or the resource that is embedded in one.
type block struct {
	Type        string `json:"type"`
	Text        string `json:"text"`
	Data        []byte `json:"data"`
	Blob        []byte `json:"blob"`
	MIMEType    string `json:"mimeType"`
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Resource    *block `json:"resource"`
}

func (u *upstream) readResult(text jsontext.Value) (result, error) {
	var a answer
	// Formatting replaces broken characters, which the core would refuse.
	if text.Format(lenient) != nil || json.Unmarshal(text, &a) != nil {
		return result{}, sdk.Errorf(sdk.Unavailable, "the server %s gave a result that cannot be read", u.prefix)
	}
	if a.ResultType != "" && a.ResultType != "complete" {
		return result{}, sdk.Errorf(sdk.Conflict,
			"the server %s answered %.40q, and the bridge carries only complete results", u.prefix, a.ResultType)
	}
	var items []sdk.Content
	var texts []string
	for _, raw := range a.Content {
		item := readContent(raw)
		if item.Text != "" {
			texts = append(texts, item.Text)
		}
		// The core itself gives a structured result as text too.
		if a.Structured == nil || item.URI != "" || !sameJSON(item.Text, string(a.Structured)) {
			items = append(items, item)
		}
	}
	if a.IsError {
		return result{}, u.reported(cmp.Or(strings.Join(texts, "\n"), string(a.Structured), "it gave no reason"))
	}
	return result{Result: a.Structured, Shown: sdk.Show(items...)}, nil
}

// readContent gives a block that is unknown or malformed as the text of its
// JSON, so that it does not cost the result of a call that has had its effect.
func readContent(raw jsontext.Value) sdk.Content {
	var b block
	if json.Unmarshal(raw, &b) != nil {
		return sdk.Text(string(raw))
	}
	embedded := b.Type == "resource" && b.Resource != nil && b.Resource.isResource()
	switch {
	case b.Type == "text":
		return sdk.Text(b.Text)
	case b.Type == "image" && b.isMedium():
		return sdk.Image(b.MIMEType, b.Data)
	case b.Type == "audio" && b.isMedium():
		return sdk.Audio(b.MIMEType, b.Data)
	case embedded && b.Resource.Blob != nil:
		return sdk.BinaryFile(b.Resource.URI, b.Resource.MIMEType, b.Resource.Blob)
	case embedded:
		return sdk.TextFile(b.Resource.URI, b.Resource.MIMEType, b.Resource.Text)
	case b.Type == "resource_link" && b.isResource():
		link := sdk.Link(b.URI, cmp.Or(b.Name, b.URI))
		link.MIMEType, link.Description = b.MIMEType, b.Description
		return link
	default:
		return sdk.Text(string(raw))
	}
}

func (b *block) isMedium() bool {
	return len(b.Data) > 0 && isMIMEType(b.MIMEType) && strings.HasPrefix(b.MIMEType, b.Type+"/")
}

func (b *block) isResource() bool {
	address, err := url.Parse(b.URI)
	return err == nil && address.IsAbs() && (b.MIMEType == "" || isMIMEType(b.MIMEType))
}

func isMIMEType(text string) bool {
	name, _, err := mime.ParseMediaType(text)
	return err == nil && strings.Contains(name, "/")
}
