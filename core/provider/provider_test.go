package provider

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testprovider"
)

var access = testprovider.Claims{"sub": "bot", "aud": "urn:mortise", "scope": "mcp"}

// A rig is a Provider whose clock a test moves, and the provider that it believes.
type rig struct {
	*Provider
	t       *testing.T
	outside *testprovider.Provider
	elapsed atomic.Int64
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, outside: testprovider.Start(t)}
	var err error
	if r.Provider, err = New(optionsFor(r.outside.Issuer())); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	r.now = func() time.Time { return start.Add(time.Duration(r.elapsed.Load())) }
	return r
}

func optionsFor(issuer string) Options {
	return Options{
		Issuer:      issuer,
		Resources:   []string{"urn:mortise"},
		Scope:       "mcp",
		ClientID:    testprovider.ClientID,
		CallbackURL: "http://127.0.0.1/callback",
		SealKey:     make([]byte, 32),
		Log:         hclog.NewNullLogger(),
	}
}

func (r *rig) pass(d time.Duration) { r.elapsed.Add(int64(d)) }

// expect checks the code of a token's refusal, which is "" for a good one.
func (r *rig) expect(token string, want fault.Code) {
	r.t.Helper()
	_, err := r.VerifyAccess(r.t.Context(), token)
	if want == "" && err != nil || want != "" && !fault.Is(err, want) {
		r.t.Errorf("want the code %q, got: %v", want, err)
	}
}

// A countingKey counts the signatures that it is asked about, and accepts all.
type countingKey struct{ checks int }

func (k *countingKey) VerifyPayload([]byte, []byte, jose.SignatureAlgorithm) error {
	k.checks++
	return nil
}

func TestUnchangedTokenCostsOneSignatureCheck(t *testing.T) {
	r := newRig(t)
	pub, err := r.mirror.current(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	key := &countingKey{}
	pub.keys[0].Key = key

	first, second := r.outside.Token(access), r.outside.Token(access, testprovider.Claims{"jti": "second"})
	for range 100 {
		r.expect(first, "")
		r.expect(second, "")
	}
	if key.checks != 2 {
		t.Errorf("two tokens cost %d signature checks", key.checks)
	}
}

func TestRememberedTokenStopsAtItsExpiry(t *testing.T) {
	r := newRig(t)
	token := r.outside.Token(access, testprovider.Claims{"exp": r.now().Add(time.Minute).Unix()})
	r.expect(token, "")
	r.pass(time.Minute)
	r.expect(token, fault.Unauthenticated)
}

func TestWithdrawnKeyStopsEvenIfItsIDIsReused(t *testing.T) {
	r := newRig(t)
	token := r.outside.Token(access)
	r.expect(token, "")

	successor := r.outside.NewKey()
	successor.Kid = r.outside.Key().Kid
	r.outside.Rotate(successor)
	r.pass(freshFor)
	r.expect(token, fault.Unauthenticated)
	r.expect(r.outside.Token(access), "")
}

func TestUnknownKeyIDsNeitherFloodTheProviderNorHideARotation(t *testing.T) {
	r := newRig(t)
	r.expect(r.outside.Token(access), "")
	stranger := r.outside.NewKey()

	const intervals = 3
	for round := range intervals {
		var flood sync.WaitGroup
		for i := range 40 {
			stranger.Kid = strconv.Itoa(100*round + i)
			token := r.outside.TokenBy(stranger, access)
			flood.Go(func() { r.expect(token, fault.Unauthenticated) })
		}
		flood.Wait()
		r.pass(doubtInterval)
	}
	if fetches := r.outside.KeyFetches(); fetches > doubtBurst+intervals {
		t.Errorf("the keys were fetched %d times", fetches)
	}

	r.outside.Rotate(r.outside.NewKey())
	r.expect(r.outside.Token(access), "")
}

func TestFailingProviderIsAskedLessAndLessOftenUntilItRecovers(t *testing.T) {
	r := newRig(t)
	token := r.outside.Token(access)
	r.outside.Become(testprovider.Failing)
	for range 120 {
		r.expect(token, fault.Unavailable)
		r.pass(time.Second / 2)
	}
	// At 0, 1, 3, 7, 15 and 31 seconds.
	if requests := r.outside.Requests(); requests != 6 {
		t.Errorf("the provider got %d requests in a minute", requests)
	}

	r.outside.Become(testprovider.Up)
	r.pass(longestBackOff)
	r.expect(token, "")
}

func TestKnownKeysOutlastAnOutageForADay(t *testing.T) {
	r := newRig(t)
	token := r.outside.Token(access)
	r.expect(token, "")

	r.outside.Become(testprovider.Failing)
	r.pass(usableFor - time.Minute)
	r.expect(token, "")
	r.expect(r.outside.Token(access, testprovider.Claims{"jti": "new"}), "")
	r.expect(r.outside.TokenBy(r.outside.NewKey(), access), fault.Unavailable)
	r.pass(time.Minute)
	r.expect(token, fault.Unavailable)
}

func TestSignInRunsOutOfTime(t *testing.T) {
	r := newRig(t)
	departure, err := r.Begin(t.Context(), "/")
	if err != nil {
		t.Fatal(err)
	}
	back := r.outside.SignIn(departure.URL, testprovider.User{Subject: "ada"})
	r.pass(attemptLifetime + time.Second)
	if _, err := r.Finish(t.Context(), departure.Ticket, back.Query()); err == nil ||
		!strings.Contains(err.Error(), "took too long") {
		t.Errorf("a late sign-in gave: %v", err)
	}
}

func TestIssuerNeedsHTTPSExceptOnLoopback(t *testing.T) {
	for issuer, good := range map[string]bool{
		"https://id.example.com/realms/a/": true,
		"http://localhost:1411":            true,
		"http://[::1]:1411":                true,
		"http://id.example.com":            false,
		"http://localhost.example.com":     false,
		"id.example.com":                   false,
		"https://":                         false,
		"https://ada@id.example.com":       false,
		"https://id.example.com?realm=a":   false,
	} {
		if _, err := New(optionsFor(issuer)); (err == nil) != good {
			t.Errorf("%s gave: %v", issuer, err)
		}
	}
}

func TestHTTPSIssuerCannotLeadToPlainHTTP(t *testing.T) {
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	response, err := newClient(&url.URL{Scheme: "https"}).Get(plain.URL)
	if err == nil {
		response.Body.Close()
		t.Error("the request was sent")
	}
}
