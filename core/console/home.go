package console

import (
	"slices"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/catalog"
)

// A toolset is the tools that one plugin offers to the person.
type toolset struct {
	plugin string
	tools  []*catalog.Tool
}

func homePages() []page {
	return []page{{
		path: homePath,
		tool: "me.get.v1",
		menu: menuEntry{label: "Connect", icon: connectIcon},
		show: showHome,
	}}
}

func showHome(v *visit) (templ.Component, error) { return v.homePage(byPlugin(v.tools.Tools)), nil }

func byPlugin(tools []*catalog.Tool) []toolset {
	var sets []toolset
	for _, tool := range tools {
		i := slices.IndexFunc(sets, func(set toolset) bool { return set.plugin == tool.Plugin })
		if i < 0 {
			i = len(sets)
			sets = append(sets, toolset{plugin: tool.Plugin})
		}
		sets[i].tools = append(sets[i].tools, tool)
	}
	return sets
}
