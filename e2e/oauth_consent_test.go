package e2e

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

func TestChallengeLeadsToTheMetadataOfItsOwnEndpoint(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const metadata = "/.well-known/oauth-protected-resource"
		for path, resource := range map[string]string{
			"/mcp": "/mcp", "/api/mcp": "/api/mcp", "/api/mcp/": "/api/mcp/", "/api/v1/me": "",
		} {
			challenged := s.Nobody().Do(http.MethodGet, path, nil).HasStatus(http.StatusUnauthorized)
			requireMentions(t, challenged.Header.Get("WWW-Authenticate"),
				`resource_metadata="`+s.URL()+metadata+resource+`"`, `scope="mortise:mcp repo:read repo:write"`)
			s.Nobody().Do(http.MethodGet, metadata+resource, nil).OK().
				Expect("resource", s.URL()+resource).Expect("authorization_servers", []string{s.URL()})
		}
		s.Nobody().Do(http.MethodGet, "/.well-known/oauth-authorization-server", nil).OK().
			Expect("issuer", s.URL()).
			Expect("code_challenge_methods_supported", []string{"S256"}).
			Expect("token_endpoint_auth_methods_supported", []string{"none"}).
			Expect("authorization_response_iss_parameter_supported", true).
			Expect("client_id_metadata_document_supported", true)
	})
}

func TestOnlyCookielessOAuthEndpointsServeOtherOrigins(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		page := s.Nobody().With("Origin", "https://app.example")
		for _, path := range []string{
			"/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server",
			"/oauth/register", "/oauth/token", "/oauth/revoke",
		} {
			page.Do(http.MethodOptions, path, nil).HasStatus(http.StatusNoContent)
			if reply := page.Do(http.MethodPost, path, nil); reply.Header.Get("Access-Control-Allow-Origin") != "*" {
				t.Errorf("a page cannot read %v", reply)
			}
		}
		page.Do(http.MethodPost, "/oauth/authorize", nil).Fails("forbidden", "origin")
	})
}

func TestRealClientsRegisterAndSignIn(t *testing.T) {
	cursor := []string{
		"cursor://anysphere.cursor-mcp/oauth/callback",
		"https://www.cursor.com/agents/mcp/oauth/callback",
		"http://localhost:8787/callback",
	}
	code := []string{
		"https://vscode.dev/redirect", "https://insiders.vscode.dev/redirect",
		"http://127.0.0.1/", "http://127.0.0.1:33418/",
	}
	clients := []struct {
		name, method   string
		uris, alsoUses []string
	}{
		{name: "Claude Code", method: "none", uris: []string{"http://localhost:54545/callback"},
			alsoUses: []string{"http://localhost:61001/callback"}},
		{name: "claude.ai", method: "client_secret_post", uris: []string{"https://claude.ai/api/mcp/auth_callback"}},
		{name: "Cursor", method: "none", uris: cursor},
		{name: "VS Code", method: "none", uris: code, alsoUses: []string{"http://127.0.0.1:50123/"}},
		{name: "ChatGPT", method: "none", uris: []string{
			"https://chatgpt.com/connector/oauth/abc", "https://chatgpt.com/connector_platform_oauth_redirect"}},
		{name: "mcp-remote", method: "none", uris: []string{"http://localhost:3334/oauth/callback"}},
		{name: "With a query", uris: []string{"http://[::1]:1/back?tenant=7"}},
	}
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		first := newOAuthApp(t, s)
		for _, client := range clients {
			app := first.registered(testbed.Args{
				"client_name":                client.name,
				"redirect_uris":              client.uris,
				"token_endpoint_auth_method": client.method,
				"grant_types":                []string{"authorization_code", "refresh_token"},
				"application_type":           "native",
				"logo_uri":                   nil,
			})
			for _, app.redirect = range slices.Concat(client.uris, client.alsoUses) {
				resource := "resource=" + strings.ToUpper(s.URL()) + "/api/mcp/"
				tokens := app.redeem(app.code(resource, "scope=openid offline_access"), resource)
				app.holder(tokens.Expect("scope", "mortise:mcp repo:read repo:write")).Call("list_runs", nil).OK()
			}
		}
	})
}

func TestRegistrationRefusesUnsafeRedirects(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		register := func(body any) *testbed.Reply { return s.Nobody().Do(http.MethodPost, "/oauth/register", body) }
		for _, uri := range []string{
			"", "/callback", "JavaScript:alert(1)", "data:text/html,hi", "file:///tmp/x", "http://app.example/",
			"http://localhost.app.example/", "https://app.example/#part", "https://me@app.example/", "https:///x",
			"https://%D0%B0pp.example/", "https://%E2%80%AEapp.example/", "app://%D0%B0pp/",
			"https://аpp.example/", "https://app.example/\x00", "https://app.example/" + strings.Repeat("a", 1000),
		} {
			reply := register(testbed.Args{"redirect_uris": []string{oauthCallback, uri}})
			requireOAuthError(t, reply, "invalid_redirect_uri")
		}
		requireOAuthError(t, register(`{}`), "invalid_redirect_uri")
		for _, body := range []string{"", "[]", `{"redirect_uris":"x"}`, strings.Repeat(" ", 70<<10) + "{}"} {
			requireOAuthError(t, register(body), "invalid_client_metadata")
		}
	})
}

func TestRegistrationIsLimitedForEachAddress(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		register := func(from string) *testbed.Reply {
			return s.Nobody().With("X-Forwarded-For", from).
				Do(http.MethodPost, "/oauth/register", testbed.Args{"redirect_uris": []string{oauthCallback}})
		}
		reply := register("192.0.2.1").OK()
		for i := 0; i < 150 && reply.Succeeded(); i++ {
			reply = register("192.0.2.1")
		}
		if reply.HasStatus(http.StatusTooManyRequests).Header.Get("Retry-After") == "" {
			t.Errorf("want Retry-After; %v", reply)
		}
		register("192.0.2.2").OK()
	}, onePluginOnly, "MORTISE_TRUSTED_PROXIES=127.0.0.1/32")
}

func TestOnlyUnusedRegistrationsExpire(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		used, unused := newOAuthApp(t, s), newOAuthApp(t, s)
		used.signIn()
		used.age(8 * 24 * time.Hour)
		unused.age(8 * 24 * time.Hour)
		used.signIn()
		requirePage(t, unused.ask(), http.StatusBadRequest, "expired")
		requireOAuthError(t, unused.redeem("any"), "invalid_client")
	})
}

// The ledger is kept for good, so an entry would outlast the registration.
func TestRegistrationLeavesNoLedgerEntry(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	newest := func() string { return s.Admin.Call("admin_audit_log", nil).OK().Get("entries.0").Raw }
	before := newest()
	s.Nobody().Do(http.MethodPost, "/oauth/register", testbed.Args{"redirect_uris": []string{oauthCallback}}).OK()
	if after := newest(); after != before {
		t.Errorf("a stranger wrote the entry %s", after)
	}
}

func TestUnregisteredRedirectIsNeverFollowed(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		for _, change := range []string{
			"redirect_uri=https://other.example/callback", "redirect_uri=" + oauthCallback + "/more",
			"redirect_uri=https://app.example:444/callback", "client_id=unknown", "client_id=%00%ff", "client_id=",
		} {
			for _, reply := range []*testbed.Reply{
				app.ask(change),
				app.ask(change, "response_type=token"),
				submitForm(app.browser, app.authorizePath(change), app.approval()),
				submitForm(app.browser, app.authorizePath(change), url.Values{"decision": {"deny"}}),
			} {
				if reply.Status != http.StatusBadRequest || reply.Header.Get("Location") != "" {
					t.Errorf("want a refusal in place; %v", reply)
				}
			}
		}
		// A client with one address need not name it.
		app.signIn("redirect_uri=")
	})
}

func TestFlawedOrDeniedRequestGoesBackToTheClient(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const callback = "http://localhost:8787/callback"
		app := newOAuthApp(t, s).registered(testbed.Args{"redirect_uris": []string{callback}})
		for change, code := range map[string]string{
			"code_challenge=":                    "invalid_request",
			"code_challenge=short":               "invalid_request",
			"code_challenge_method=":             "invalid_request",
			"code_challenge_method=plain":        "invalid_request",
			"scope=a&scope=b":                    "invalid_request",
			"response_type=":                     "invalid_request",
			"response_type=token":                "unsupported_response_type",
			"resource=https://other.example/mcp": "invalid_target",
			"resource=" + s.URL() + "/other":     "invalid_target",
		} {
			posted := submitForm(app.browser, app.authorizePath(change), app.approval())
			for _, answer := range []url.Values{app.answer(app.ask(change)), app.answer(posted)} {
				if answer.Get("error") != code || answer.Has("code") {
					t.Errorf("%s gives %v, want %s", change, answer, code)
				}
			}
		}
		afterSignIn := app.browser.With("Sec-Fetch-Site", "same-origin")
		requirePage(t, afterSignIn.Do(http.MethodGet, app.authorizePath("code_challenge="), nil),
			http.StatusBadRequest, "PKCE", callback+"?error=invalid_request")

		denied := submitForm(app.browser, app.authorizePath(), oauthParameters(app.approval(), "decision=deny"))
		if answer := app.answer(denied); answer.Get("error") != "access_denied" || answer.Has("code") {
			t.Errorf("cancelling gives %v", answer)
		}
		app.browser.Get("/applications").OK().Expect("applications.#", 0)
	})
}

func TestFlawedRequestLeavesForAnotherSiteOrProgramOnlyByAClick(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		person := newOAuthApp(t, s)
		for _, uri := range []string{oauthCallback, "quill://open/callback"} {
			page := person.registered(testbed.Args{"redirect_uris": []string{uri}}).ask("response_type=token")
			requirePage(t, page, http.StatusBadRequest, `href="`+uri+"?error=unsupported_response_type", "iss=")
		}
	})
}

func TestFormShownBeforeAPromotionGivesNoAdministration(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		form := app.approval()
		s.Admin.Patch("/users/"+app.browser.Username, testbed.Args{"is_admin": true}).OK()
		submitForm(app.browser, app.authorizePath(), form).HasStatus(http.StatusForbidden)
		app.holder(app.signIn()).Get("/users").OK()
	})
}

func TestConsentIsAlwaysShownAndCannotBeFramedOrForged(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s).registered(testbed.Args{
			"client_name": "<script>x</script>\u202e", "redirect_uris": []string{oauthCallback},
		})
		holder := app.holder(app.signIn())
		page := app.ask("prompt=none", "decision=approve")
		requirePage(t, page, http.StatusOK, "&lt;script&gt;x", "<strong>app.example</strong>", app.browser.Username)
		requireMentions(t, page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "default-src 'none'")
		if strings.Contains(page.Body, "\u202e") || strings.Contains(page.Body, "without_admin") {
			t.Errorf("the page has a direction override, or an administrator's choice; %v", page)
		}

		path, form := app.authorizePath(), app.approval()
		for _, forged := range []*testbed.Reply{
			submitForm(app.browser, path, url.Values{"decision": {"approve"}}),
			submitForm(app.browser.With("Sec-Fetch-Site", "cross-site"), path, form),
			submitForm(app.browser, app.authorizePath("scope=repo:read"), form),
			submitForm(s.SignIn(app.browser.Username, testbed.Password), path, form),
		} {
			forged.HasStatus(http.StatusForbidden)
		}
		for _, stranger := range []*testbed.Caller{s.Nobody(), holder, app.browser.NewToken()} {
			if reply := submitForm(stranger, path, form); !strings.HasPrefix(reply.Header.Get("Location"), "/sign-in") {
				t.Errorf("want a redirect to sign in; %v", reply)
			}
		}
		app.browser.Get("/applications").OK().Expect("applications.#", 1)
	})
}

func TestPersonMayWithholdWritingOrAdministration(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app, purpose := newOAuthApp(t, s, testbed.Args{"is_admin": true}), testbed.Args{"purpose": "try"}
		whole := app.holder(app.signIn())
		whole.Call("admin_list_users", nil).OK()
		whole.Post("/tokens", testbed.Args{"name": "mine"}).Fails("forbidden", "own sign-in")

		tokens := app.refresh(app.signIn("read_only=on"), "scope=mortise:mcp repo:read repo:write")
		reader := app.holder(tokens.Expect("scope", "mortise:mcp repo:read"))
		reader.Call("admin_list_users", nil).OK()
		reader.Call("start_run", purpose).Fails(testbed.UnknownTool)
		reader.Post("/channels", testbed.Args{"name": testbed.Name("channel")}).Fails("forbidden")
		app.signIn("read_only=on", "scope=repo:write").Expect("scope", "repo:read")

		ordinary := app.holder(app.refresh(app.signIn("without_admin=on")))
		ordinary.Call("start_run", purpose).OK()
		ordinary.Call("admin_list_users", nil).Fails(testbed.UnknownTool)
		ordinary.Get("/channels/" + s.Channel() + "/members").Fails("not_found")

		junior := newOAuthApp(t, s)
		earlier := junior.holder(junior.signIn())
		s.Admin.Patch("/users/"+junior.browser.Username, testbed.Args{"is_admin": true}).OK()
		earlier.Get("/users").Fails("forbidden")
	})
}
