// Package oauth is the door through which an OAuth client finds the server,
// registers, gets tokens and gives them up. It translates and decides nothing.
// The step that needs a person, consent, is a page of the console.
//
// Every client is public, and nothing here reads a cookie, so a page of any
// origin may call these endpoints.
package oauth

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/site"
)

const maxBody = 64 << 10

type door struct {
	pipeline *call.Pipeline
	site     *site.Site
}

// An answerer returns what to send as JSON.
type answerer func(*http.Request) (any, error)

// Mount adds the door's endpoints to a mux that is behind site.Guard. Unless it
// is empty, outsideIssuer is another provider whose tokens work at MCP.
func Mount(mux *http.ServeMux, pipeline *call.Pipeline, s *site.Site, outsideIssuer string) {
	d := &door{pipeline: pipeline, site: s}
	for pattern, document := range metadata(s, outsideIssuer) {
		mux.Handle(pattern, endpoint(http.MethodGet, http.StatusOK, func(*http.Request) (any, error) {
			return document, nil
		}))
	}
	mux.Handle(site.RegisterPath, endpoint(http.MethodPost, http.StatusCreated, d.register))
	mux.Handle(site.TokenPath, endpoint(http.MethodPost, http.StatusOK, d.exchange))
	mux.Handle(site.RevokePath, endpoint(http.MethodPost, http.StatusOK, d.revoke))
}

func endpoint(method string, success int, answer answerer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Access-Control-Expose-Headers", "Retry-After")
		switch r.Method {
		case method:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			body, err := answer(r)
			if err != nil {
				writeError(w, err)
				return
			}
			writeJSON(w, success, body)
		case http.MethodOptions:
			header.Set("Access-Control-Allow-Methods", method)
			// The wildcard does not cover Authorization.
			header.Set("Access-Control-Allow-Headers", "Authorization, *")
			header.Set("Access-Control-Max-Age", "7200")
			w.WriteHeader(http.StatusNoContent)
		default:
			header.Set("Allow", method+", "+http.MethodOptions)
			writeJSON(w, http.StatusMethodNotAllowed, failure{Code: "invalid_request", Description: "use " + method})
		}
	}
}

type failure struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func writeError(w http.ResponseWriter, err error) {
	refusal, refused := errors.AsType[*identity.OAuthError](err)
	if !refused {
		refusal = &identity.OAuthError{Code: "temporarily_unavailable", Fault: fault.From(err)}
	}
	if refusal.Fault.Code == fault.Internal {
		refusal.Code = "server_error"
	}
	if wait := refusal.Fault.RetryAfterSeconds; wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(wait))
	}
	writeJSON(w, refusal.Fault.Code.Status(), failure{Code: refusal.Code, Description: refusal.Description()})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // A failed write has nobody to tell.
}
