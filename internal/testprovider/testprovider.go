// Package testprovider runs mockoidc, an OpenID provider written elsewhere, on
// loopback, and lets a test rotate its key, break it and count its requests.
package testprovider

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

// ClientID names the one client, which is public.
const ClientID = "mortise-console"

// Claims are laid over those that a token would have. A nil value removes one.
type Claims map[string]any

// A Condition is how a provider answers.
type Condition int32

// The conditions.
const (
	Up Condition = iota
	Failing
	Hanging
)

// A Provider lasts as long as its test.
type Provider struct {
	t          testing.TB
	condition  atomic.Int32
	requests   atomic.Int64
	keyFetches atomic.Int64

	// mutex guards mock, which has no lock of its own.
	mutex sync.Mutex
	mock  *mockoidc.MockOIDC
}

// Start starts a provider.
func Start(t testing.TB) *Provider {
	t.Helper()
	mock, err := mockoidc.NewServer(nil)
	if err != nil {
		t.Fatal(err)
	}
	mock.ClientID, mock.CodeChallengeMethodsSupported = ClientID, []string{"S256"}
	p := &Provider{t: t, mock: mock}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = mock.AddMiddleware(p.intercept)
	}
	if err == nil {
		err = mock.Start(listener, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func (p *Provider) intercept(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		switch Condition(p.condition.Load()) {
		case Failing:
			http.Error(w, "out of order", http.StatusBadGateway)
			return
		case Hanging:
			<-r.Context().Done()
			return
		}
		switch r.URL.Path {
		case mockoidc.JWKSEndpoint:
			p.keyFetches.Add(1)
		case mockoidc.TokenEndpoint:
			// mockoidc has no public clients, so the secret is added here.
			if r.FormValue("client_secret") != "" || r.Header.Get("Authorization") != "" {
				p.t.Error("a public client sent a secret")
			}
			r.Form.Set("client_secret", p.mock.ClientSecret)
		}
		p.mutex.Lock()
		defer p.mutex.Unlock()
		next.ServeHTTP(w, r)
	})
}

// Issuer returns the provider's URL.
func (p *Provider) Issuer() string { return p.mock.Issuer() }

// Stop closes the provider's port.
func (p *Provider) Stop() { _ = p.mock.Server.Close() }

// Become changes how the provider answers from now on.
func (p *Provider) Become(c Condition) { p.condition.Store(int32(c)) }

// Requests counts all requests so far.
func (p *Provider) Requests() int { return int(p.requests.Load()) }

// KeyFetches counts the times that the provider has handed out its keys.
func (p *Provider) KeyFetches() int { return int(p.keyFetches.Load()) }

// NewKey returns a key that the provider does not list.
func (p *Provider) NewKey() *mockoidc.Keypair {
	p.t.Helper()
	key, err := mockoidc.RandomKeypair(1024) // Short keys are quick to make.
	if err != nil {
		p.t.Fatal(err)
	}
	return key
}

// Key returns a copy of the key that the provider lists.
func (p *Provider) Key() *mockoidc.Keypair {
	p.t.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if _, err := p.mock.Keypair.KeyID(); err != nil {
		p.t.Fatal(err)
	}
	return new(*p.mock.Keypair)
}

// Rotate withdraws the provider's key, and lists another.
func (p *Provider) Rotate(key *mockoidc.Keypair) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.mock.Keypair = new(*key)
}

// Claims returns the issuer and an expiry in two days, with each of these laid over them.
func (p *Provider) Claims(layers ...Claims) jwt.MapClaims {
	return overlay(jwt.MapClaims{"iss": p.Issuer(), "exp": time.Now().Add(48 * time.Hour).Unix()}, layers...)
}

// Token returns a token with such claims, signed by the listed key.
func (p *Provider) Token(layers ...Claims) string { return p.TokenBy(p.Key(), layers...) }

// TokenBy is Token with any key.
func (p *Provider) TokenBy(key *mockoidc.Keypair, layers ...Claims) string {
	p.t.Helper()
	token, err := key.SignJWT(p.Claims(layers...))
	if err != nil {
		p.t.Fatal(err)
	}
	return token
}

// SignIn follows a URL to the provider's sign-in page as a user, and returns
// where the provider sends the browser next.
func (p *Provider) SignIn(address string, user User) *url.URL {
	p.t.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.mock.QueueUser(user)
	answer := httptest.NewRecorder()
	p.mock.Authorize(answer, httptest.NewRequest(http.MethodGet, address, nil))
	back, err := url.Parse(answer.Header().Get("Location"))
	if err != nil || answer.Code != http.StatusFound {
		p.t.Fatalf("the provider refused %s: %s", address, answer.Body)
	}
	return back
}

// A User has claims in the ID token, and others at the UserInfo endpoint.
type User struct {
	Subject string
	IDToken Claims
	Info    Claims
}

// ID returns the subject.
func (u User) ID() string { return u.Subject }

// Userinfo returns the answer of the UserInfo endpoint.
func (u User) Userinfo([]string) ([]byte, error) {
	return json.Marshal(overlay(jwt.MapClaims{"sub": u.Subject}, u.Info))
}

// Claims returns the ID token's claims.
func (u User) Claims(_ []string, standard *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	var claims jwt.MapClaims
	encoded, err := json.Marshal(standard)
	if err == nil {
		err = json.Unmarshal(encoded, &claims)
	}
	if err != nil {
		return nil, err
	}
	return overlay(claims, u.IDToken), nil
}

func overlay(claims jwt.MapClaims, layers ...Claims) jwt.MapClaims {
	for _, layer := range layers {
		maps.Copy(claims, layer)
	}
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}
