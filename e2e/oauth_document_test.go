package e2e

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// clientDocuments holds, by path, the members that follow a document's client_id.
var clientDocuments = map[string]string{
	"/claude-code": `"client_name":"Claude Code","token_endpoint_auth_method":"none",
		"redirect_uris":["http://localhost/callback","http://127.0.0.1/callback"]`,
	"/chatgpt": `"client_name":"ChatGPT","token_endpoint_auth_method":"private_key_jwt",
		"token_endpoint_auth_methods_supported":["none","private_key_jwt"],
		"redirect_uris":["https://chatgpt.com/connector_platform_oauth_redirect"]`,
	"/plain":  `"redirect_uris":["` + oauthCallback + `"]`,
	"/secret": `"token_endpoint_auth_method":"client_secret_post","redirect_uris":["` + oauthCallback + `"]`,
	"/script": `"redirect_uris":["javascript:alert(1)"]`,
	"/broken": `nonsense`,
	"/huge":   `"client_name":"` + strings.Repeat("a", outbound.MaxBytes) + `"`,
}

// A documentWorld is a server inside the test's process, since only there can
// its network be replaced. Every connection that it opens leads to ServeHTTP.
type documentWorld struct {
	t       *testing.T
	url     string
	browser *http.Client
	dials   atomic.Int64
}

func (*documentWorld) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := "https://" + r.Host + r.RequestURI
	w.Header().Set("Cache-Control", r.URL.Query().Get("cache"))
	switch members, found := clientDocuments[r.URL.Path]; {
	case found:
		fmt.Fprintf(w, `{"client_id":%q,%s}`, id, members)
	case r.URL.Path == "/moved":
		http.Redirect(w, r, "/plain", http.StatusFound)
	default:
		fmt.Fprintf(w, `{"client_id":"https://example.com/plain",%s}`, clientDocuments["/plain"])
	}
}

func (w *documentWorld) network() outbound.Client {
	host := httptest.NewTLSServer(w)
	w.t.Cleanup(host.Close)
	roots := x509.NewCertPool()
	roots.AddCert(host.Certificate())
	return outbound.Client{
		Roots: roots,
		Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
			if name == "example.com" {
				return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			w.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", host.Listener.Addr().String())
		},
	}
}

func inDocumentWorld(t *testing.T, test func(*testing.T, *documentWorld)) {
	t.Parallel()
	testdb.EachKind(t, func(t *testing.T, kind testdb.Kind) {
		t.Parallel()
		w := &documentWorld{t: t}
		server, err := core.Start(t.Context(), core.Config{
			Listen:      "127.0.0.1:0",
			DataDir:     filepath.Join(t.TempDir(), "data"),
			DatabaseURL: kind.Create(t),
			Outbound:    w.network(),
			Log:         hclog.NewNullLogger(),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer server.Shutdown(t.Context()) //nolint:errcheck // Stopping has tests of its own.

		jar, _ := cookiejar.New(nil)
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		w.url, w.browser = server.URL(), &http.Client{Jar: jar, CheckRedirect: stay}
		w.send("/set-password", url.Values{
			"token":        {parseLink(t, server.PasswordLink()).Query().Get("token")},
			"password":     {testbed.Password},
			"confirmation": {testbed.Password},
		})
		test(t, w)
	})
}

// send posts a form or, without one, gets a page.
func (w *documentWorld) send(path string, form url.Values) (body, location string) {
	w.t.Helper()
	do := w.browser.Get
	if form != nil {
		do = func(address string) (*http.Response, error) { return w.browser.PostForm(address, form) }
	}
	response, err := do(w.url + path)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return string(content), response.Header.Get("Location")
}

func describedApp(id, redirect string) *oauthApp {
	return &oauthApp{id: id, redirect: redirect, verifier: strings.Repeat("v", 43)}
}

func TestClientsSignInByTheirMetadataDocuments(t *testing.T) {
	inDocumentWorld(t, func(t *testing.T, w *documentWorld) {
		for shown, app := range map[string]*oauthApp{
			"on your device": describedApp("https://example.com/claude-code", "http://localhost:50123/callback"),
			"Claude Code":    describedApp("https://example.com/claude-code", "http://127.0.0.1:50124/callback"),
			"ChatGPT": describedApp("https://example.com/chatgpt",
				"https://chatgpt.com/connector_platform_oauth_redirect"),
		} {
			page, _ := w.send(app.authorizePath(), nil)
			requireMentions(t, page, shown, "<strong>example.com</strong>")
			proof := oauthProof.FindStringSubmatch(page)
			if proof == nil {
				t.Fatalf("want the consent page, got %s", page)
			}
			_, location := w.send(app.authorizePath(), url.Values{"proof": {proof[1]}, "decision": {"approve"}})
			tokens, _ := w.send("/oauth/token", url.Values{
				"grant_type":    {"authorization_code"},
				"client_id":     {app.id},
				"code":          {parseLink(t, location).Query().Get("code")},
				"code_verifier": {app.verifier},
			})
			refreshed, _ := w.send("/oauth/token", url.Values{
				"grant_type":    {"refresh_token"},
				"client_id":     {app.id},
				"refresh_token": {gjson.Get(tokens, "refresh_token").String()},
			})
			requireMentions(t, refreshed, `"access_token":"mto_`)
		}

		for cache, want := range map[string]int64{"": 1, "max-age=60": 1, "max-age=0": 2, "no-store": 2} {
			app, before := describedApp("https://example.com/plain?cache="+cache, oauthCallback), w.dials.Load()
			w.send(app.authorizePath(), nil)
			w.send(app.authorizePath(), nil)
			if got := w.dials.Load() - before; got != want {
				t.Errorf("with Cache-Control %q two pages took %d fetches, want %d", cache, got, want)
			}
		}
	})
}

func TestUnfitMetadataDocumentsAreRefused(t *testing.T) {
	inDocumentWorld(t, func(t *testing.T, w *documentWorld) {
		refuse := func(reasons map[string]string, dialsEach int64) {
			for id, reason := range reasons {
				before := w.dials.Load()
				page, location := w.send(describedApp(id, oauthCallback).authorizePath(), nil)
				if dials := w.dials.Load() - before; !strings.Contains(page, reason) || location != "" ||
					dials != dialsEach {
					t.Errorf("%s: want %q after %d connections; got %d, and %s", id, reason, dialsEach, dials, page)
				}
			}
		}
		refuse(map[string]string{
			"http://example.com/plain":         "HTTPS",
			"https://inside.example/plain":     "not public",
			"https://127.0.0.1/plain":          "not public",
			"https://me@example.com/plain":     "username",
			"https://%D0%B5xample.com/plain":   "plain URL",
			"https://example.com/":             "with a path",
			"https://example.com/plain#part":   "fragment",
			"https://example.com/any/../plain": "dot segment",
		}, 0)
		refuse(map[string]string{
			"https://example.com/moved":    "status 302",
			"https://example.com/huge":     "larger than",
			"https://example.com/broken":   "not a JSON object",
			"https://example.com/impostor": "not its own URL",
			"https://example.com/secret":   "token_endpoint_auth_method",
			"https://example.com/script":   "redirect URI",
			"https://example.com/chatgpt":  "not one that it has registered",
		}, 1)

		w.browser.Jar = nil
		before := w.dials.Load()
		w.send(describedApp("https://example.com/plain", oauthCallback).authorizePath(), nil)
		if w.dials.Load() != before {
			t.Error("somebody who has not signed in made the server fetch a document")
		}
	})
}
