package e2e

import (
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestSignInsSentTogetherCannotOutrunTheLimitOfTheirAddress(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{Env: []string{onePluginOnly}})
	mistype := func() *testbed.Reply {
		return submitForm(s.Nobody(), "/sign-in", url.Values{"username": {testbed.Name("nobody")}, "password": {"x"}})
	}
	// Once the allowance is used up, it returns one attempt at a time.
	testbed.Eventually(t, "the address is held back", func() bool {
		return oauthAtOnce(mistype, mistype, mistype, mistype)[0].Status == http.StatusTooManyRequests
	})
	var answered int
	testbed.Eventually(t, "an attempt is allowed again", func() bool {
		for _, reply := range oauthAtOnce(slices.Repeat([]func() *testbed.Reply{mistype}, 20)...) {
			if reply.Status == http.StatusUnauthorized {
				answered++
			}
		}
		return answered > 0
	})
	if answered > 10 {
		t.Errorf("%d of 20 guesses were answered", answered)
	}
}
