package site

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

// WriteError answers with {"error":{...}}, and the status and headers that go
// with its code. The text of an error that is not a fault stays on the server.
func (s *Site) WriteError(w http.ResponseWriter, err error) { s.WriteErrorAt(w, "", err) }

// WriteErrorAt is WriteError at one of the MCP paths, whose own metadata a
// challenge then points to.
func (s *Site) WriteErrorAt(w http.ResponseWriter, path string, err error) {
	failure := fault.From(err)

	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	switch {
	case failure.Code == fault.Unauthenticated:
		header.Set("WWW-Authenticate", s.challenge(path, identity.AllScopes...))
	case failure.MissingScope != "":
		header.Set("WWW-Authenticate", s.challenge(path, failure.MissingScope)+`, error="insufficient_scope"`)
	case failure.RetryAfterSeconds > 0:
		header.Set("Retry-After", strconv.Itoa(failure.RetryAfterSeconds))
	}
	w.WriteHeader(failure.Code.Status())

	body := struct {
		Error *fault.Error `json:"error"`
	}{Error: failure}
	// A message may quote broken input, and a failed write has nobody to tell.
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true))
}
