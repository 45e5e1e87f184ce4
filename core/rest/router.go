package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
)

// methodNotAllowed is a code of this door alone, since no call was ever made.
const methodNotAllowed fault.Code = "method_not_allowed"

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// A router serves the routes of one catalog, and never changes.
type router struct {
	catalog *catalog.Catalog
	mux     *chi.Mux
}

// currentRouter follows the catalog. Requests that notice a change together
// each build a router, which costs less than making every request take a lock.
func (d *door) currentRouter() *router {
	current := d.pipeline.Catalog()
	if built := d.router.Load(); built != nil && built.catalog == current {
		return built
	}
	built := d.newRouter(current)
	d.router.Store(built)
	return built
}

// newRouter relies on the catalog, which admits no route that clashes with
// another or with the door's own, and no pattern on which chi panics.
func (d *door) newRouter(from *catalog.Catalog) *router {
	rt := &router{catalog: from, mux: chi.NewRouter()}
	rt.mux.NotFound(d.reporting(notFound))
	rt.mux.MethodNotAllowed(d.reporting(d.wrongMethod(rt)))
	rt.mux.Post("/session", d.reporting(d.signIn))
	rt.mux.Delete("/session", d.authenticated(d.signOut))
	rt.mux.Get("/tools", d.authenticated(d.listTools))
	rt.mux.Post("/tools/{name}", d.authenticated(d.callByName))
	rt.mux.Get("/openapi.json", d.authenticated(d.describe))
	for _, declared := range from.Routes {
		rt.mux.Method(declared.Method, declared.Path, d.authenticated(d.callByRoute(newRoute(declared))))
	}
	return rt
}

// ServeHTTP always routes by the escaped path, so that a variable may hold a
// slash and is unescaped exactly once.
func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routing := chi.NewRouteContext()
	routing.RoutePath = routePath(r)
	if r.Method == http.MethodHead {
		routing.RouteMethod = http.MethodGet
	}
	rt.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chi.RouteCtxKey, routing)))
}

func routePath(r *http.Request) string {
	return "/" + strings.Trim(strings.TrimPrefix(r.URL.EscapedPath(), basePath), "/")
}

func notFound(_ http.ResponseWriter, r *http.Request) error {
	return fault.New(fault.NotFound, "there is no route %.20s %.200s; GET %s/openapi.json lists the routes",
		r.Method, r.URL.EscapedPath(), basePath)
}

func (d *door) wrongMethod(rt *router) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range methods {
			if rt.mux.Match(chi.NewRouteContext(), method, routePath(r)) {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return notFound(w, r)
		}
		allow := strings.Join(allowed, ", ")
		w.Header().Set("Allow", allow)
		failure := fault.New(methodNotAllowed, "%.200s takes %s, not %.20s", r.URL.EscapedPath(), allow, r.Method)
		return d.respond(w, http.StatusMethodNotAllowed, map[string]*fault.Error{"error": failure})
	}
}
