package payload

import (
	"encoding/hex"
	"slices"
	"strings"
)

const (
	info     = "info"
	success  = "success"
	warning  = "warning"
	critical = "critical"
)

var risingSeverities = []string{"", info, success, warning, critical}

// severityWords holds the usual severity labels, Slack's names of colours and
// Mattermost's priorities.
var severityWords = map[string]string{
	"critical": critical, "error": critical, "fatal": critical, "high": critical, "page": critical,
	"danger": critical, "urgent": critical, "emergency": critical,
	"warning": warning, "warn": warning, "medium": warning, "important": warning,
	"success": success, "good": success,
	"info": info, "low": info, "none": info, "notice": info,
}

func severityOfWord(word string) string { return severityWords[keyword(word)] }

func worse(a, b string) string {
	if slices.Index(risingSeverities, b) > slices.Index(risingSeverities, a) {
		return b
	}
	return a
}

// severityOfColour reads red as critical, orange and yellow as a warning and
// green as a success. Other hues and greys say nothing.
func severityOfColour(colour string) string {
	digits := strings.TrimPrefix(colour, "#")
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	rgb, err := hex.DecodeString(digits)
	if err != nil || len(rgb) != 3 {
		return severityOfWord(colour)
	}
	switch hue, grey := hueOf(int(rgb[0]), int(rgb[1]), int(rgb[2])); {
	case grey:
		return ""
	case hue >= -25 && hue < 20:
		return critical
	case hue >= 20 && hue < 70:
		return warning
	case hue >= 70 && hue < 170:
		return success
	default:
		return ""
	}
}

// hueOf returns degrees on the colour wheel, from -60 to 300. Red is at zero.
func hueOf(red, green, blue int) (hue int, grey bool) {
	const leastChroma = 40
	strongest := max(red, green, blue)
	switch chroma := strongest - min(red, green, blue); {
	case chroma < leastChroma:
		return 0, true
	case strongest == red:
		return 60 * (green - blue) / chroma, false
	case strongest == green:
		return 120 + 60*(blue-red)/chroma, false
	default:
		return 240 + 60*(red-green)/chroma, false
	}
}
