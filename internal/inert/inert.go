// Package inert keeps text that somebody else wrote from acting on a terminal.
package inert

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Text returns text that cannot steer a terminal or reorder what is shown
// around it. Control characters and direction overrides become visible marks,
// and CRLF becomes a newline. Newlines, tabs and emoji joiners stay. Text that
// is inert already costs no allocation.
func Text(text string) string {
	if !strings.ContainsFunc(text, isActive) {
		return text
	}
	return strings.Map(mark, strings.ReplaceAll(text, "\r\n", "\n"))
}

func isActive(r rune) bool {
	switch {
	case r == '\n' || r == '\t':
		return false
	case r <= unicode.MaxLatin1:
		return unicode.IsControl(r)
	default:
		return ('\u202a' <= r && r <= '\u202e') || ('\u2066' <= r && r <= '\u2069')
	}
}

func mark(r rune) rune {
	const controlPictures = '\u2400'
	switch {
	case !isActive(r):
		return r
	case r < ' ':
		return controlPictures + r
	default:
		return unicode.ReplacementChar
	}
}

// JSON applies Text to every string in valid JSON. Numbers keep their digits.
func JSON(data []byte) ([]byte, error) {
	if !mayBeActive(data) {
		return data, nil
	}
	var out bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	encoder := jsontext.NewEncoder(&out, jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		if token.Kind() == '"' {
			token = jsontext.String(Text(token.String()))
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
}

// mayBeActive looks through valid JSON without decoding it.
func mayBeActive(data []byte) bool {
	const controlEscapes = "bfru"
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '\\':
			if i++; strings.IndexByte(controlEscapes, data[i]) >= 0 {
				return true
			}
		case b > '~':
			r, size := utf8.DecodeRune(data[i:])
			if isActive(r) {
				return true
			}
			i += size - 1
		}
	}
	return false
}

// Escape returns compact JSON that means the same, with every character that is active
// or invisible written as an escape, for somebody who must see exactly what it holds.
func Escape(data string) string {
	var out strings.Builder
	for _, r := range data {
		invisible := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		if unicode.IsPrint(r) && !invisible {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
