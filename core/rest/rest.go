// Package rest is the door at /api/v1 and /hooks. It turns a request's path,
// query, headers and body into one tool's arguments and hands them to the
// pipeline, which decides everything else. No answer is cached, and each is
// JSON, apart from a webhook's "ok".
package rest

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/site"
)

const basePath = "/api/v1"

type door struct {
	pipeline    *call.Pipeline
	site        *site.Site
	version     string
	log         hclog.Logger
	crossOrigin http.CrossOriginProtection
	router      atomic.Pointer[router]
}

// New returns the handler of everything below /api/v1. It expects requests
// that have passed the site's guard, with their whole paths.
func New(p *call.Pipeline, s *site.Site, version string, log hclog.Logger) http.Handler {
	return &door{pipeline: p, site: s, version: version, log: log}
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.currentRouter().ServeHTTP(w, r)
}

// A handler either answers or returns the error to answer with.
type handler func(http.ResponseWriter, *http.Request) error

// A callerHandler is a handler that needs to know who is calling.
type callerHandler func(http.ResponseWriter, *http.Request, *identity.Caller) error

func (d *door) reporting(next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := next(w, r); err != nil {
			d.site.WriteError(w, err)
		}
	}
}

// authenticated runs before any body is read, so a stranger costs no memory.
func (d *door) authenticated(next callerHandler) http.HandlerFunc {
	return d.reporting(func(w http.ResponseWriter, r *http.Request) error {
		presented := d.site.Present(r, identity.DoorREST)
		if presented.Cookie != "" {
			if err := d.refuseCrossOrigin(r); err != nil {
				return err
			}
		}
		caller, err := d.pipeline.Authenticate(r.Context(), presented)
		if err != nil {
			return err
		}
		return next(w, r, caller)
	})
}

// refuseCrossOrigin keeps another site's page from using or setting the cookie.
func (d *door) refuseCrossOrigin(r *http.Request) error {
	if err := d.crossOrigin.Check(r); err != nil {
		return fault.New(fault.Forbidden, "this request was sent by a page of another site, so nothing was done")
	}
	return nil
}

func (d *door) respond(w http.ResponseWriter, status int, answer any) error {
	body, err := json.Marshal(answer, json.Deterministic(true))
	if err != nil {
		d.log.Error("cannot encode an answer", "error", err)
		return err
	}
	write(w, status, body)
	return nil
}

func write(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// A failed write means that the caller has gone.
	_, _ = w.Write(body)
}
