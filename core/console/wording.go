package console

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mortise/mortise/internal/inert"
)

const headlineCharacters = 100

// sentence gives an error's message a capital and a full stop.
func sentence(message string) string {
	return capital(strings.TrimSuffix(inert.Text(message), ".")) + "."
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// headline returns as much of a text's first line as suits a title.
func headline(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if utf8.RuneCountInString(line) <= headlineCharacters {
		return line
	}
	return fmt.Sprintf("%.*s…", headlineCharacters, line)
}

// count returns "1 channel" or "2 channels".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// period returns "2 hours" or "90 seconds".
func period(seconds int) string {
	const minute, hour = 60, 60 * 60
	switch {
	case seconds%hour == 0:
		return count(seconds/hour, "hour")
	case seconds%minute == 0:
		return count(seconds/minute, "minute")
	default:
		return count(seconds, "second")
	}
}

// span says how long it is from one time to another.
func span(from, to time.Time) string {
	length := to.Sub(from)
	if length < time.Second {
		return length.Round(time.Millisecond).String()
	}
	return length.Round(time.Second).String()
}
