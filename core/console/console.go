// Package console serves the pages that people use in a browser. It is a
// client of the pipeline, like the other doors, and decides nothing.
//
// A page (page.go) reads through queries and exists for whoever has its tool.
// Its forms are actions (action.go), each of which calls one mutation. Both are
// drawn by templ components, inside a frame of layout.templ, and work without
// script. Run make generate after changing a template.
package console

import (
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/site"
)

const (
	homePath        = "/"
	signInPath      = "/sign-in"
	signOutPath     = "/sign-out"
	setPasswordPath = "/set-password"
)

type console struct {
	pipeline *call.Pipeline
	site     *site.Site
	log      hclog.Logger
	// pages are in the order of the menu.
	pages []page
}

// New returns the console's handler, to be mounted behind site.Guard.
func New(pipeline *call.Pipeline, s *site.Site, log hclog.Logger) http.Handler {
	c := &console{pipeline: pipeline, site: s, log: log}
	c.pages = slices.Concat(
		inboxPages(),
		approvalPages(),
		homePages(),
		toolPages(),
		channelPages(),
		publishingPages(),
		agentPages(),
		runPages(),
		targetPages(),
		deliveryPages(),
		userPages(),
		pluginPages(),
		auditPages(),
		settingsPages(),
	)

	router := chi.NewRouter()
	router.Use(restrictBrowser, c.refuseCrossOrigin, c.readForm, middleware.GetHead)
	router.NotFound(c.notFound)

	router.Get(assetsPath+"{name}", c.serveAsset)
	router.Get(signInPath, c.showSignIn)
	router.Post(signInPath, c.signIn)
	router.Post(signOutPath, c.signedIn(c.signOut))
	router.Get(setPasswordPath, c.showSetPassword)
	router.Post(setPasswordPath, c.setPassword)
	router.Get(site.AuthorizePath, c.signedIn(c.serveConsent))
	router.Post(site.AuthorizePath, c.signedIn(c.serveConsent))
	for _, p := range c.pages {
		router.Get(p.path, c.serve(p))
		router.Post(p.path, c.serve(p))
	}
	return router
}

func (c *console) notFound(w http.ResponseWriter, r *http.Request) {
	c.fail(w, r, errNoPage)
}
