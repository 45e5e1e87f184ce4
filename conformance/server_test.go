package conformance

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// selectors holds the flag that picks each version's scenarios. The suite has
// no frozen list of requirements for the oldest.
var selectors = map[string]string{
	"2026-07-28": "--requirements",
	"2025-11-25": "--requirements",
	"2025-06-18": "--spec-version",
}

func TestServerScenarios(t *testing.T) {
	requireSuite(t)
	endpoint := serveFixture(t) + "/api/mcp"
	for version, selector := range selectors {
		t.Run(version, func(t *testing.T) {
			expected, err := filepath.Abs(filepath.Join("expected-failures", version+".yml"))
			if err != nil {
				t.Fatal(err)
			}
			run := suite(t, "server", "--url", endpoint, selector, version, "--expected-failures", expected)
			output, err := run.CombinedOutput()
			if err != nil {
				t.Fatalf("the suite ended with %v:\n%s", err, output)
			}
			_, summary, _ := strings.Cut(string(output), "=== SUMMARY ===")
			t.Log(summary)
		})
	}
}

// serveFixture starts a server with the fixture plugin, and returns the URL of
// a proxy that adds an agent's token, since the suite cannot send one. That is
// the server's public URL, so Host and Origin reach it unchanged.
func serveFixture(t *testing.T) string {
	t.Helper()
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	public := "http://" + proxy.Listener.Addr().String()

	s := testbed.Start(t, testbed.Options{Env: []string{"MORTISE_PUBLIC_URL=" + public}})
	s.Install(testbed.Build(t, "conformance/fixture")).OK()
	token := s.Agent().Token
	target, err := url.Parse(s.URL())
	if err != nil {
		t.Fatal(err)
	}

	forward := httputil.NewSingleHostReverseProxy(target)
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		forward.ServeHTTP(w, r)
	})
	proxy.Start()
	return public
}
