package catalog

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/identity"
)

// A Narrowing is a client's wish to be shown fewer tools.
type Narrowing struct {
	// Toolsets is a comma list of plugins. Empty means all.
	Toolsets string
	ReadOnly bool
}

// Keeps reports whether a tool is left after narrowing.
func (n Narrowing) Keeps(tool *Tool) bool {
	if n.ReadOnly && tool.Mutates {
		return false
	}
	names := strings.FieldsFunc(
		strings.ToLower(n.Toolsets),
		func(r rune) bool { return r == ',' || unicode.IsSpace(r) },
	)
	return len(names) == 0 || slices.Contains(names, tool.Plugin)
}

// A List is what one kind of caller is shown, in a stable order.
type List struct {
	// Tools leaves out the unlisted ones.
	Tools     []*Tool
	Prompts   []*Tool
	Resources []*Resource
	Routes    []*Route

	catalog *Catalog
	key     listKey
}

type listKey struct {
	viewer    access.Viewer
	narrowing Narrowing
}

// List returns a viewer's list. Asking again usually gives the same pointer.
func (c *Catalog) List(viewer access.Viewer, narrowing Narrowing) *List {
	key := listKey{viewer: viewer, narrowing: narrowing}
	if list, found := c.lists.Get(key); found {
		return list
	}
	list := &List{catalog: c, key: key}
	for name, tool := range c.tools {
		switch {
		case name != tool.Name || !list.holds(tool):
		case tool.Prompt:
			list.Prompts = append(list.Prompts, tool)
		case !tool.Unlisted:
			list.Tools = append(list.Tools, tool)
		}
	}
	list.Resources = slices.DeleteFunc(slices.Clone(c.resources), func(r *Resource) bool { return !list.holds(r.Tool) })
	list.Routes = slices.DeleteFunc(slices.Clone(c.Routes), func(r *Route) bool { return !list.holds(r.Tool) })
	byName := func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(list.Tools, byName)
	slices.SortFunc(list.Prompts, byName)
	slices.SortFunc(list.Resources, func(a, b *Resource) int { return strings.Compare(a.URI, b.URI) })

	// The key is a header's value, so only one of a sensible size is kept.
	if len(narrowing.Toolsets) <= 1024 {
		c.lists.Add(key, list)
	}
	return list
}

func (l *List) holds(tool *Tool) bool {
	return l.key.viewer.Sees(tool.Audience) == nil && l.key.narrowing.Keeps(tool)
}

// Find returns the viewer's tool with a name in either spelling, or nil.
func (l *List) Find(name string) *Tool {
	if tool := l.catalog.tools[name]; tool != nil && l.holds(tool) {
		return tool
	}
	return nil
}

// InputSchema returns a tool's input schema as this viewer must meet it.
func (l *List) InputSchema(tool *Tool) []byte {
	if l.key.viewer.Kind == identity.Agent {
		return tool.agentInput.JSON()
	}
	return tool.Input.JSON()
}
