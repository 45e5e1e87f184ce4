package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

const printedLink = `http\S+/set-password\?token=\S+`

// submitForm posts a form as a browser does from one of the server's own pages.
func submitForm(browser *testbed.Caller, path string, form url.Values) *testbed.Reply {
	return browser.With("Content-Type", "application/x-www-form-urlencoded").Do(http.MethodPost, path, form.Encode())
}

func parseLink(t *testing.T, link string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func submitPassword(browser *testbed.Caller, link *url.URL, password, confirmation string) *testbed.Reply {
	return submitForm(browser, link.Path, url.Values{
		"token":        {link.Query().Get("token")},
		"password":     {password},
		"confirmation": {confirmation},
	})
}

func requirePage(t *testing.T, reply *testbed.Reply, status int, words ...string) {
	t.Helper()
	requireMentions(t, reply.HasStatus(status).Body, words...)
}

func requireRedirect(t *testing.T, reply *testbed.Reply, path string) {
	t.Helper()
	if reply.Status != http.StatusSeeOther || reply.Header.Get("Location") != path {
		t.Fatalf("want a redirect to %s, got one to %q; %v", path, reply.Header.Get("Location"), reply)
	}
}

func TestFirstStartLinkSetsThePasswordOnce(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		link := parseLink(t, awaitPrinted(t, s, printedLink, 1))
		browser := s.Nobody()
		requirePage(t, browser.Do(http.MethodGet, link.RequestURI(), nil), http.StatusOK, "<strong>admin</strong>")

		// Neither opening the link nor a refused password uses it up.
		requirePage(t, submitPassword(browser, link, "long enough", "lnog enough"), http.StatusBadRequest, "differ")
		requirePage(t, submitPassword(browser, link, "short", "short"), http.StatusBadRequest, "8 to 256")

		accepted := submitPassword(browser, link, "long enough", "long enough")
		requireRedirect(t, accepted, "/")
		browser.Cookies = accepted.Cookies
		requirePage(t, browser.Do(http.MethodGet, "/", nil), http.StatusOK, s.URL()+"/api/mcp", "Register an agent")

		requirePage(t, s.Nobody().Do(http.MethodGet, link.RequestURI(), nil), http.StatusGone, "reset-password")
		requirePage(t, submitPassword(s.Nobody(), link, "another one", "another one"), http.StatusGone)
		s.SignIn("admin", "long enough")
	}, onePluginOnly)
}

func TestResetPasswordWorksWithTheServerRunningOrStopped(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		printed := operate(t, s, "user", "reset-password")
		requireMentions(t, printed, s.URL()+"/set-password")
		requireRedirect(t, submitPassword(s.Nobody(), parseLink(t, printed), "the first one", "the first one"), "/")
		earlier := s.SignIn("admin", "the first one")

		s.Stop()
		link := parseLink(t, operate(t, s, "user", "reset-password", "admin"))
		s.Restart()
		requireRedirect(t, submitPassword(s.Nobody(), link, "the second one", "the second one"), "/")
		s.SignIn("admin", "the second one")
		earlier.Get("/me").Fails("unauthenticated")
	}, onePluginOnly)
}

func TestPersonSignsInAndOut(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		person, browser := s.Person(), s.Nobody()
		requireRedirect(t, browser.Do(http.MethodGet, "/", nil), "/sign-in")
		requireRedirect(t, person.Do(http.MethodGet, "/", nil), "/sign-in")

		form := url.Values{"username": {person.Username}, "password": {"a wrong guess"}}
		requirePage(t, submitForm(browser, "/sign-in", form), http.StatusUnauthorized, `role="alert"`, person.Username)

		form.Set("password", testbed.Password)
		entered := submitForm(browser, "/sign-in", form)
		requireRedirect(t, entered, "/")
		browser.Cookies = entered.Cookies
		home := browser.Do(http.MethodGet, "/", nil)
		requirePage(t, home, http.StatusOK, person.Username, "send_chat_message")
		if strings.Contains(home.Body, "admin_") {
			t.Error("the home page shows administrators' tools to somebody else")
		}

		// The browser keeps sending its cookie, so it is the server that forgot it.
		requireRedirect(t, submitForm(browser, "/sign-out", nil), "/sign-in")
		requireRedirect(t, browser.Do(http.MethodGet, "/", nil), "/sign-in")
	})
}

func TestConsoleRefusesFormsFromOtherSites(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		browser := s.SignIn(s.Person().Username, testbed.Password)
		for _, from := range []string{"cross-site", "same-site"} {
			refused := submitForm(browser.With("Sec-Fetch-Site", from), "/sign-out", nil)
			requirePage(t, refused, http.StatusForbidden, "another site")
		}
		browser.Get("/me").OK()
	})
}

func TestConsoleShowsBadInputAsText(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		browser := s.Nobody()
		hostile := submitForm(browser, "/sign-in", url.Values{"username": {`"><script>`}, "password": {"a guess"}})
		requirePage(t, hostile, http.StatusUnauthorized, "&#34;&gt;&lt;script&gt;")

		huge := url.Values{"username": {strings.Repeat("a", 64<<10)}}
		requirePage(t, submitForm(browser, "/sign-in", huge), http.StatusRequestEntityTooLarge, "64 KiB")
		requirePage(t, browser.Do(http.MethodGet, "/set-password?token=%zz", nil), http.StatusBadRequest, "malformed")
		requirePage(t, browser.Do(http.MethodGet, "/set-password?token=%00%ff", nil), http.StatusGone)
		requirePage(t, browser.Do(http.MethodGet, "/nowhere", nil), http.StatusNotFound, "no page")
	})
}

func TestPagesUnderAPathPrefixAreWholeAndLockedDown(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{
		Env: []string{"MORTISE_PUBLIC_URL=https://example.com/agents", onePluginOnly},
	})
	link := parseLink(t, awaitPrinted(t, s, printedLink, 1))
	browser := s.Nobody().With("Host", "example.com").With("Origin", "https://example.com")

	requireRedirect(t, browser.Do(http.MethodGet, "/agents", nil), "/agents/sign-in")
	checkPrefixedPage(t, browser, "/agents/sign-in")
	checkPrefixedPage(t, browser, link.RequestURI())

	accepted := submitPassword(browser, link, "long enough", "long enough")
	requireRedirect(t, accepted, "/agents/")
	browser.Cookies = accepted.Cookies
	name := s.Agent().Name
	for _, path := range []string{
		"/", "/channels", "/automation/agents", "/automation/agents/" + name, "/automation/runs",
		"/users", "/users/admin", "/settings/profile", "/settings/tokens", "/settings/applications",
		"/automation/targets", "/automation/failed-deliveries",
		"/approvals", "/tools", "/tools/me.get.v1", "/plugins", "/plugins/channels",
	} {
		checkPrefixedPage(t, browser, "/agents"+path)
	}
	saved := submitForm(browser, "/agents/settings/profile", consoleForm("save-profile", url.Values{}))
	requireRedirect(t, saved, "/agents/settings/profile")
	requireRedirect(t, browser.Do(http.MethodGet, "/agents/sign-in?next=/users", nil), "/agents/users")

	// The plugin that has the audit log is off.
	browser.Do(http.MethodGet, "/agents/audit", nil).HasStatus(http.StatusNotFound)
}

var (
	pageAddress = regexp.MustCompile(`(?:href|src|action)="([^"#]+)"`)
	inlineCode  = regexp.MustCompile(`<script>|[^>]</script>|<style| style=| on\w+=`)
)

func checkPrefixedPage(t *testing.T, browser *testbed.Caller, path string) {
	t.Helper()
	page := browser.Do(http.MethodGet, path, nil)
	requirePage(t, page, http.StatusOK, "console.css")
	requireMentions(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	requireMentions(t, page.Header.Get("Referrer-Policy"), "strict-origin")
	requireMentions(t, page.Header.Get("Cache-Control"), "no-store")
	if code := inlineCode.FindString(page.Body); code != "" {
		t.Errorf("%s has %q, which its policy blocks", path, code)
	}
	for _, match := range pageAddress.FindAllStringSubmatch(page.Body, -1) {
		address := match[1]
		if !strings.HasPrefix(address, "/agents/") {
			t.Errorf("%s refers to %s, outside the prefix", path, address)
		}
		if strings.Contains(address, "/assets/") {
			browser.Do(http.MethodGet, address, nil).HasStatus(http.StatusOK)
		}
	}
}
