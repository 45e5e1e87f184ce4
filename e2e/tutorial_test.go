package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// In the tutorial, an sh block is typed, and a text block is what then appears.
func TestTheTutorialLeadsFromAnEmptyDirectoryToACall(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	d := newDesk(t)
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)\n```$").FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; {
		case language == "text":
			d.shows(text)
		case text == "mortise plugin dev":
			d.keepRunning(text)
		default:
			d.run(text)
		}
	}
	if !strings.Contains(d.transcript(), `"count": 1`) {
		t.Error("the tutorial made no call")
	}
}
