package oauth

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/identity"
)

// A registration is the answer of RFC 7591. It says what the client got, which
// is the same for all, whatever secret or grant type it asked for.
type registration struct {
	ClientID      string   `json:"client_id"`
	IssuedAt      int64    `json:"client_id_issued_at"`
	Name          string   `json:"client_name"`
	RedirectURIs  []string `json:"redirect_uris"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

func (d *door) register(r *http.Request) (any, error) {
	var asked struct {
		Name         string   `json:"client_name"`
		RedirectURIs []string `json:"redirect_uris"`
	}
	if err := json.UnmarshalRead(r.Body, &asked); err != nil {
		return nil, identity.RefuseOAuth("invalid_client_metadata", "the body must be a JSON object of at most "+
			"%d KiB, with client_name as text and redirect_uris as a list of texts", maxBody>>10)
	}
	client, err := d.pipeline.RegisterClient(r.Context(), asked.Name, asked.RedirectURIs, d.site.ClientIP(r))
	if err != nil {
		return nil, err
	}
	return registration{
		ClientID:      client.ID,
		IssuedAt:      time.UnixMicro(client.CreatedAt).Unix(),
		Name:          client.Name,
		RedirectURIs:  strings.Fields(client.RedirectURIs),
		AuthMethod:    noAuthentication,
		GrantTypes:    grantTypes,
		ResponseTypes: responseTypes,
	}, nil
}
