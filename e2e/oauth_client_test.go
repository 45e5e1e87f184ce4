package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/internal/testbed"
)

// oauthCallback is never visited: these tests only read redirects.
const oauthCallback = "https://app.example/callback"

var oauthProof = regexp.MustCompile(`name="proof" value="(\w+)"`)

// An oauthApp is an OAuth client that takes each step by hand, with the browser
// of the person who uses it.
type oauthApp struct {
	t       *testing.T
	server  *testbed.Server
	browser *testbed.Caller

	id, redirect, verifier string
}

// newOAuthApp registers a client for a new person, whom the fields describe.
func newOAuthApp(t *testing.T, s *testbed.Server, fields ...testbed.Args) *oauthApp {
	t.Helper()
	app := &oauthApp{t: t, server: s, browser: s.SignIn(s.Person(fields...).Username, testbed.Password)}
	return app.registered(testbed.Args{"client_name": "Quill", "redirect_uris": []string{oauthCallback}})
}

// registered returns a new client for the same person.
func (a *oauthApp) registered(metadata testbed.Args) *oauthApp {
	a.t.Helper()
	reply := a.server.Nobody().Do(http.MethodPost, "/oauth/register", metadata).OK().HasStatus(http.StatusCreated)
	reply.Expect("token_endpoint_auth_method", "none").Expect("client_secret", nil)
	other := *a
	other.id, other.redirect = reply.Text("client_id"), reply.Text("redirect_uris.0")
	other.verifier = rand.Text() + rand.Text()
	return &other
}

// oauthParameters lays changes, in a query's form, over base. An empty value
// leaves the parameter out.
func oauthParameters(base url.Values, changes ...string) url.Values {
	changed, _ := url.ParseQuery(strings.Join(changes, "&"))
	maps.Copy(base, changed)
	maps.DeleteFunc(base, func(_ string, values []string) bool { return values[0] == "" })
	return base
}

func (a *oauthApp) authorizePath(changes ...string) string {
	sum := sha256.Sum256([]byte(a.verifier))
	return "/oauth/authorize?" + oauthParameters(url.Values{
		"response_type":         {"code"},
		"client_id":             {a.id},
		"redirect_uri":          {a.redirect},
		"state":                 {"a state & more"},
		"code_challenge":        {base64.RawURLEncoding.EncodeToString(sum[:])},
		"code_challenge_method": {"S256"},
	}, changes...).Encode()
}

func (a *oauthApp) ask(changes ...string) *testbed.Reply {
	return a.browser.Do(http.MethodGet, a.authorizePath(changes...), nil)
}

// approval opens the consent page, and returns its form with Authorize pressed.
func (a *oauthApp) approval(changes ...string) url.Values {
	a.t.Helper()
	page := a.ask(changes...)
	proof := oauthProof.FindStringSubmatch(page.Body)
	if proof == nil {
		a.t.Fatalf("want the consent page; %v", page)
	}
	return url.Values{"proof": {proof[1]}, "decision": {"approve"}}
}

// answer returns what a redirect tells the client.
func (a *oauthApp) answer(reply *testbed.Reply) url.Values {
	a.t.Helper()
	location := reply.Header.Get("Location")
	if reply.Status != http.StatusSeeOther || !strings.HasPrefix(location, a.redirect) {
		a.t.Fatalf("want a redirect to %s, got one to %q; %v", a.redirect, location, reply)
	}
	answer := parseLink(a.t, location).Query()
	if answer.Get("iss") != a.server.URL() || answer.Get("state") != "a state & more" {
		a.t.Errorf("%s lacks our issuer or the client's state", location)
	}
	return answer
}

// code consents. The changes apply to the request and to the form, each of
// which ignores the other's.
func (a *oauthApp) code(changes ...string) string {
	a.t.Helper()
	form := oauthParameters(a.approval(changes...), changes...)
	return a.answer(submitForm(a.browser, a.authorizePath(changes...), form)).Get("code")
}

func (a *oauthApp) post(path string, form url.Values, changes ...string) *testbed.Reply {
	form.Set("client_id", a.id)
	return submitForm(a.server.Nobody(), path, oauthParameters(form, changes...))
}

func (a *oauthApp) redeem(code string, changes ...string) *testbed.Reply {
	return a.post("/oauth/token", url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {code},
		"code_verifier": {a.verifier},
		"redirect_uri":  {a.redirect},
	}, changes...)
}

func (a *oauthApp) refresh(tokens *testbed.Reply, changes ...string) *testbed.Reply {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Get("refresh_token").String()}}
	return a.post("/oauth/token", form, changes...)
}

// signIn goes through the whole flow, and returns the token endpoint's reply.
func (a *oauthApp) signIn(changes ...string) *testbed.Reply {
	a.t.Helper()
	return a.redeem(a.code(changes...)).OK()
}

// holder returns a caller that presents the access token of a reply.
func (a *oauthApp) holder(tokens *testbed.Reply) *testbed.Caller {
	a.t.Helper()
	return a.server.As(tokens.OK().Text("access_token"))
}

// age moves the client's times into the past. A node does not notice that for an
// access token that it has already seen.
func (a *oauthApp) age(by time.Duration) {
	a.t.Helper()
	options := a.server.Options()
	db, err := database.Open(a.t.Context(), options.DatabaseURL, filepath.Join(options.DataDir, "mortise.db"))
	if err != nil {
		a.t.Fatal(err)
	}
	defer db.Close()
	err = db.Write(a.t.Context(), database.SQL("SELECT 1"), func(database.Rows) ([]database.Statement, error) {
		shift := func(table, owner, column string) database.Statement {
			return database.SQL("UPDATE "+table+" SET "+column+" = "+column+" - ? WHERE "+column+" <> 0 AND "+
				owner+" = ?", by.Microseconds(), a.id)
		}
		return []database.Statement{
			shift("credentials", "client_id", "expires_at"),
			shift("credentials", "client_id", "spent_at"),
			shift("oauth_clients", "id", "expires_at"),
		}, nil
	})
	if err != nil {
		a.t.Fatal(err)
	}
}

func requireOAuthError(t *testing.T, reply *testbed.Reply, code string) {
	t.Helper()
	reply.HasStatus(http.StatusBadRequest).Expect("error", code)
}

// ownApplication returns a maker of consents, whose id is made up for an agent.
func ownApplication(t *testing.T, s *testbed.Server) func(*testbed.Caller) string {
	app := newOAuthApp(t, s)
	return func(self *testbed.Caller) string {
		if self.Name != "" {
			return "none"
		}
		app.browser = s.SignIn(self.Username, testbed.Password)
		app.code()
		return self.Get("/applications").OK().Text("applications.0.id")
	}
}
