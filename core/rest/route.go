package rest

import (
	"net/http"
	"regexp"

	"github.com/mortise/mortise/core/catalog"
)

var variable = regexp.MustCompile(`\{([^}]+)\}`)

// A route is a way to call one tool.
type route struct {
	*catalog.Route
	// variables are the arguments in the path, in order.
	variables []string
}

func newRoute(declared *catalog.Route) *route {
	rt := &route{Route: declared}
	for _, match := range variable.FindAllStringSubmatch(rt.Path, -1) {
		rt.variables = append(rt.variables, match[1])
	}
	return rt
}

// routeByName returns the route that every tool has without declaring it.
func routeByName(tool *catalog.Tool) *route {
	return &route{Route: &catalog.Route{
		Method: http.MethodPost,
		Path:   "/tools/" + tool.Name,
		Tool:   tool,
		Status: http.StatusOK,
	}}
}

// outline is the same for paths that differ only in their variables' names.
func (rt *route) outline() string { return variable.ReplaceAllString(rt.Path, "{}") }
