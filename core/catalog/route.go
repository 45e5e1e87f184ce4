package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mortise/mortise/sdk/wire"
)

// A Route is a tool under /api/v1.
type Route struct {
	Method string
	Path   string
	Tool   *Tool
	Status int
	// BodyArgument gathers the members of the body that are not arguments.
	BodyArgument string
}

// A Resource is a query's result under a URI or a URI template.
type Resource struct {
	URI         string
	Name        string
	Description string
	// MIMEType is set if the resource holds the result's content, not its JSON.
	MIMEType string
	Tool     *Tool
}

var (
	variable    = regexp.MustCompile(`\{([A-Za-z0-9_]+)\}`)
	routePath   = regexp.MustCompile(`^/[a-z0-9][a-z0-9_.-]*(/([a-z0-9][a-z0-9_.-]*|\{[A-Za-z0-9_]+\}))*$`)
	resourceURI = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://[A-Za-z0-9_.-]+(/([A-Za-z0-9_.-]+|\{[A-Za-z0-9_]+\}))*$`)

	changingMethods = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	// doorRoots are the first segments that the REST door serves by itself.
	doorRoots = []string{"tools", "session", "auth", "openapi.json"}
)

// shape is what two paths have in common if they match the same requests.
func shape(path string) string { return variable.ReplaceAllString(path, "{}") }

func root(path string) string { return strings.Split(path, "/")[1] }

// target returns the plugin's tool behind a path, whose variables it must take.
func (c *Catalog) target(p *Plugin, name, path string) (*Tool, error) {
	tool := c.tools[name]
	if tool == nil || tool.Plugin != p.Name {
		return nil, fmt.Errorf("the plugin has no tool %.80q", name)
	}
	for _, match := range variable.FindAllStringSubmatch(path, -1) {
		if !tool.Input.Has(match[1]) || strings.Count(path, match[0]) > 1 {
			return nil, fmt.Errorf("%s must be an argument of %s, and appear once", match[0], tool.Name)
		}
	}
	return tool, nil
}

func (c *Catalog) addRoutes(p *Plugin) error {
	for _, declared := range p.Routes {
		add := c.addRoute
		if declared.Webhook {
			add = c.addWebhook
		}
		if err := add(p, declared); err != nil {
			return fmt.Errorf("route %.10s %.100s: %w", declared.Method, declared.Path, err)
		}
	}
	return nil
}

func (c *Catalog) addRoute(p *Plugin, declared *wire.Route) error {
	route, err := c.defineRoute(p, declared)
	if err == nil {
		c.Routes = append(c.Routes, route)
	}
	return err
}

func (c *Catalog) defineRoute(p *Plugin, declared *wire.Route) (*Route, error) {
	tool, err := c.target(p, declared.Tool, declared.Path)
	if err != nil {
		return nil, err
	}
	route := &Route{
		Method:       declared.Method,
		Path:         declared.Path,
		Tool:         tool,
		Status:       cmp.Or(int(declared.Status), http.StatusOK),
		BodyArgument: declared.BodyArgument,
	}
	switch {
	case !routePath.MatchString(route.Path) || slices.Contains(doorRoots, root(route.Path)):
		return nil, errors.New("its path must be like /notes/{id}, and not one of the core's")
	case !slices.Contains(changingMethods, route.Method) && (route.Method != http.MethodGet || tool.Mutates):
		return nil, errors.New("its method must be POST, PUT, PATCH, DELETE or, for a query, GET")
	case route.Status < http.StatusOK || route.Status > http.StatusAccepted:
		return nil, errors.New("its status must be 200, 201 or 202")
	case route.BodyArgument != "" && !tool.Input.Has(route.BodyArgument):
		return nil, fmt.Errorf("%s has no argument %.40q", tool.Name, route.BodyArgument)
	}
	for _, other := range c.Routes {
		same := other.Method == route.Method && shape(other.Path) == shape(route.Path)
		// A fixed segment beats a variable, so a plugin under one of the core's
		// roots could take requests that carry passwords.
		trespass := p.builtin == nil && c.plugins[other.Tool.Plugin].builtin != nil &&
			root(other.Path) == root(route.Path)
		if same || trespass {
			return nil, fmt.Errorf("it clashes with %s %s of %s", other.Method, other.Path, other.Tool.Name)
		}
	}
	return route, nil
}

func (c *Catalog) addResources(p *Plugin) error {
	for _, declared := range p.Resources {
		tool, err := c.target(p, declared.Tool, declared.Uri)
		switch {
		case err != nil:
		case tool.Mutates:
			err = errors.New("its tool must be a query")
		case !resourceURI.MatchString(declared.Uri):
			err = errors.New("its URI must be like mortise://notes/{id}")
		case slices.ContainsFunc(c.resources, func(r *Resource) bool { return shape(r.URI) == shape(declared.Uri) }):
			err = errors.New("that URI is taken")
		case declared.MimeType != "" && !tool.Content:
			err = errors.New("with a MIME type of its own, its tool's result must have content")
		case declared.MimeType != "":
			err = wire.CheckMIMEType(declared.MimeType)
		}
		if err != nil {
			return fmt.Errorf("resource %.100s: %w", declared.Uri, err)
		}
		c.resources = append(c.resources, &Resource{
			URI:         declared.Uri,
			Name:        cmp.Or(declared.Name, tool.Portable),
			Description: declared.Description,
			MIMEType:    declared.MimeType,
			Tool:        tool,
		})
	}
	return nil
}
