package e2e

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mortise/mortise/internal/prerequisite"
	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

const mcpRemoteScript = "../bin/mcp-remote/node_modules/mcp-remote/dist/proxy.js"

// A proxiedSite is a server whose public URL has the path /agents.
type proxiedSite struct {
	url, username string
	// prefixOnly keeps the proxy from forwarding the metadata at the host's root.
	prefixOnly atomic.Bool
}

func behindProxy(t *testing.T, test func(*testing.T, *proxiedSite)) {
	testbed.RequireBrowser(t)
	t.Parallel()
	testdb.EachKind(t, func(t *testing.T, kind testdb.Kind) {
		t.Parallel()
		routes := http.NewServeMux()
		proxy := httptest.NewServer(routes)
		t.Cleanup(proxy.Close)
		site := &proxiedSite{url: proxy.URL + "/agents"}
		s := testbed.Start(t, testbed.Options{
			DatabaseURL: kind.Create(t),
			Env:         []string{onePluginOnly, "MORTISE_PUBLIC_URL=" + site.url},
		})
		site.username = s.Person().Username

		forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: parseLink(t, s.URL()).Host})
		routes.Handle("/agents/", forward)
		routes.Handle("/.well-known/oauth-authorization-server/agents", site.unlessPrefixOnly(forward))
		routes.Handle("/.well-known/oauth-protected-resource/agents/", site.unlessPrefixOnly(forward))
		test(t, site)
	})
}

func (s *proxiedSite) unlessPrefixOnly(forward http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.prefixOnly.Load() {
			http.NotFound(w, r)
			return
		}
		forward.ServeHTTP(w, r)
	}
}

// callThroughConsent connects and calls a tool, while the person signs in and
// consents at the address that the client comes up with.
func (s *proxiedSite) callThroughConsent(t *testing.T, transport mcp.Transport, address func() string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var result *mcp.CallToolResult
	done := make(chan error, 1)
	go func() {
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		session, err := client.Connect(ctx, transport, nil)
		if err == nil {
			result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "list_runs"})
			_ = session.Close()
		}
		done <- err
	}()
	testbed.Eventually(t, "the client asks for consent", func() bool { return address() != "" || len(done) > 0 })
	if len(done) > 0 {
		t.Fatalf("the client ended without asking for consent: %v", <-done)
	}

	testbed.NewBrowser(t).Open(address()).
		Fill("Username", s.username).Fill("Password", testbed.Password).Click("Sign in").
		Shows(s.username, "on your device").Click("Authorize")
	if err := <-done; err != nil || result.IsError {
		t.Fatalf("the call gave %+v, %v", result, err)
	}
}

// goClient returns the official SDK's transport, and the address that it asks
// to have opened.
func goClient(t *testing.T, endpoint string) (mcp.Transport, func() string) {
	answers := make(chan url.Values, 1)
	routes := http.NewServeMux()
	routes.HandleFunc("/callback", func(w http.ResponseWriter, r *http.Request) {
		answers <- r.URL.Query()
		_, _ = io.WriteString(w, "done")
	})
	callback := httptest.NewServer(routes)
	t.Cleanup(callback.Close)

	var address atomic.Value
	address.Store("")
	fetch := func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address.Store(args.URL)
		select {
		case got := <-answers:
			return &auth.AuthorizationResult{Code: got.Get("code"), State: got.Get("state"), Iss: got.Get("iss")}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{callback.URL + "/callback"}},
		},
		AuthorizationCodeFetcher: fetch,
	})
	if err != nil {
		t.Fatal(err)
	}
	transport := &mcp.StreamableClientTransport{Endpoint: endpoint, OAuthHandler: handler}
	return transport, func() string { return address.Load().(string) }
}

func TestGoSDKGoesFromTheURLAloneToAToolCall(t *testing.T) {
	behindProxy(t, func(t *testing.T, site *proxiedSite) {
		for _, path := range []string{"/mcp", "/api/mcp"} {
			metadata, err := oauthex.GetProtectedResourceMetadata(t.Context(),
				"http://"+parseLink(t, site.url).Host+"/.well-known/oauth-protected-resource/agents"+path,
				site.url+path, nil)
			if err != nil || metadata.AuthorizationServers[0] != site.url {
				t.Errorf("at the host's root the metadata of %s is %+v, %v", path, metadata, err)
			}
		}
		transport, address := goClient(t, site.url+"/api/mcp")
		site.callThroughConsent(t, transport, address)

		site.prefixOnly.Store(true)
		transport, address = goClient(t, site.url+"/mcp")
		site.callThroughConsent(t, transport, address)
	})
}

func TestMCPRemoteGoesFromTheURLAloneToAToolCall(t *testing.T) {
	if _, err := os.Stat(mcpRemoteScript); err != nil {
		prerequisite.Missing(t, "MORTISE_TEST_REQUIRE_MCP_REMOTE",
			errors.New("mcp-remote is not installed: run make mcp-remote"))
	}
	printed := regexp.MustCompile(`(http\S+/oauth/authorize\S+)\n`)
	behindProxy(t, func(t *testing.T, site *proxiedSite) {
		home := t.TempDir()
		log, err := os.Create(filepath.Join(home, "log"))
		if err != nil {
			t.Fatal(err)
		}
		readLog := func() string {
			content, _ := os.ReadFile(log.Name())
			return string(content)
		}
		defer func() {
			t.Log(readLog())
			_ = log.Close()
		}()

		command := exec.CommandContext(t.Context(), "node", mcpRemoteScript, site.url+"/api/mcp")
		// With nothing on its PATH, it cannot open a browser of its own.
		command.Env, command.Stderr = []string{"HOME=" + home, "PATH=" + home}, log
		site.callThroughConsent(t, &mcp.CommandTransport{Command: command}, func() string {
			if found := printed.FindStringSubmatch(readLog()); found != nil {
				return found[1]
			}
			return ""
		})
	})
}

func TestConsentPageSendsItsChoicesToAnApplicationsOwnScheme(t *testing.T) {
	testbed.RequireBrowser(t)
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		app := newOAuthApp(t, s, testbed.Args{"is_admin": true}).registered(testbed.Args{
			"client_name": "<b>Quill</b>", "redirect_uris": []string{"mortise-test://quill.editor/callback"},
		})
		b := testbed.NewBrowser(t).SignIn(s, app.browser.Username).Open(s.URL() + app.authorizePath())
		b.Shows("<b>Quill</b>", "mortise-test://quill.editor")
		// No page follows. A redirect that the policy blocks fails the test.
		b.Toggle("Read only").Toggle("Withhold administrator tools").Toggle("Authorize")
		testbed.Eventually(t, "the consent is listed", func() bool {
			return app.browser.Get("/applications").Get("applications.0").Exists()
		})
		app.browser.Get("/applications").OK().
			Expect("applications.0.read_only", true).Expect("applications.0.without_admin", true)
		requirePage(t, app.browser.Do(http.MethodGet, "/settings/applications", nil), http.StatusOK, "&lt;b&gt;Quill")
	})
}
