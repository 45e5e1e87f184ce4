package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/sdk/wire"
)

// contentMembers gives a result's items as content blocks, and the rest of it
// as structured content. That rest also comes first as text, if there is any.
func contentMembers(done call.Result) ([]byte, error) {
	structured := without(done.JSON, wire.ContentMember)
	var blocks []mcpgo.Content
	if len(membersOf(structured)) > 0 {
		blocks = append(blocks, mcpgo.NewTextContent(string(structured)))
	}
	for _, item := range done.Content {
		blocks = append(blocks, blockOf(item))
	}
	members, err := encodeMember("content", blocks)
	return append(append(members, `,"structuredContent":`...), structured...), err
}

// A link leaves out the optional members that mcp-go would send empty.
type link struct {
	mcpgo.ResourceLink
	Description string `json:"description,omitempty"`
	MIMEType    string `json:"mimeType,omitempty"`
}

func blockOf(item wire.Content) mcpgo.Content {
	switch item.Type {
	case wire.ContentImage:
		return mcpgo.NewImageContent(base64.StdEncoding.EncodeToString(item.Data), item.MIMEType)
	case wire.ContentAudio:
		return mcpgo.NewAudioContent(base64.StdEncoding.EncodeToString(item.Data), item.MIMEType)
	case wire.ContentFile:
		return mcpgo.NewEmbeddedResource(contentsOf(item, "", ""))
	case wire.ContentLink:
		return link{
			ResourceLink: mcpgo.NewResourceLink(item.URI, item.Name, "", ""),
			Description:  item.Description,
			MIMEType:     item.MIMEType,
		}
	default:
		return mcpgo.NewTextContent(item.Text)
	}
}

// contentsOf gives an item as a resource's contents, with this URI and MIME
// type unless it has its own.
func contentsOf(item wire.Content, uri, mimeType string) mcpgo.ResourceContents {
	uri, mimeType = cmp.Or(item.URI, uri), cmp.Or(item.MIMEType, mimeType)
	if item.Data == nil {
		return mcpgo.TextResourceContents{URI: uri, MIMEType: mimeType, Text: item.Text}
	}
	return mcpgo.BlobResourceContents{URI: uri, MIMEType: mimeType, Blob: base64.StdEncoding.EncodeToString(item.Data)}
}

// withoutContent returns an output schema that describes only what is left as
// structured content.
func withoutContent(outputSchema []byte) []byte {
	return rewrite(outputSchema, "properties", func(properties jsontext.Value) jsontext.Value {
		return without(properties, wire.ContentMember)
	})
}

func without(object jsontext.Value, name string) jsontext.Value {
	return rewrite(object, name, func(jsontext.Value) jsontext.Value { return nil })
}

// rewrite returns a valid JSON object with one member changed or, if change
// returns nil, left out. The others keep their order and their digits.
func rewrite(object jsontext.Value, name string, change func(jsontext.Value) jsontext.Value) jsontext.Value {
	rewritten := []byte{'{'}
	for member, value := range eachMember(object) {
		if member == name {
			value = change(value)
		}
		if value != nil {
			rewritten = append(appendString(rewritten, member), ':')
			rewritten = append(append(rewritten, value...), ',')
		}
	}
	return append(bytes.TrimSuffix(rewritten, []byte(",")), '}')
}

// eachMember yields a valid JSON object's members in order. A value lasts only
// until the next is yielded.
func eachMember(object jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
		_, _ = decoder.ReadToken()
		for decoder.PeekKind() == '"' {
			token, _ := decoder.ReadToken()
			name := token.String()
			if value, _ := decoder.ReadValue(); !yield(name, value) {
				return
			}
		}
	}
}
