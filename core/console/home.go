package console

import (
	"net/http"
	"slices"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/console/connect"
	"github.com/mortise/mortise/core/identity"
)

// A toolset is the tools that one plugin offers to the person.
type toolset struct {
	plugin string
	tools  []*catalog.Tool
}

func (c *console) showHome(w http.ResponseWriter, r *http.Request, caller *identity.Caller) {
	target := connect.Target{URL: c.site.URL(homePath), Token: connect.Placeholder}
	tools := c.pipeline.List(caller, catalog.Narrowing{}).Tools
	c.render(w, r, http.StatusOK, c.homePage(caller.Principal, target, byPlugin(tools)))
}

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
