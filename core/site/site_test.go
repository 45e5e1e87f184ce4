package site_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/site"
)

const (
	loopback = "127.0.0.1:8080"
	proxied  = "https://example.com/agents"
)

func address(listen string) net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(listen))
}

func newSite(t *testing.T, publicURL, listen string, trusted ...netip.Prefix) *site.Site {
	t.Helper()
	s, err := site.New(publicURL, address(listen), trusted)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// guarded passes a request through the guard to a handler that echoes its URI.
func guarded(s *site.Site, host, target string, header http.Header) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, target, nil)
	r.Host = host
	r.Header = header
	w := httptest.NewRecorder()
	s.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", r.URL.RequestURI())
	})).ServeHTTP(w, r)
	return w
}

func TestLinksAreSpelledOneWay(t *testing.T) {
	for _, row := range []struct{ public, listen, want string }{
		{"", loopback, "http://127.0.0.1:8080/mcp"},
		{"", "[::1]:80", "http://[::1]/mcp"},
		{"HTTPS://Example.com:443/Agents/", "0.0.0.0:8080", "https://example.com/Agents/mcp"},
		{"http://example.com:8443/", loopback, "http://example.com:8443/mcp"},
	} {
		if got := newSite(t, row.public, row.listen).URL("/mcp"); got != row.want {
			t.Errorf("%q on %s links to %s, want %s", row.public, row.listen, got, row.want)
		}
	}
}

func TestBadPublicURLNamesTheSettingAndTheCause(t *testing.T) {
	for public, cause := range map[string]string{
		"":                            "not a loopback address",
		"example.com":                 "http or https",
		"ftp://example.com":           "http or https",
		"https://":                    "http or https",
		"https://me:pw@example.com":   "user name",
		"https://example.com/?a=b":    "query",
		"https://example.com:70000":   "70000",
		"https://example.com/a/../b":  "/a/../b",
		"https://example.com//a":      "//a",
		"https://example.com/a;b":     "/a;b",
		"https://example.com/api/mcp": "adds itself",
	} {
		_, err := site.New(public, address("0.0.0.0:8080"), nil)
		if err == nil || !strings.Contains(err.Error(), cause) ||
			!strings.Contains(err.Error(), "MORTISE_PUBLIC_URL") {
			t.Errorf("%q: got %v, want the setting and %q", public, err, cause)
		}
	}
}

func TestGuardAdmitsOnlyTheSitesHostsAndOrigins(t *testing.T) {
	for _, row := range []struct {
		public, listen, host, origin string
		admitted                     bool
	}{
		{"", loopback, "127.0.0.1:8080", "", true},
		{"", loopback, "LocalHost:8080", "http://[::1]:8080", true},
		{"", loopback, "[::1]:8080", "HTTP://LOCALHOST:8080", true},
		{"", "127.0.0.1:80", "localhost", "http://localhost", true},
		{"", loopback, "localhost:9090", "", false},
		{"", loopback, "other.example:8080", "", false},
		{"", loopback, "", "", false},
		{"", loopback, "localhost:8080", "http://localhost:3000", false},
		{"", loopback, "localhost:8080", "https://localhost:8080", false},
		{"", loopback, "localhost:8080", "null", false},
		{proxied, loopback, "example.com", "https://example.com", true},
		{proxied, loopback, "EXAMPLE.com:443", "https://Example.com:443", true},
		{proxied, loopback, "127.0.0.1:8080", "", true},
		{proxied, "[::]:8080", "localhost:8080", "https://example.com", true},
		{proxied, "192.0.2.7:8080", "192.0.2.7:8080", "", true},
		{proxied, "192.0.2.7:8080", "localhost:8080", "", false},
		{proxied, loopback, "example.com:8080", "", false},
		{proxied, loopback, "example.com", "http://example.com", false},
		{proxied, loopback, "example.com", "https://example.com.other.example", false},
		{proxied, loopback, "example.com", "http://localhost:8080", false},
	} {
		s := newSite(t, row.public, row.listen)
		w := guarded(s, row.host, "/mcp", http.Header{"Origin": {row.origin}})
		refused := w.Code == http.StatusForbidden &&
			strings.Contains(w.Body.String(), "MORTISE_PUBLIC_URL")
		if reached := w.Header().Get("Seen") != ""; reached != row.admitted || refused == reached {
			t.Errorf("%+v: got %d %s", row, w.Code, w.Body)
		}
	}
}

func TestOwnFormPassesWithAHiddenOrigin(t *testing.T) {
	s := newSite(t, "", loopback)
	for from, want := range map[string]int{"same-origin": 200, "same-site": 403, "cross-site": 403} {
		header := http.Header{"Origin": {"null"}, "Sec-Fetch-Site": {from}}
		if got := guarded(s, loopback, "/set-password", header).Code; got != want {
			t.Errorf("%s: got %d, want %d", from, got, want)
		}
	}
}

func TestProbesPassUnderAnyHost(t *testing.T) {
	s := newSite(t, proxied, loopback)
	for _, path := range []string{"/healthz", "/readyz", "/agents/readyz"} {
		if w := guarded(s, "pod.example", path, nil); w.Code != http.StatusOK {
			t.Errorf("%s: got %d", path, w.Code)
		}
	}
}

func TestPrefixIsStrippedIfPresent(t *testing.T) {
	s := newSite(t, proxied, loopback)
	for target, want := range map[string]string{
		"/agents/mcp":           "/mcp",
		"/mcp":                  "/mcp",
		"/agents":               "/",
		"/agents/?a=b":          "/?a=b",
		"/agentsmith":           "/agentsmith",
		"/agents/api/v1/agents": "/api/v1/agents",
		"/agents/a%2Fb":         "/a%2Fb",
	} {
		if got := guarded(s, "example.com", target, nil).Header().Get("Seen"); got != want {
			t.Errorf("%s arrives as %q, want %s", target, got, want)
		}
	}
}

func TestForwardedAddressIsBelievedOnlyFromTrustedProxies(t *testing.T) {
	s := newSite(t, "", loopback, netip.MustParsePrefix("10.0.0.0/8"))
	for _, row := range []struct {
		peer      string
		forwarded []string
		want      string
	}{
		{"192.0.2.1:5", []string{"192.0.2.9"}, "192.0.2.1"},
		{"10.0.0.1:5", nil, "10.0.0.1"},
		{"10.0.0.1:5", []string{"192.0.2.9, 192.0.2.2, 10.0.0.2"}, "192.0.2.2"},
		{"10.0.0.1:5", []string{"192.0.2.9", "192.0.2.2:77"}, "192.0.2.2"},
		{"[::ffff:10.0.0.1]:5", []string{"2001:db8::1"}, "2001:db8::1"},
		{"10.0.0.1:5", []string{"192.0.2.9, unknown"}, "10.0.0.1"},
	} {
		r := &http.Request{RemoteAddr: row.peer, Header: http.Header{"X-Forwarded-For": row.forwarded}}
		if got := s.ClientIP(r).String(); got != row.want {
			t.Errorf("%+v: got %s", row, got)
		}
	}
}

func TestSessionCookieStaysWithinTheSite(t *testing.T) {
	s := newSite(t, proxied, loopback)
	w := httptest.NewRecorder()
	s.SetSession(w, "secret", time.Now().Add(time.Hour))
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil || cookie.Path != "/agents" || !cookie.Secure || !cookie.HttpOnly {
		t.Fatalf("got %v, %v", cookie, err)
	}

	r := &http.Request{Header: http.Header{"Authorization": {"bearer  token"}}}
	r.AddCookie(cookie)
	want := identity.Presented{Door: identity.DoorREST, Token: "token", Cookie: "secret"}
	if got := s.Present(r, identity.DoorREST); !reflect.DeepEqual(got, want) {
		t.Errorf("presented %+v, want %+v", got, want)
	}

	w = httptest.NewRecorder()
	s.ClearSession(w)
	cleared, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil || cleared.Path != cookie.Path || cleared.Expires.Unix() != 0 {
		t.Errorf("got %v, %v", cleared, err)
	}
}

func TestBodyStopsAtTheLimit(t *testing.T) {
	const limit = 8 << 20
	for _, declared := range []bool{true, false} {
		for size, fits := range map[int]bool{0: true, limit: true, limit + 1: false} {
			var sent io.Reader = strings.NewReader(strings.Repeat("x", size))
			if !declared {
				sent = io.MultiReader(sent)
			}
			r := httptest.NewRequest(http.MethodPost, "/", sent)
			body, err := site.ReadBody(httptest.NewRecorder(), r)
			if fits && (err != nil || len(body) != size) || !fits && !fault.Is(err, fault.TooLarge) {
				t.Errorf("%d bytes, declared %v: read %d, %v", size, declared, len(body), err)
			}
		}
	}
}

func TestErrorCarriesItsStatusAndHeader(t *testing.T) {
	challenge := `Bearer realm="mortise", resource_metadata="` +
		newSite(t, "", loopback).URL("/.well-known/oauth-protected-resource") + `", `
	for _, row := range []struct {
		err                 error
		status              int
		header, value, body string
	}{
		{
			err:    fault.New(fault.Unauthenticated, "who?"),
			status: 401, header: "WWW-Authenticate", value: challenge + `scope="mortise:mcp repo:read repo:write"`,
			body: `{"error":{"code":"unauthenticated","message":"who?"}}`,
		},
		{
			err:    &fault.Error{Code: fault.Forbidden, Message: "no", MissingScope: "repo:write"},
			status: 403, header: "WWW-Authenticate",
			value: challenge + `scope="repo:write", error="insufficient_scope"`,
			body:  `{"error":{"code":"forbidden","message":"no"}}`,
		},
		{
			err:    fault.Wait(1500*time.Millisecond, "busy"),
			status: 429, header: "Retry-After", value: "2",
			body: `{"error":{"code":"rate_limited","message":"busy; try again in 2 s",` +
				`"retry_after_seconds":2}}`,
		},
		{
			err:    errors.New("password=hunter2"),
			status: 500, header: "Content-Type", value: "application/json",
			body: `{"error":{"code":"internal",` +
				`"message":"the server failed to handle this; its log has the cause"}}`,
		},
	} {
		w := httptest.NewRecorder()
		newSite(t, "", loopback).WriteError(w, row.err)
		if w.Code != row.status || w.Header().Get(row.header) != row.value || w.Body.String() != row.body {
			t.Errorf("%v: got %d %v %s", row.err, w.Code, w.Header(), w.Body)
		}
	}
}
