package oauth

import (
	"net/http"
	"net/url"

	"github.com/mortise/mortise/core/identity"
)

// The grant types.
const (
	grantCode    = "authorization_code"
	grantRefresh = "refresh_token"
)

type tokenResponse struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope"`
}

func (d *door) exchange(r *http.Request) (any, error) {
	form, err := d.readForm(r)
	if err != nil {
		return nil, err
	}
	claim, err := readClaim(form)
	if err != nil {
		return nil, err
	}
	tokens, err := d.pipeline.Exchange(r.Context(), claim)
	return tokenResponse{
		AccessToken:  tokens.Access,
		TokenType:    "Bearer",
		ExpiresIn:    int(tokens.ExpiresIn.Seconds()),
		RefreshToken: tokens.Refresh,
		Scope:        tokens.Scope,
	}, err
}

func readClaim(form url.Values) (identity.Claim, error) {
	claim := identity.Claim{ClientID: form.Get("client_id"), Scope: form.Get("scope")}
	switch form.Get("grant_type") {
	case grantCode:
		claim.Class, claim.Secret = identity.ClassCode, form.Get("code")
		claim.Verifier, claim.RedirectURI = form.Get("code_verifier"), form.Get("redirect_uri")
		return claim, require(form, "client_id", "code", "code_verifier")
	case grantRefresh:
		claim.Class, claim.Secret = identity.ClassRefresh, form.Get("refresh_token")
		return claim, require(form, "client_id", "refresh_token")
	case "":
		return claim, require(form, "grant_type")
	}
	return claim, identity.RefuseOAuth("unsupported_grant_type", "grant_type must be %s or %s", grantCode, grantRefresh)
}

func (d *door) revoke(r *http.Request) (any, error) {
	form, err := d.readForm(r)
	if err != nil {
		return nil, err
	}
	if err := require(form, "token"); err != nil {
		return nil, err
	}
	return struct{}{}, d.pipeline.RevokeToken(r.Context(), form.Get("token"), form.Get("client_id"))
}

// readForm returns the body's parameters. The query's do not count, since an
// address ends up in logs.
func (d *door) readForm(r *http.Request) (url.Values, error) {
	if err := r.ParseForm(); err != nil {
		return nil, identity.RefuseOAuth("invalid_request", "the form is malformed, or over %d KiB", maxBody>>10)
	}
	form := r.PostForm
	if refusal := d.site.CheckOAuthParameters(form); refusal != nil {
		return nil, refusal
	}
	// Some libraries send the id this way even when there is no secret.
	if username, _, sent := r.BasicAuth(); sent && form.Get("client_id") == "" {
		id, _ := url.QueryUnescape(username) // A malformed id is a missing one.
		form.Set("client_id", id)
	}
	return form, nil
}

func require(form url.Values, names ...string) error {
	for _, name := range names {
		if form.Get(name) == "" {
			return identity.RefuseOAuth("invalid_request",
				"%s is required, in a body of type application/x-www-form-urlencoded", name)
		}
	}
	return nil
}
