package e2e

import (
	"context"
	"html"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testprovider"
)

const providerStart = providerSite + "/api/v1/auth/oidc/start"

// A providerVisitor keeps cookies as a browser does, and reaches providerSite
// at one node.
type providerVisitor struct {
	providerWorld
	jar *cookiejar.Jar
}

// A providerPage is the answer to a visit.
type providerPage struct {
	t              *testing.T
	status         int
	location, text string
}

func (w providerWorld) visitor() providerVisitor {
	jar, _ := cookiejar.New(nil) // Without options it cannot fail.
	return providerVisitor{providerWorld: w, jar: jar}
}

func (v providerVisitor) open(address string) providerPage {
	v.t.Helper()
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(v.URL(), "http://"))
	}
	client := &http.Client{
		Jar:           v.jar,
		Transport:     &http.Transport{DialContext: dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Get(address)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return providerPage{
		t:        v.t,
		status:   response.StatusCode,
		location: response.Header.Get("Location"),
		text:     html.UnescapeString(string(body)),
	}
}

func (p providerPage) says(status int, words string) {
	p.t.Helper()
	if p.status != status || !strings.Contains(p.text, words) {
		p.t.Errorf("want %d and %q, got %d: %s", status, words, p.status, p.text)
	}
}

func (p providerPage) leadsTo(path string) {
	p.t.Helper()
	if p.location != path {
		p.t.Errorf("want to be sent to %s, got %d %q: %s", path, p.status, p.location, p.text)
	}
}

// depart returns the callback to which the provider sends a user back.
func (v providerVisitor) depart(user testprovider.User, next string) *url.URL {
	v.t.Helper()
	return v.outside.SignIn(v.open(providerStart+"?next="+url.QueryEscape(next)).location, user)
}

func (v providerVisitor) signIn(user testprovider.User) providerPage {
	v.t.Helper()
	return v.open(v.depart(user, "").String())
}

// expectUser checks fields of whoever is signed in, given as names and values.
func (v providerVisitor) expectUser(pairs ...string) {
	v.t.Helper()
	me := v.open(providerSite + "/api/v1/me").text
	for i := 0; i < len(pairs); i += 2 {
		if gjson.Get(me, "user."+pairs[i]).String() != pairs[i+1] {
			v.t.Errorf("want %s to be %q in %s", pairs[i], pairs[i+1], me)
		}
	}
}

// employee returns a user with a verified address at the admitted domain.
func employee(layer outsideClaims) testprovider.User {
	subject := testbed.Name("subject")
	user := testprovider.User{
		Subject: subject,
		IDToken: outsideClaims{"email": subject + "@example.com", "email_verified": true},
	}
	maps.Copy(user.IDToken, layer)
	return user
}

func TestSignInThroughTheProvider(t *testing.T) {
	env := []string{"MORTISE_OIDC_CLIENT_ID=" + testprovider.ClientID, "MORTISE_OIDC_ALLOW=example.com, group:staff"}
	eachWithProvider(t, env,
		firstSignInMakesAnOrdinaryPerson,
		namesAndAddressesLinkNobody,
		groupsAndUserInfoAdmit,
		strangersWaitForAnAdministrator,
		signInIsBoundToItsBrowser,
		idTokenMustBeForThisSignIn,
		nextStaysOnTheSite,
		signInLeadsBackToConsent,
		signInCrossesNodes,
		onlySoManyStrangersWait,
	)
}

func firstSignInMakesAnOrdinaryPerson(w providerWorld) {
	v := w.visitor()
	asked, err := url.Parse(v.open(providerStart).location)
	if err != nil || asked.Query().Get("code_challenge_method") != "S256" {
		w.t.Errorf("the provider is asked without PKCE: %v", asked)
	}

	ada := employee(outsideClaims{"preferred_username": "Ada L.", "name": "Ada Lovelace", "email": "ada@example.com"})
	v.signIn(ada).leadsTo("/agents/")
	v.expectUser("username", "ada-l", "display_name", "Ada Lovelace", "email", "ada@example.com",
		"is_admin", "false", "has_password", "false")

	// The subject alone finds her again, and the list is not asked a second time.
	again, renamed := w.visitor(), testprovider.User{Subject: ada.Subject, IDToken: outsideClaims{"name": "Countess"}}
	again.signIn(renamed)
	again.expectUser("username", "ada-l")

	w.Admin.Patch("/users/ada-l", testbed.Args{"enabled": false}).OK()
	v.signIn(ada).says(http.StatusForbidden, "administrator")
	v.expectUser("username", "")
}

func namesAndAddressesLinkNobody(w providerWorld) {
	w.Admin.Patch("/users/admin", testbed.Args{"email": "boss@example.com"}).OK()
	for _, c := range [][2]string{{"admin", "admin_2"}, {"ADMIN", "admin_3"}, {"agent-x", "boss"}, {"<>", "boss_2"}} {
		v := w.visitor()
		v.signIn(employee(outsideClaims{"preferred_username": c[0], "email": "boss@example.com"}))
		v.expectUser("username", c[1], "is_admin", "false")
	}
}

func groupsAndUserInfoAdmit(w providerWorld) {
	for _, user := range []testprovider.User{
		{IDToken: outsideClaims{"groups": []string{"others", "staff"}}},
		{Info: outsideClaims{"groups": []string{"staff"}}},
		{Info: outsideClaims{"email": "grace@example.com", "email_verified": "true"}},
	} {
		user.Subject = testbed.Name("subject")
		w.visitor().signIn(user).leadsTo("/agents/")
	}
	swapped := testprovider.User{Subject: "one", Info: outsideClaims{"sub": "another", "groups": "staff"}}
	w.visitor().signIn(swapped).says(http.StatusUnauthorized, "somebody else")
}

func strangersWaitForAnAdministrator(w providerWorld) {
	for _, claims := range []outsideClaims{
		{"email_verified": false},
		{"email_verified": nil},
		{"email": "eve@example.org", "groups": []string{"example.com"}},
		{"email": "eve@staff"},
	} {
		name := testbed.Name("stranger")
		claims["preferred_username"] = name
		v, stranger := w.visitor(), employee(claims)
		for range 2 {
			v.signIn(stranger).says(http.StatusForbidden, name+", is disabled and waits for an administrator")
		}
		v.expectUser("username", "")

		w.Admin.Patch("/users/"+name, testbed.Args{"enabled": true}).OK()
		v.signIn(stranger)
		v.expectUser("username", name)
	}
}

func signInIsBoundToItsBrowser(w providerWorld) {
	const refused = http.StatusUnauthorized
	v, other := w.visitor(), w.visitor()
	changed := func(name, value string) string {
		callback := v.depart(employee(nil), "")
		query := callback.Query()
		query.Set(name, value)
		callback.RawQuery = query.Encode()
		return callback.String()
	}
	othersCallback := other.depart(employee(nil), "")

	v.open(othersCallback.String()).says(refused, "not started in this browser")
	v.open(changed("state", "")).says(refused, "not started in this browser")
	v.open(changed("code", othersCallback.Query().Get("code"))).says(refused, "invalid_grant")
	v.open(changed("code", "")).says(refused, "no code")
	v.open(changed("iss", "https://other.test")).says(refused, "another issuer")
	v.open(changed("error", "access_denied")).says(refused, "access_denied")
	v.expectUser("username", "")

	forgotten := v.depart(employee(nil), "").String()
	tabs := []*url.URL{v.depart(employee(nil), ""), v.depart(employee(nil), ""), v.depart(employee(nil), "")}
	v.open(forgotten).says(refused, "start again")
	for _, tab := range tabs {
		v.open(tab.String()).leadsTo("/agents/")
		v.open(tab.String()).says(refused, "is over")
	}
}

func idTokenMustBeForThisSignIn(w providerWorld) {
	for _, c := range []struct {
		claim  string
		value  any
		reason string
	}{
		{"nonce", "another", "nonce"},
		{"nonce", nil, "nonce"},
		{"aud", "another", "another client"},
		{"azp", "another", "another client"},
		{"iss", "https://other.test", "issuer"},
		{"exp", time.Now().Add(-time.Second).Unix(), "expired"},
		{"sub", nil, "subject"},
		{"sub", "a\x00b", "NUL"},
	} {
		v := w.visitor()
		v.signIn(employee(outsideClaims{c.claim: c.value})).says(http.StatusUnauthorized, c.reason)
		v.expectUser("username", "")
	}
}

func nextStaysOnTheSite(w providerWorld) {
	const consent = "/oauth/authorize?client_id=a&redirect_uri=http%3A%2F%2F127.0.0.1%2Fback&state=x%20y"
	v, user := w.visitor(), employee(nil)
	v.open(v.depart(user, consent).String()).leadsTo("/agents" + consent)
	for _, next := range []string{
		"https://other.test/", "//other.test", `/\other.test`, "/\t/other.test", "/../out", `/a#/../../\other.test`,
	} {
		v.open(v.depart(user, next).String()).leadsTo("/agents/")
	}
	v.open(providerStart+"?next=/"+strings.Repeat("a", 4000)).says(http.StatusBadRequest, "too long")
}

func signInLeadsBackToConsent(w providerWorld) {
	const host, back = "http://mortise.test", "http://127.0.0.1/back"
	client := w.Nobody().Do(http.MethodPost, "/oauth/register",
		testbed.Args{"client_name": "Notebook", "redirect_uris": []string{back}}).OK().Text("client_id")
	request := url.Values{
		"response_type":         {"code"},
		"client_id":             {client},
		"redirect_uri":          {back},
		"code_challenge":        {oauth2.S256ChallengeFromVerifier(oauth2.GenerateVerifier())},
		"code_challenge_method": {"S256"},
	}
	v := w.visitor()
	signIn := v.open(host + v.open(providerSite+"/oauth/authorize?"+request.Encode()).location)
	link := regexp.MustCompile(`/agents/api/v1/auth/oidc/start[^"]*`).FindString(signIn.text)
	callback := w.outside.SignIn(v.open(host+link).location, employee(nil))
	v.open(host+v.open(callback.String()).location).says(http.StatusOK, "Notebook")
}

func signInCrossesNodes(w providerWorld) {
	if w.Options().DatabaseURL == "" {
		return
	}
	v := w.visitor()
	callback := v.depart(employee(outsideClaims{"preferred_username": "traveller"}), "")
	v.Server = w.SecondNode()
	v.open(callback.String()).leadsTo("/agents/")
	v.Server = w.Server
	v.expectUser("username", "traveller")
}

func onlySoManyStrangersWait(w providerWorld) {
	v := w.visitor()
	stranger := func() providerPage { return v.signIn(employee(outsideClaims{"email_verified": false})) }
	for range 49 {
		stranger().says(http.StatusForbidden, "waits for an administrator")
	}
	// Somebody who was disabled before their first use was saved counts as well.
	stranger()
	stranger().says(http.StatusForbidden, "no account was made")
	v.signIn(employee(nil)).leadsTo("/agents/")
}

func TestSignInWithoutAProviderSaysSo(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		v := providerWorld{Server: s, t: t}.visitor()
		v.open(s.URL()+"/api/v1/auth/oidc/start").says(http.StatusNotFound, "MORTISE_OIDC_CLIENT_ID")
	})
}
