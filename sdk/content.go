package sdk

import (
	"errors"
	"reflect"

	"github.com/mortise/mortise/internal/infer"
	"github.com/mortise/mortise/sdk/wire"
)

// Content is one item for a model or a person to see: a [Text], an [Image], an
// [Audio], a [TextFile], a [BinaryFile] or a [Link].
type Content wire.Content

// Shown holds a result's content. It can be a tool's result as it is, or be
// embedded in one. MCP gives the items as content blocks, beside the other
// fields; REST gives them as they are. There may be 100, in a result of 8 MiB.
type Shown struct {
	Content []Content `json:"content,omitempty"`
}

// Show returns a result, or the part of one, that holds these items.
func Show(items ...Content) Shown { return Shown{Content: items} }

// Text returns plain text.
func Text(text string) Content { return Content{Type: wire.ContentText, Text: text} }

// Image returns a picture with a type such as "image/png".
func Image(mimeType string, data []byte) Content {
	return Content{Type: wire.ContentImage, MIMEType: mimeType, Data: data}
}

// Audio returns a sound with a type such as "audio/wav".
func Audio(mimeType string, data []byte) Content {
	return Content{Type: wire.ContentAudio, MIMEType: mimeType, Data: data}
}

// TextFile returns an embedded resource that holds text.
func TextFile(uri, mimeType, text string) Content {
	return Content{Type: wire.ContentFile, URI: uri, MIMEType: mimeType, Text: text}
}

// BinaryFile returns an embedded resource that holds bytes.
func BinaryFile(uri, mimeType string, data []byte) Content {
	if data == nil {
		data = []byte{} // An empty file is still binary.
	}
	return Content{Type: wire.ContentFile, URI: uri, MIMEType: mimeType, Data: data}
}

// Link returns a link to a resource. It may also be given a MIMEType and a Description.
func Link(uri, name string) Content { return Content{Type: wire.ContentLink, URI: uri, Name: name} }

// FromAssistant makes an item of a [Prompt] the assistant's message, not the user's.
func (c Content) FromAssistant() Content {
	c.Assistant = true
	return c
}

// Prompt declares an MCP prompt, with a message for each item that compose
// returns. It is a [Query] in all else: it has both names, a guard and an
// audience, and reads only what its caller may see. The fields of In are its
// arguments, and clients can complete those that have an enum.
func Prompt[In any](name, description string, compose func(*Tx, In) ([]Content, error), options ...ToolOption) *Tool {
	handle := func(tx *Tx, in In) (Shown, error) {
		items, err := compose(tx, in)
		return Show(items...), err
	}
	asPrompt := toolOption(func(s *toolSpec) { s.tool.Prompt = true })
	return Query(name, description, handle, append([]ToolOption{asPrompt}, options...)...)
}

// showsContent reports whether a result of this type holds content.
func showsContent(result reflect.Type) (shows bool, err error) {
	fields, err := infer.Fields(result)
	for _, f := range fields {
		switch {
		case f.Type == reflect.TypeFor[[]Content]() && f.Name == wire.ContentMember:
			shows = true
		case f.Type == reflect.TypeFor[[]Content](), infer.Pointee(f.Type) == reflect.TypeFor[Content]():
			return false, errors.New("embed sdk.Shown to give content")
		}
	}
	return shows, err
}
