package e2e

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

func TestAccessTokenActsAsThePersonThroughTheClient(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		holder := app.holder(app.signIn().Expect("expires_in", 8*60*60).Expect("token_type", "Bearer"))
		holder.Get("/me").OK().Expect("user.username", app.browser.Username)
		if names := holder.RPC("tools/list", nil).OK().Texts("tools.#.name"); !slices.Contains(names, "start_run") {
			t.Errorf("/mcp lists %v, want portable names", names)
		}
		holder.Post("/channels", testbed.Args{"name": testbed.Name("channel")}).OK()
		s.Admin.Call("admin_audit_log", testbed.Args{"principal": app.browser.Username}).OK().
			Expect("entries.0.tool", "channels.create.v1").Expect("entries.0.client", "Quill")

		listed := app.browser.Get("/applications").OK().Expect("applications.0.name", "Quill").
			Expect("applications.0.client_id", app.id).Expect("applications.0.redirect_host", "app.example")
		listed.Text("applications.0.last_used_at")
		app.browser.Get("/tokens").OK().Text(`tokens.#(application=="Quill").expires_at`)
	})
}

func TestAccessTokenIsHeldToItsScopes(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		lacks := func(reply *testbed.Reply, scope string) {
			t.Helper()
			requireMentions(t, reply.HasStatus(http.StatusForbidden).Header.Get("WWW-Authenticate"),
				`error="insufficient_scope"`, `scope="`+scope+`"`, "resource_metadata=")
		}
		tokens := app.signIn("scope=repo:read")
		reader := app.holder(tokens)
		reader.Get("/channels").OK()
		lacks(reader.Post("/channels", testbed.Args{"name": "never"}), "repo:write")
		lacks(reader.Call("list_runs", nil), "mortise:mcp")
		requireOAuthError(t, app.refresh(tokens, "scope=repo:write"), "invalid_scope")

		narrowed := app.refresh(app.signIn(), "scope=mortise:mcp")
		lacks(app.holder(narrowed).Get("/channels"), "repo:read")
		app.holder(app.refresh(narrowed)).Get("/channels").OK()
		s.As(narrowed.Text("refresh_token")).Get("/me").Fails("unauthenticated")
		s.As(app.code()).Get("/me").Fails("unauthenticated")
	})
}

func TestCodeWorksOnceAndOnlyForItsOwnRequest(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app, other := newOAuthApp(t, s), newOAuthApp(t, s)
		code := app.code()
		for change, want := range map[string]string{
			"code_verifier=":                     "invalid_request",
			"code_verifier=" + other.verifier:    "invalid_grant",
			"code=mtg_%00%ff":                    "invalid_grant",
			"code=a&code=b":                      "invalid_request",
			"client_id=":                         "invalid_request",
			"client_id=%00":                      "invalid_client",
			"client_id=" + other.id:              "invalid_grant",
			"redirect_uri=https://app.example/":  "invalid_grant",
			"resource=https://other.example/mcp": "invalid_target",
			"grant_type=":                        "invalid_request",
			"grant_type=client_credentials":      "unsupported_grant_type",
		} {
			requireOAuthError(t, app.redeem(code, change), want)
		}
		requireOAuthError(t, app.redeem("", "grant_type=refresh_token", "refresh_token="+code), "invalid_grant")

		tokens := app.redeem(code)
		app.holder(tokens).Get("/me").OK()
		// Whoever has only seen the code cannot sign its owner out.
		requireOAuthError(t, app.redeem(code, "code_verifier="+other.verifier), "invalid_grant")
		app.holder(tokens).Get("/me").OK()

		requireOAuthError(t, app.redeem(code), "invalid_grant")
		app.holder(tokens).Get("/me").Fails("unauthenticated")
		requireOAuthError(t, app.refresh(tokens), "invalid_grant")
	})
}

// oauthAtOnce sends several requests at the same time.
func oauthAtOnce(requests ...func() *testbed.Reply) []*testbed.Reply {
	replies := make([]*testbed.Reply, len(requests))
	var group sync.WaitGroup
	for i, request := range requests {
		group.Go(func() { replies[i] = request() })
	}
	group.Wait()
	return replies
}

func TestRacingForOneCodeHasOneWinnerAcrossNodes(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		elsewhere := *app
		if s.Options().DatabaseURL != "" {
			elsewhere.server = s.SecondNode()
		}
		for range 5 {
			code := app.code()
			replies := oauthAtOnce(
				func() *testbed.Reply { return app.redeem(code) },
				func() *testbed.Reply { return elsewhere.redeem(code) },
			)
			if replies[0].Succeeded() == replies[1].Succeeded() {
				t.Fatalf("want one winner; %v", replies)
			}
		}
		tokens := elsewhere.refresh(app.signIn())
		elsewhere.holder(tokens).Get("/me").OK()
		app.post("/oauth/revoke", url.Values{"token": {tokens.Text("refresh_token")}}).OK()
		elsewhere.holder(tokens).Get("/me").Fails("unauthenticated")
	}, onePluginOnly)
}

func TestTwoWindowsRefreshTogetherButLaterReuseRevokes(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		first, separate := app.signIn(), app.signIn()
		refresh := func() *testbed.Reply { return app.refresh(first) }
		windows := oauthAtOnce(refresh, refresh)
		app.age(40 * time.Second)
		windows = append(windows, refresh())

		// The grace period runs from the first use, not the latest.
		app.age(40 * time.Second)
		for i, tokens := range windows {
			app.holder(tokens).Get("/me").OK()
			windows[i] = app.refresh(tokens).OK()
		}
		requireOAuthError(t, refresh(), "invalid_grant")
		for _, tokens := range windows {
			app.holder(tokens).Get("/me").Fails("unauthenticated")
			requireOAuthError(t, app.refresh(tokens), "invalid_grant")
		}
		app.holder(separate).Get("/me").OK()
	})
}

func TestTokenRequestsAreLimitedForEachConsent(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		tokens, granted := app.signIn(), 1
		reply := app.refresh(tokens)
		for ; reply.Succeeded() && granted < 300; granted++ {
			tokens, reply = reply, app.refresh(reply)
		}
		reply.HasStatus(http.StatusTooManyRequests).Expect("error", "temporarily_unavailable")
		if granted < 60 || reply.Header.Get("Retry-After") == "" {
			t.Errorf("want Retry-After, after at least 60 requests; after %d, %v", granted, reply)
		}
		app.refresh(app.signIn()).OK()

		// The refusal has not used the token up.
		app.age(2 * time.Minute)
		testbed.Eventually(t, "the client refreshes again", func() bool { return app.refresh(tokens).Succeeded() })
	})
}

func TestCodesAndTokensExpire(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const day = 24 * time.Hour
		app := newOAuthApp(t, s)
		code, tokens := app.code(), app.signIn()
		app.age(8 * time.Hour)
		requireOAuthError(t, app.redeem(code), "invalid_grant")
		app.holder(tokens).Get("/me").Fails("unauthenticated")
		app.browser.Get("/tokens").OK().Expect(`tokens.#(application=="Quill")`, nil)

		for range 2 {
			app.age(29 * day)
			app.browser.Get("/applications").OK().Expect("applications.#", 1)
			tokens = app.refresh(tokens).OK()
		}
		app.age(30 * day)
		requireOAuthError(t, app.refresh(tokens), "invalid_grant")
		app.browser.Get("/applications").OK().Expect("applications.#", 0)
	})
}

func TestEveryWayOfEndingAConsentEndsItsTokens(t *testing.T) {
	ways := map[string]func(*oauthApp, *testbed.Reply) *testbed.Reply{
		"revoking the application": func(a *oauthApp, _ *testbed.Reply) *testbed.Reply {
			path := "/applications/" + a.browser.Get("/applications").Text("applications.0.id")
			a.server.Admin.Delete(path).Fails("not_found")
			return a.browser.Delete(path)
		},
		"revoking its token": func(a *oauthApp, _ *testbed.Reply) *testbed.Reply {
			return a.browser.Delete("/tokens/" + a.browser.Get("/tokens").Text(`tokens.#(application=="Quill").id`))
		},
		"the client signing out": func(a *oauthApp, tokens *testbed.Reply) *testbed.Reply {
			form := url.Values{"token": {tokens.Text("access_token")}}
			requireOAuthError(a.t, a.post("/oauth/revoke", form, "client_id=another"), "invalid_grant")
			return a.post("/oauth/revoke", form)
		},
		"ending sign-ins": func(a *oauthApp, _ *testbed.Reply) *testbed.Reply {
			return a.server.Admin.Call("admin.end_sign_ins.v1", testbed.Args{"username": a.browser.Username})
		},
		"a new password": func(a *oauthApp, _ *testbed.Reply) *testbed.Reply {
			change := testbed.Args{"current_password": testbed.Password, "password": "another one"}
			return a.browser.Put("/me/password", change)
		},
		"disabling for a while": func(a *oauthApp, _ *testbed.Reply) *testbed.Reply {
			a.server.Admin.Patch("/users/"+a.browser.Username, testbed.Args{"enabled": false}).OK()
			return a.server.Admin.Patch("/users/"+a.browser.Username, testbed.Args{"enabled": true})
		},
	}
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		for name, end := range ways {
			t.Log(name)
			app := newOAuthApp(t, s)
			tokens := app.signIn()
			app.holder(tokens).Call("list_runs", nil).OK()
			end(app, tokens).OK()
			app.holder(tokens).Call("list_runs", nil).Fails("unauthenticated")
			requireOAuthError(t, app.refresh(tokens), "invalid_grant")
		}
	})
}

func TestRevocationLeavesOtherTokensAloneAndTakesABasicClientID(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s)
		personal := app.browser.NewToken()
		app.post("/oauth/revoke", url.Values{"token": {personal.Token}}).OK()
		personal.Get("/me").OK()

		basic := s.Nobody().With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(app.id+":")))
		form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {app.signIn().Text("refresh_token")}}
		submitForm(basic, "/oauth/token", form).OK()
	})
}

func TestPersonChangesTheirOwnProfile(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		person := s.Person(testbed.Args{"email": "ada@example.com"})
		person.Patch("/me", testbed.Args{"display_name": "Ada"}).OK()
		person.Patch("/me", testbed.Args{"email": "nonsense"}).Fails("invalid_argument", "email")
		person.Patch("/me", testbed.Args{"is_admin": true}).Fails("invalid_argument", "is_admin")
		person.Get("/me").OK().Expect("user.display_name", "Ada").Expect("user.email", "ada@example.com")
	})
}
