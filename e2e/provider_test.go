package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
	"github.com/mortise/mortise/internal/testprovider"
)

// providerSite is the public URL of these servers. Nothing looks its host up.
const providerSite = "http://mortise.test/agents"

type outsideClaims = testprovider.Claims

// A providerWorld is a server, under a path prefix, and the provider that it trusts.
type providerWorld struct {
	*testbed.Server
	t       *testing.T
	outside *testprovider.Provider
}

func startWithProvider(t *testing.T, outside *testprovider.Provider, databaseURL string, env ...string) providerWorld {
	env = append([]string{
		"MORTISE_PUBLIC_URL=" + providerSite,
		"MORTISE_PLUGINS=channels,messages",
		"MORTISE_OAUTH_ISSUER=" + outside.Issuer(),
	}, env...)
	server := testbed.Start(t, testbed.Options{DatabaseURL: databaseURL, Env: env})
	return providerWorld{Server: server, t: t, outside: outside}
}

// eachWithProvider runs the steps in turn, on one server for each database.
func eachWithProvider(t *testing.T, env []string, steps ...func(providerWorld)) {
	t.Parallel()
	testdb.EachKind(t, func(t *testing.T, kind testdb.Kind) {
		t.Parallel()
		w := startWithProvider(t, testprovider.Start(t), kind.Create(t), env...)
		for _, step := range steps {
			step(w)
		}
	})
}

// mappedAgent registers an agent, and returns the claims of a good token for it.
func (w providerWorld) mappedAgent(fields ...testbed.Args) (*testbed.Caller, outsideClaims) {
	subject := testbed.Name("client")
	return w.Agent(append(fields, testbed.Args{"oauth_subject": subject})...), accessClaims(subject)
}

func accessClaims(subject string) outsideClaims {
	return outsideClaims{"sub": subject, "aud": providerSite + "/mcp", "scope": "openid mortise:mcp"}
}

func (w providerWorld) bearer(layers ...outsideClaims) *testbed.Caller {
	return w.As(w.outside.Token(layers...))
}

func listOwnRuns(c *testbed.Caller) *testbed.Reply { return c.Call("runs.list.v1", nil) }

func TestOutsideAccessTokens(t *testing.T) {
	eachWithProvider(t, nil,
		metadataNamesTheProviderAfterOurOwnServer,
		outsideTokenHasItsAgentsRightsAtMCPAlone,
		outsideTokenMayBeSpelledInSeveralWays,
		outsideTokenNeedsEveryClaim,
		outsideTokenStopsAtRevocationAndExpiry,
		noSubjectIsTheGatewayByDefault,
		rotationIsPickedUpAtOnce,
		outsideTokenNeedsTheProvidersSignature,
		unknownKeyIDsDoNotFloodTheProvider,
	)
}

func metadataNamesTheProviderAfterOurOwnServer(w providerWorld) {
	const metadata = "/.well-known/oauth-protected-resource"
	for _, base := range []string{"/agents" + metadata, metadata + "/agents"} {
		for _, path := range []string{"", "/mcp", "/api/mcp"} {
			w.Nobody().Do(http.MethodGet, base+path, nil).OK().Expect("resource", providerSite+path).
				Expect("authorization_servers", []string{providerSite, w.outside.Issuer()})
		}
	}
}

func outsideTokenHasItsAgentsRightsAtMCPAlone(w providerWorld) {
	agent, good := w.mappedAgent()
	bearer, post := w.bearer(good), testbed.Args{"channel": w.Channel(), "text": "hello"}
	bearer.Mutate("messages.publish.v1", post).Fails(fault.NotFound)
	w.Grant(post["channel"].(string), agent, "operator")
	bearer.Mutate("messages.publish.v1", post).OK().Expect("message.author", agent.Username)
	bearer.Get("/channels").Fails(fault.Unauthenticated)
}

func outsideTokenMayBeSpelledInSeveralWays(w providerWorld) {
	_, good := w.mappedAgent()
	for _, change := range []outsideClaims{
		{"aud": []string{"urn:other", providerSite + "/api/mcp"}},
		{"scope": nil, "scp": "read mortise:mcp"},
		{"scope": nil, "scp": []string{"read", "mortise:mcp"}},
		{"nbf": time.Now().Add(30 * time.Second).Unix()},
		{"typ": "Bearer", "token_use": "access"},
	} {
		listOwnRuns(w.bearer(good, change)).OK()
	}
}

func outsideTokenNeedsEveryClaim(w providerWorld) {
	_, good := w.mappedAgent()
	for _, c := range []struct {
		claim  string
		value  any
		reason string
	}{
		{"iss", w.outside.Issuer() + "/", "issuer"},
		{"iss", nil, "issuer"},
		{"exp", nil, "no expiry"},
		{"exp", time.Now().Add(-time.Second).Unix(), "expired"},
		{"nbf", time.Now().Add(4 * time.Minute).Unix(), "not valid yet"},
		{"aud", nil, "audience"},
		{"aud", providerSite, "audience"},
		{"aud", testprovider.ClientID, "audience"},
		{"sub", nil, "subject"},
		{"sub", "nobody", "no enabled agent"},
		{"sub", "admin", "no enabled agent"},
		{"scope", 5, "malformed"},
		{"nonce", "n", "ID token"},
		{"at_hash", "h", "ID token"},
		{"c_hash", "h", "ID token"},
		{"typ", "ID", "ID token"},
		{"typ", "Refresh", "ID token"},
		{"type", "id-token", "ID token"},
		{"token_use", "id", "ID token"},
	} {
		listOwnRuns(w.bearer(good, outsideClaims{c.claim: c.value})).Fails(fault.Unauthenticated, c.reason)
	}
	for _, scope := range []any{nil, "mortise:mcp2 repo:read"} {
		reply := listOwnRuns(w.bearer(good, outsideClaims{"scope": scope})).Fails(fault.Forbidden, "mortise:mcp")
		if challenge := reply.Header.Get("WWW-Authenticate"); !strings.Contains(challenge, "insufficient_scope") {
			w.t.Errorf("the challenge is %q", challenge)
		}
	}
}

func outsideTokenStopsAtRevocationAndExpiry(w providerWorld) {
	owner := w.Person()
	revoked, first := w.mappedAgent()
	_, second := w.mappedAgent(testbed.Args{"owner": owner.Username})
	_, third := w.mappedAgent()
	brief := w.bearer(third, outsideClaims{"exp": time.Now().Add(3 * time.Second).Unix()})
	bearers := []*testbed.Caller{brief, w.bearer(first), w.bearer(second)}
	for _, bearer := range bearers {
		listOwnRuns(bearer).OK()
	}

	w.Admin.Post("/agents/"+revoked.Name+"/revoke", nil).OK()
	listOwnRuns(bearers[1]).Fails(fault.Unauthenticated, "no enabled agent")
	w.Admin.Patch("/users/"+owner.Username, testbed.Args{"enabled": false}).OK()
	listOwnRuns(bearers[2]).Fails(fault.Unauthenticated, "suspended")
	testbed.Eventually(w.t, "the token expires", func() bool { return !listOwnRuns(brief).Succeeded() })
	listOwnRuns(brief).Fails(fault.Unauthenticated, "expired")
}

func noSubjectIsTheGatewayByDefault(w providerWorld) {
	_, good := w.mappedAgent()
	listOwnRuns(w.bearer(good).With(identity.GatewayHeader, good["sub"].(string))).Fails(fault.Unauthenticated)
}

func rotationIsPickedUpAtOnce(w providerWorld) {
	_, good := w.mappedAgent()
	old := w.bearer(good)
	listOwnRuns(old).OK()
	w.outside.Rotate(w.outside.NewKey())
	listOwnRuns(w.bearer(good)).OK()
	listOwnRuns(old).Fails(fault.Unauthenticated, "signature")
}

func outsideTokenNeedsTheProvidersSignature(w providerWorld) {
	_, good := w.mappedAgent()
	listed := w.outside.Key()
	for _, c := range []struct {
		method      jwt.SigningMethod
		key         any
		typ, reason string
	}{
		{jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "JWT", "asymmetric"},
		{jwt.SigningMethodHS256, listed.PublicKey.N.Bytes(), "JWT", "asymmetric"},
		{jwt.SigningMethodRS256, w.outside.NewKey().PrivateKey, "JWT", "signature is not by"},
		{jwt.SigningMethodRS384, listed.PrivateKey, "JWT", "signature is not by"},
		{jwt.SigningMethodRS256, listed.PrivateKey, "id_token+jwt", "ID token"},
		{jwt.SigningMethodRS256, listed.PrivateKey, "at+jwt", ""},
	} {
		token := jwt.NewWithClaims(c.method, w.outside.Claims(good))
		token.Header["kid"], token.Header["typ"] = listed.Kid, c.typ
		signed, err := token.SignedString(c.key)
		if err != nil {
			w.t.Fatal(err)
		}
		if reply := listOwnRuns(w.As(signed)); c.reason == "" {
			reply.OK()
		} else {
			reply.Fails(fault.Unauthenticated, c.reason)
		}
	}
	listOwnRuns(w.As("not.a.token")).Fails(fault.Unauthenticated, "well-formed")
}

func unknownKeyIDsDoNotFloodTheProvider(w providerWorld) {
	_, good := w.mappedAgent()
	stranger, before, began := w.outside.NewKey(), w.outside.KeyFetches(), time.Now()
	for i := range 100 {
		stranger.Kid = strconv.Itoa(i)
		listOwnRuns(w.As(w.outside.TokenBy(stranger, good))).Fails(fault.Unauthenticated, "signature")
	}
	if fetches := w.outside.KeyFetches() - before; fetches > 2+int(time.Since(began)/(10*time.Second)) {
		w.t.Errorf("the keys were fetched %d times", fetches)
	}
	listOwnRuns(w.bearer(good)).OK()
}

func TestGatewayCallsForEnabledAgents(t *testing.T) {
	env := []string{
		"MORTISE_SWITCHBOARD_OAUTH_SUBJECT=gateway",
		"MORTISE_OAUTH_RESOURCE=urn:mortise",
		"MORTISE_OAUTH_SCOPE=call",
	}
	eachWithProvider(t, env, func(w providerWorld) {
		configured := outsideClaims{"aud": "urn:mortise", "scope": "call"}
		gateway := w.bearer(accessClaims("gateway"), configured)
		agent, claims := w.mappedAgent(testbed.Args{"is_admin": true})
		subject, channel := claims["sub"].(string), w.Channel()
		w.Grant(channel, agent, "channel_admin")

		delegated := gateway.With(identity.GatewayHeader, subject)
		delegated.Mutate("messages.publish.v1", testbed.Args{"channel": channel, "text": "hello"}).
			OK().Expect("message.author", agent.Username)
		grant := testbed.Args{"channel": channel, "username": w.Agent().Username, "role": "viewer"}
		delegated.Mutate("channels.set_member.v1", grant).Fails(fault.Forbidden, "gateway")
		w.bearer(claims, configured).Mutate("channels.set_member.v1", grant).OK()
		delegated.Post("/agents", testbed.Args{"name": "another"}).Fails(fault.Unauthenticated)

		// The configured resource and scope replace the default ones.
		listOwnRuns(w.bearer(claims, outsideClaims{"scope": "call"})).Fails(fault.Unauthenticated, "audience")
		listOwnRuns(w.bearer(claims, outsideClaims{"aud": "urn:mortise"})).Fails(fault.Forbidden, "scope")

		listOwnRuns(gateway).Fails(fault.Unauthenticated, "no enabled agent")
		for _, unknown := range []string{"nobody", "admin", agent.Username, subject + "," + subject, " "} {
			listOwnRuns(gateway.With(identity.GatewayHeader, unknown)).Fails(fault.Unauthenticated, "no enabled agent")
		}
		for _, other := range []*testbed.Caller{agent, w.Admin, w.Nobody(), w.bearer(claims, configured)} {
			listOwnRuns(other.With(identity.GatewayHeader, subject)).Fails(fault.Unauthenticated, "only the gateway")
		}
		w.Admin.With(identity.GatewayHeader, subject).Get("/me").Fails(fault.Unauthenticated, "only the gateway")

		repeatedGatewayHeaderIsRefused(w, gateway.Token, subject)

		w.Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
		listOwnRuns(delegated).Fails(fault.Unauthenticated, "no enabled agent")
	})
}

func repeatedGatewayHeaderIsRefused(w providerWorld, token, subject string) {
	status := func(subjects ...string) int {
		body := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.URL()+"/mcp", body)
		if err != nil {
			w.t.Fatal(err)
		}
		request.Header = http.Header{
			"Authorization":        {"Bearer " + token},
			"Content-Type":         {"application/json"},
			identity.GatewayHeader: subjects,
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			w.t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	if got := status(subject); got != http.StatusOK {
		w.t.Errorf("one header gives %d", got)
	}
	for _, subjects := range [][]string{{subject, subject}, {subject, "nobody"}, {"", subject}} {
		if got := status(subjects...); got != http.StatusUnauthorized {
			w.t.Errorf("the headers %q give %d", subjects, got)
		}
	}
}

func TestProviderThatIsDownHoldsUpOnlyItsOwnTokens(t *testing.T) {
	t.Parallel()
	outside := testprovider.Start(t)
	outside.Become(testprovider.Failing)
	w := startWithProvider(t, outside, "", "MORTISE_OIDC_CLIENT_ID="+testprovider.ClientID)
	agent, good := w.mappedAgent()
	listOwnRuns(agent).OK()
	if outside.Requests() > 0 {
		t.Error("the provider was asked before it was needed")
	}

	listOwnRuns(w.bearer(good)).Fails(fault.Unavailable, "identity provider")
	w.Nobody().Get("/auth/oidc/start").HasStatus(http.StatusServiceUnavailable)
	outside.Become(testprovider.Up)
	testbed.Eventually(t, "the provider is believed", func() bool { return listOwnRuns(w.bearer(good)).Succeeded() })

	outside.Stop()
	listOwnRuns(w.bearer(good, outsideClaims{"jti": "new"})).OK()
	listOwnRuns(w.As(outside.TokenBy(outside.NewKey(), good))).Fails(fault.Unavailable)
	listOwnRuns(agent).OK()
}

func TestProviderThatHangsIsWaitedForOnceAndBriefly(t *testing.T) {
	t.Parallel()
	outside := testprovider.Start(t)
	outside.Become(testprovider.Hanging)
	w := startWithProvider(t, outside, "")
	agent, good := w.mappedAgent()

	bearer, began := w.bearer(good), time.Now()
	for range 10 {
		listOwnRuns(bearer).Fails(fault.Unavailable, "identity provider")
	}
	if took := time.Since(began); took > 8*time.Second || outside.Requests() != 1 {
		t.Errorf("ten refusals took %v and %d requests", took, outside.Requests())
	}
	listOwnRuns(agent).OK()
	w.Stop()
}

func TestBadProviderSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	const issuer, client = "MORTISE_OAUTH_ISSUER=http://127.0.0.1:1 ", "MORTISE_OIDC_CLIENT_ID=console "
	for settings, want := range map[string]string{
		client:                                "needs MORTISE_OAUTH_ISSUER",
		"MORTISE_OAUTH_RESOURCE=urn:a":        "needs MORTISE_OAUTH_ISSUER",
		"MORTISE_OAUTH_SCOPE=a":               "needs MORTISE_OAUTH_ISSUER",
		"MORTISE_SWITCHBOARD_OAUTH_SUBJECT=a": "needs MORTISE_OAUTH_ISSUER",
		issuer + "MORTISE_OIDC_ALLOW=*":       "needs MORTISE_OIDC_CLIENT_ID",
		issuer + `MORTISE_OAUTH_SCOPE=a"b`:    "must be one scope",
		"MORTISE_OAUTH_ISSUER=http://id.test": "must be an https URL",
		"MORTISE_MAIL_FROM=ada@example.com":   "MORTISE_SMTP_URL",

		issuer + client + "MORTISE_OIDC_ALLOW=ada@example.com": "must list domains",
	} {
		said := testbed.StartFails(t, testbed.Options{Env: strings.Fields(settings)})
		if !strings.Contains(said, want) {
			t.Errorf("with %s the server said: %s", settings, said)
		}
	}
}
