// Package console serves the pages that people use in a browser. It is a
// client of the pipeline, like the other doors, and decides nothing.
//
// Pages are templ components inside one of the frames of layout.templ, built
// from the parts in components.templ. They need no script, and take all their
// style from assets/console.css. Run make generate after changing a template.
package console

import (
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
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
}

// New returns the console's handler, to be mounted behind site.Guard.
func New(pipeline *call.Pipeline, s *site.Site, log hclog.Logger) http.Handler {
	c := &console{pipeline: pipeline, site: s, log: log}

	router := chi.NewRouter()
	router.Use(restrictBrowser, c.refuseCrossOrigin, c.readForm, middleware.GetHead)
	router.NotFound(c.notFound)

	router.Get(assetsPath+"{name}", c.serveAsset)
	router.Get(signInPath, c.showSignIn)
	router.Post(signInPath, c.signIn)
	router.Post(signOutPath, c.signedIn(c.signOut))
	router.Get(setPasswordPath, c.showSetPassword)
	router.Post(setPasswordPath, c.setPassword)
	router.Get(homePath, c.signedIn(c.showHome))
	return router
}

func (c *console) notFound(w http.ResponseWriter, r *http.Request) {
	c.fail(w, r, fault.New(fault.NotFound, "there is no page at this address"))
}
