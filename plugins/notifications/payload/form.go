package payload

import (
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"regexp"
	"strings"
)

var (
	// payloadField matches a URL-encoded form, up to the value of that field.
	payloadField = regexp.MustCompile(`^(?:[\w.-]+=[^&\s]*&)*payload=`)
	firstPart    = regexp.MustCompile(`^--(\S{1,70})\r?\n(?i:content-)`)
)

// unwrapForm returns a form's field "payload", and any other body as it is.
func unwrapForm(body string) (string, error) {
	if part := firstPart.FindStringSubmatch(body); part != nil {
		return multipartPayload(body, part[1])
	}
	field := payloadField.FindString(body)
	if field == "" {
		return body, nil
	}
	rest := body[len(field):]
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		// `curl -d` does not encode, so here &, + and % are themselves.
		return rest, nil
	}
	encoded, _, _ := strings.Cut(rest, "&")
	value, err := url.QueryUnescape(encoded)
	if err != nil {
		return "", fmt.Errorf("the form's field payload is malformed: %w", err)
	}
	return clean(value), nil
}

func multipartPayload(body, boundary string) (string, error) {
	parts := multipart.NewReader(strings.NewReader(body), boundary)
	for {
		part, err := parts.NextPart()
		if err != nil {
			return "", fmt.Errorf("the form has no field payload: %w", err)
		}
		if part.FormName() != "payload" {
			continue
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return "", fmt.Errorf("the form's field payload is malformed: %w", err)
		}
		return clean(string(value)), nil
	}
}
