package provider

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A publication is what the provider said of itself at one time. It never changes.
type publication struct {
	endpoints *oidc.Provider
	scopes    []string
	keys      []signingKey
	fetched   time.Time
}

// A signingKey is known by its thumbprint, since a provider may reuse an id.
type signingKey struct {
	jose.JSONWebKey
	thumbprint string
}

func (pub *publication) lists(thumbprint string) bool {
	return slices.ContainsFunc(pub.keys, func(key signingKey) bool { return key.thumbprint == thumbprint })
}

// download asks the provider for its discovery document and its keys.
func (p *Provider) download(ctx context.Context) (*publication, error) {
	endpoints, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.options.Issuer)
	if err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	var document struct {
		KeysURL string   `json:"jwks_uri"`
		Scopes  []string `json:"scopes_supported"`
	}
	if err := endpoints.Claims(&document); err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	keys, err := p.downloadKeys(ctx, document.KeysURL)
	if err != nil {
		return nil, fmt.Errorf("keys: %w", err)
	}
	return &publication{endpoints: endpoints, scopes: document.Scopes, keys: keys, fetched: p.now()}, nil
}

// downloadKeys stands in for go-oidc's own key set, which asks the provider
// again for every unknown key id and never notices that a key was withdrawn.
func (p *Provider) downloadKeys(ctx context.Context, address string) ([]signingKey, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address, response.Status)
	}

	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.UnmarshalRead(response.Body, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, errors.New("the answer is not a key set")
	}
	return signingKeys(set.Keys), nil
}

// signingKeys passes over keys of other uses and of unknown kinds, so that one
// of those does not spoil the set.
func signingKeys(listed []jsontext.Value) (keys []signingKey) {
	for _, raw := range listed {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) != nil || !key.IsPublic() || key.Use != "" && key.Use != "sig" {
			continue
		}
		if thumbprint, err := key.Thumbprint(crypto.SHA256); err == nil {
			keys = append(keys, signingKey{JSONWebKey: key, thumbprint: string(thumbprint)})
		}
	}
	return keys
}

// offersSignIn reports whether a browser can safely be sent to the provider.
func (pub *publication) offersSignIn() bool {
	address, err := url.Parse(pub.endpoints.Endpoint().AuthURL)
	return err == nil && private(address)
}
