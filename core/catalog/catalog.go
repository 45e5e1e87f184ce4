// Package catalog holds what the enabled plugins declare: tools under both of
// their names, resources, routes, collections and kinds of scope. A manifest is
// checked whole before any of it counts, and a Catalog never changes.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/sdk/wire"
)

var pluginName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,19}$`)

// A Catalog is the declarations of a set of plugins.
type Catalog struct {
	Kinds  access.Kinds
	Routes []*Route

	plugins   map[string]*Plugin
	tools     map[string]*Tool
	resources []*Resource
	webhooks  map[string]*Webhook
	lists     *lru.Cache[listKey, *List]
}

// A Plugin is a manifest that a catalog has accepted.
type Plugin struct {
	*wire.Manifest
	// Own holds the collections that it writes, and Readable also those that
	// the plugins it needs export, by the names that it calls them.
	Own, Readable map[string]*records.Collection
	// Requires names the plugins that it cannot work without.
	Requires []string
	// Opened holds patterns of its closed tools that the operator has opened to everybody.
	Opened []string

	builtin *Builtin
}

// Builtin reports whether these are the core's own tools.
func (p *Plugin) Builtin() bool { return p.builtin != nil }

// A Builtin is a set of the core's own tools.
type Builtin struct {
	Manifest *wire.Manifest
	// Personal names the tools that need a person's own cookie or token.
	Personal []string
}

// New returns a catalog of the core's own tools.
func New(builtins ...*Builtin) (*Catalog, error) {
	c := &Catalog{
		Kinds:    access.BuiltinKinds(),
		plugins:  map[string]*Plugin{},
		tools:    map[string]*Tool{},
		webhooks: map[string]*Webhook{},
	}
	for _, builtin := range builtins {
		var err error
		if c, err = c.with(&Plugin{Manifest: builtin.Manifest, builtin: builtin}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// With returns a catalog that also holds a plugin, or says what is wrong with
// its manifest.
func (c *Catalog) With(manifest *wire.Manifest, opened ...string) (*Catalog, error) {
	return c.with(&Plugin{Manifest: manifest, Opened: opened})
}

func (c *Catalog) with(p *Plugin) (*Catalog, error) {
	if !pluginName.MatchString(p.Name) {
		return nil, fmt.Errorf("its name, %.40q, must be up to 20 of a-z, 0-9 and _, starting with a letter", p.Name)
	}
	if c.plugins[p.Name] != nil {
		return nil, fmt.Errorf("the name %s is taken", p.Name)
	}
	lists, err := lru.New[listKey, *List](256)
	if err != nil {
		return nil, err
	}
	next := &Catalog{
		Kinds:     maps.Clone(c.Kinds),
		Routes:    slices.Clone(c.Routes),
		plugins:   maps.Clone(c.plugins),
		tools:     maps.Clone(c.tools),
		resources: slices.Clone(c.resources),
		webhooks:  maps.Clone(c.webhooks),
		lists:     lists,
	}
	next.plugins[p.Name] = p
	for _, add := range []func(*Plugin) error{
		next.addNeeds, next.addKinds, next.addCollections, next.addTools, next.addResources, next.addRoutes,
	} {
		if err := add(p); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// Plugin returns the plugin with a name, or nil.
func (c *Catalog) Plugin(name string) *Plugin { return c.plugins[name] }

// Tool returns the tool with a name in either spelling, whoever may see it, or nil.
func (c *Catalog) Tool(name string) *Tool { return c.tools[name] }

// Matches reports whether a policy's pattern matches any tool.
func (c *Catalog) Matches(pattern string) bool {
	for _, tool := range c.tools {
		if tool.Audience.Matching([]string{pattern}) != "" {
			return true
		}
	}
	return false
}

// MatchesMutation is Matches for the tools that change something.
func (c *Catalog) MatchesMutation(pattern string) bool {
	for _, tool := range c.tools {
		if tool.Mutates && tool.Audience.Matching([]string{pattern}) != "" {
			return true
		}
	}
	return false
}

// Collections returns every plugin's collections.
func (c *Catalog) Collections() (all []*records.Collection) {
	for _, p := range c.plugins {
		all = slices.AppendSeq(all, maps.Values(p.Own))
	}
	return all
}

// Dependents returns the names of the plugins that require the named one.
func (c *Catalog) Dependents(name string) (names []string) {
	for _, p := range c.plugins {
		if slices.Contains(p.Requires, name) {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

// A missingPluginError says that a plugin needs one that is not in the catalog.
type missingPluginError struct{ name string }

func (e *missingPluginError) Error() string {
	return fmt.Sprintf("it needs the plugin %.40q, which is not enabled", e.name)
}

// LacksDependency reports whether an error from With might go away once other
// plugins have been added.
func LacksDependency(err error) bool {
	_, kind := errors.AsType[*access.MissingKindError](err)
	_, plugin := errors.AsType[*missingPluginError](err)
	return kind || plugin
}

func (c *Catalog) addNeeds(p *Plugin) error {
	p.Own, p.Readable = map[string]*records.Collection{}, map[string]*records.Collection{}
	for _, name := range p.Needs {
		needed := c.plugins[name]
		if needed == nil || needed == p {
			return &missingPluginError{name: name}
		}
		p.Requires = append(p.Requires, name)
		for _, collection := range needed.Own {
			if collection.Exported {
				p.Readable[collection.Table] = collection
			}
		}
	}
	return nil
}

// useKind returns a kind, and notes that the plugin requires whichever declares it.
func (c *Catalog) useKind(p *Plugin, name string) (*access.Kind, error) {
	kind := c.Kinds[name]
	if kind == nil {
		return nil, &access.MissingKindError{Kind: name}
	}
	if !p.Knows(kind) {
		p.Requires = append(p.Requires, kind.Plugin)
	}
	return kind, nil
}

// Knows reports whether the plugin may read scopes of a kind, and their grants.
func (p *Plugin) Knows(kind *access.Kind) bool {
	return kind != nil && (kind.Plugin == "" || kind.Plugin == p.Name || slices.Contains(p.Requires, kind.Plugin))
}

func (c *Catalog) addKinds(p *Plugin) error {
	for _, declared := range p.Kinds {
		if !pluginName.MatchString(declared.Name) {
			return fmt.Errorf("kind %.40q: its name must be up to 20 of a-z, 0-9 and _", declared.Name)
		}
		err := c.Kinds.Add(p.Name, declared)
		for _, parent := range declared.Parents {
			if err == nil {
				_, err = c.useKind(p, parent.Kind)
			}
		}
		if err != nil {
			return fmt.Errorf("kind %s: %w", declared.Name, err)
		}
	}
	return nil
}

func (c *Catalog) addCollections(p *Plugin) error {
	for _, declared := range p.Collections {
		if p.Own[declared.Name] != nil {
			return fmt.Errorf("collection %s is declared twice", declared.Name)
		}
		collection, err := records.Define(p.Name, declared, c.Kinds)
		if err == nil {
			_, err = c.useKind(p, declared.Kind)
		}
		if err != nil {
			return fmt.Errorf("collection %.40s: %w", declared.Name, err)
		}
		p.Own[declared.Name] = collection
		p.Readable[declared.Name], p.Readable[collection.Table] = collection, collection
	}
	for _, declared := range p.Collections {
		for _, field := range declared.Fields {
			if field.RefersTo != "" && p.Readable[field.RefersTo] == nil {
				return fmt.Errorf("collection %s: field %s refers to %.60q, which the plugin cannot read",
					declared.Name, field.Name, field.RefersTo)
			}
		}
	}
	return nil
}
