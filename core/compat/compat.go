// Package compat compares two manifests of one plugin: what changed, what would
// break a caller, and what the newer one asks for besides. Every answer is a
// list of phrases for an operator, in a stable order.
package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mortise/mortise/sdk/wire"
)

// Breaking lists the changes that need a new tool version, because a call that
// worked before would fail or be misread. A tool that is gone is not among
// them: see Dropped.
func Breaking(before, after *wire.Manifest) (changes []string) {
	for _, old := range before.GetTools() {
		for _, tool := range after.GetTools() {
			switch {
			case tool.Name == old.Name:
				for _, change := range breaksOfTool(old, tool) {
					changes = append(changes, old.Name+": "+change)
				}
			case portableName(tool) == portableName(old):
				changes = append(changes,
					fmt.Sprintf("%s: its portable name %s moves to %s", old.Name, portableName(old), tool.Name))
			}
		}
	}
	return changes
}

func breaksOfTool(before, after *wire.Tool) (changes []string) {
	if was, is := portableName(before), portableName(after); was != is {
		changes = append(changes, fmt.Sprintf("its portable name changes from %s to %s", was, is))
	}
	switch {
	case mutates(after) && !mutates(before):
		changes = append(changes, "the query becomes a mutation")
	case mutates(before) && !mutates(after):
		changes = append(changes, "the mutation becomes a query, which takes no idempotency_key")
	case after.Destructive != before.Destructive:
		changes = append(changes, "whether it takes confirm changes")
	case before.Feed && !after.Feed:
		changes = append(changes, "argument wait_seconds is removed")
	}
	return slices.Concat(changes,
		breaksOfArguments(before.InputSchema, after.InputSchema),
		breaksOfResult(before.OutputSchema, after.OutputSchema))
}

// Dropped names the tools that are gone.
func Dropped(before, after *wire.Manifest) (names []string) {
	for _, old := range before.GetTools() {
		if !slices.ContainsFunc(after.GetTools(), func(tool *wire.Tool) bool { return tool.Name == old.Name }) {
			names = append(names, old.Name)
		}
	}
	return names
}

func portableName(tool *wire.Tool) string {
	return cmp.Or(tool.PortableName, strings.ReplaceAll(tool.Name, ".", "_"))
}

func mutates(tool *wire.Tool) bool { return tool.Kind == wire.ToolKind_TOOL_KIND_MUTATION }
