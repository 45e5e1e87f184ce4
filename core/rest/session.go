package rest

import (
	"net/http"
	"time"

	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/schema"
)

var signInInput = schema.MustCompile(`{
	"type": "object",
	"properties": {"username": {"type": "string"}, "password": {"type": "string"}},
	"required": ["username", "password"],
	"additionalProperties": false
}`)

type signedIn struct {
	Username  string    `json:"username"`
	ExpiresAt time.Time `json:"expires_at"`
}

// signIn reads only the body, which keeps passwords out of proxies' logs.
func (d *door) signIn(w http.ResponseWriter, r *http.Request) error {
	if err := d.refuseCrossOrigin(r); err != nil {
		return err
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	if err := signInInput.Accept(body); err != nil {
		return err
	}
	username, _ := body["username"].(string)
	password, _ := body["password"].(string)
	session, err := d.pipeline.SignIn(r.Context(), username, password, d.site.ClientIP(r))
	if err != nil {
		return err
	}
	d.site.SetSession(w, session.Secret, session.Expires)
	return d.respond(w, http.StatusOK, signedIn{Username: session.Username, ExpiresAt: session.Expires.UTC()})
}

func (d *door) signOut(w http.ResponseWriter, r *http.Request, caller *identity.Caller) error {
	if err := d.pipeline.SignOut(r.Context(), caller); err != nil {
		return err
	}
	d.site.ClearSession(w)
	return d.respond(w, http.StatusOK, struct{}{})
}
