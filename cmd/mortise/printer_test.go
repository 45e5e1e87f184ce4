package main

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

const (
	// active holds characters that a terminal acts on.
	active  = "\x00\a\b\t\r\x1b\x7f\u0085\u009b\u061c\u200f\u2028\u2029\u202e\u2066"
	passive = "a é漢🙂\\\"[%"
)

var anyText = rapid.StringOf(rapid.RuneFrom([]rune(active + passive + "\n")))

func TestNoTextCommandsTheTerminalOrForgesARow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyText.Draw(t, "text")
		var screen strings.Builder
		out := &printer{stdout: &screen, stderr: &screen}

		out.line("%s", text)
		out.note("%s", text)
		out.table([]string{"A", "B"}, [][]string{{text, text}}, "")

		if got := screen.String(); strings.ContainsAny(got, active) || strings.Count(got, "\n") != 4 {
			t.Fatalf("printed %q", got)
		}
	})
}

func TestPrintedJSONIsInertAndKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyText.Draw(t, "text")
		answer, err := json.Marshal(map[string]string{text: text})
		if err != nil {
			t.Fatal(err)
		}
		var screen strings.Builder
		if err := (&printer{stdout: &screen}).value(answer); err != nil {
			t.Fatal(err)
		}

		got, err := decode[map[string]string]([]byte(screen.String()), nil)
		if value, found := got[text]; err != nil || !found || value != text {
			t.Fatalf("%q reads back as %q, %v", screen.String(), got, err)
		}
		if strings.ContainsAny(screen.String(), active) {
			t.Fatalf("printed %q", screen.String())
		}
	})
}
