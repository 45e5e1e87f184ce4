package provider

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/mortise/mortise/core/fault"
)

// issuerListing starts an issuer with one key, of a kind that mockoidc lacks.
func issuerListing(t *testing.T, key crypto.PublicKey) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		issuer := "http://" + r.Host
		var document any = map[string]string{"issuer": issuer, "jwks_uri": issuer + "/keys"}
		if r.URL.Path == "/keys" {
			document = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key}}}
		}
		if err := json.NewEncoder(w).Encode(document); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEllipticCurveKeyVouchesOnlyForItsOwnTokens(t *testing.T) {
	on := func(curve elliptic.Curve) func() (crypto.Signer, error) {
		return func() (crypto.Signer, error) { return ecdsa.GenerateKey(curve, rand.Reader) }
	}
	for method, generate := range map[jwt.SigningMethod]func() (crypto.Signer, error){
		jwt.SigningMethodES256: on(elliptic.P256()),
		jwt.SigningMethodES384: on(elliptic.P384()),
		jwt.SigningMethodES512: on(elliptic.P521()),
		jwt.SigningMethodEdDSA: func() (crypto.Signer, error) {
			_, key, err := ed25519.GenerateKey(rand.Reader)
			return key, err
		},
	} {
		t.Run(method.Alg(), func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			listed, err := generate()
			must(err)
			stranger, err := generate()
			must(err)
			issuer := issuerListing(t, listed.Public())
			r := &rig{t: t}
			r.Provider, err = New(optionsFor(issuer))
			must(err)

			claims := jwt.MapClaims{"iss": issuer, "exp": time.Now().Add(time.Hour).Unix()}
			maps.Copy(claims, access)
			good, err := jwt.NewWithClaims(method, claims).SignedString(listed)
			must(err)
			forged, err := jwt.NewWithClaims(method, claims).SignedString(stranger)
			must(err)
			r.expect(good, "")
			r.expect(forged, fault.Unauthenticated)
		})
	}
}
