package inert

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

const innocent = "tab\there\nfamily 👨\u200d👩\u200d👧, שלום\u200f, می\u200cخواهم — <b>\"é\"</b> \\u001b"

func TestTextMarksWhatCouldSteerATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2Jgone\a":          "␛[2Jgone␇",
		"one\r\ntwo\rthree":      "one\ntwo␍three",
		"\u009b31m\x7f":          "\ufffd31m\ufffd",
		"photo\u202egpj.\u2066x": "photo\ufffdgpj.\ufffdx",
		innocent:                 innocent,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	encoded, _ := json.Marshal(innocent)
	allocations := testing.AllocsPerRun(10, func() {
		Text(innocent)
		_, _ = JSON(encoded)
	})
	if allocations != 0 {
		t.Errorf("it made %v allocations", allocations)
	}
}

func TestJSONAgreesWithText(t *testing.T) {
	tricky := rapid.RuneFrom([]rune("\\\"ubr\x00\b\f\r\n\t\x1b\x7f\u0085\u202e\u2069\u200d—"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(tricky, rapid.Rune())).Draw(t, "text")
		encoded, _ := json.Marshal(map[string]string{text: text})
		cleaned, err := JSON(encoded)
		want, _ := json.Marshal(map[string]string{Text(text): Text(text)})
		if err != nil || string(cleaned) != string(want) || strings.ContainsFunc(Text(text), isActive) {
			t.Fatalf("got %s (%v), want %s", cleaned, err, want)
		}
	})
}
