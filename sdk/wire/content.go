package wire

import (
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strings"
)

// ContentMember is the member of a result that holds its content.
const ContentMember = "content"

// The types of content.
const (
	ContentText  = "text"
	ContentImage = "image"
	ContentAudio = "audio"
	ContentFile  = "resource"
	ContentLink  = "resource_link"
)

// Content is the JSON of one item of a result's content.
type Content struct {
	Type string `json:"type" jsonschema:"text, image, audio, resource or resource_link"`
	Text string `json:"text,omitzero"`
	// Data is nil in an item that holds text.
	Data        []byte `json:"data,omitzero"`
	MIMEType    string `json:"mime_type,omitzero"`
	URI         string `json:"uri,omitzero"`
	Name        string `json:"name,omitzero"`
	Description string `json:"description,omitzero"`
	// Assistant makes an item of a prompt the assistant's message, not the user's.
	Assistant bool `json:"assistant,omitzero"`
}

// Check says what an item lacks for its type.
func (c Content) Check() error {
	if c.MIMEType != "" {
		if err := CheckMIMEType(c.MIMEType); err != nil {
			return err
		}
	}
	switch c.Type {
	case ContentText:
		if c.Data != nil {
			return errors.New("text cannot have data")
		}
	case ContentImage, ContentAudio:
		if len(c.Data) == 0 || !strings.HasPrefix(c.MIMEType, c.Type+"/") {
			return fmt.Errorf("it needs data, and a MIME type that starts with %s/", c.Type)
		}
	case ContentFile:
		if !isAbsolute(c.URI) || c.Data != nil && c.Text != "" {
			return errors.New("a resource needs an absolute URI, and has either text or data")
		}
	case ContentLink:
		if !isAbsolute(c.URI) || c.Name == "" {
			return errors.New("a link needs an absolute URI and a name")
		}
	default:
		return fmt.Errorf("%.40q is not a type of content", c.Type)
	}
	return nil
}

// CheckMIMEType refuses text that is not a type and a subtype.
func CheckMIMEType(text string) error {
	if name, _, err := mime.ParseMediaType(text); err != nil || !strings.Contains(name, "/") {
		return fmt.Errorf("%.100q is not a MIME type, such as text/plain", text)
	}
	return nil
}

func isAbsolute(uri string) bool {
	parsed, err := url.Parse(uri)
	return err == nil && parsed.IsAbs()
}
