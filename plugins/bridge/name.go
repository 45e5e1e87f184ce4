package bridge

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const maxPortableName = 40

var (
	wordStart      = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separators     = regexp.MustCompile(`[^a-z0-9]+`)
	validShortName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

func versionedName(prefix, short string) string { return prefix + "." + short + ".v1" }

// room is how long a short name may be, for the portable name to fit.
func room(prefix string) int { return maxPortableName - len(versionedName(prefix, "")) }

// shortName turns a server's name for a tool into the middle of a versioned name
// that is not taken yet. A pin is stored under it, so it never moves to another tool.
func shortName(prefix, upstreamName string, taken map[string]bool) string {
	words := strings.ToLower(wordStart.ReplaceAllString(upstreamName, "${1}_${2}"))
	words = strings.Trim(separators.ReplaceAllString(words, "_"), "_")
	if !validShortName.MatchString(words) {
		words = strings.TrimSuffix("tool_"+words, "_")
	}
	short := words
	for sum := sha256.Sum256([]byte(upstreamName)); len(short) > room(prefix) || taken[short]; {
		mark := fmt.Sprintf("_%x", sum[:2])
		short = words[:min(len(words), room(prefix)-len(mark))] + mark
		sum = sha256.Sum256(sum[:])
	}
	return short
}
