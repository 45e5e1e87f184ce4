package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func consoleForm(action string, fields url.Values) url.Values {
	fields.Set("_action", action)
	fields.Set("idempotency_key", testbed.Name("key"))
	return fields
}

func TestSignInReturnsOnlyToThisSite(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const wanted = "/automation/runs?state=failed"
		requireRedirect(t, s.Nobody().Do(http.MethodGet, wanted, nil), "/sign-in?next="+url.QueryEscape(wanted))

		form := url.Values{"username": {s.Person().Username}, "password": {"a wrong guess"}, "next": {wanted}}
		requirePage(t, submitForm(s.Nobody(), "/sign-in", form), http.StatusUnauthorized, `value="`+wanted+`"`)
		form.Set("password", testbed.Password)
		entered, browser := submitForm(s.Nobody(), "/sign-in", form), s.Nobody()
		requireRedirect(t, entered, wanted)

		browser.Cookies = entered.Cookies
		for _, next := range []string{
			"https://example.com/", "//example.com", `/\example.com`, "/\t/example.com", "javascript:alert(1)",
			"/../outside", "/%2e%2e/outside", `/#/../\example.com`,
		} {
			requireRedirect(t, browser.Do(http.MethodGet, "/sign-in?next="+url.QueryEscape(next), nil), "/")
		}
	})
}

func TestFormSentTwiceActsOnce(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		browser := s.SignIn(s.Person().Username, testbed.Password)
		form := consoleForm("create-token", url.Values{"name": {"twice"}})
		requirePage(t, submitForm(browser, "/settings/tokens", form), http.StatusOK, "mtp_")
		repeat := submitForm(browser, "/settings/tokens", form)
		requirePage(t, repeat, http.StatusOK, "done already")
		if strings.Contains(repeat.Body, "mtp_") {
			t.Error("the repeat shows a secret")
		}

		form.Del("idempotency_key")
		requirePage(t, submitForm(browser, "/settings/tokens", form), http.StatusBadRequest, "load the page again")
		browser.Get("/tokens").OK().Expect(`tokens.#(name=="twice")#.name`, []string{"twice"})
	})
}

func TestPagesAndFormsExistOnlyWithTheirTools(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		browser, agent := s.SignIn(s.Person().Username, testbed.Password), s.Agent()
		run := agent.Mutate("runs.start.v1", testbed.Args{"purpose": "keep a secret"}).Text("run_id")
		for _, path := range []string{
			"/automation/agents", "/automation/agents/" + agent.Name, "/automation/runs/" + run,
			"/users", "/users/admin", "/audit", "/channels/" + s.Channel(),
		} {
			browser.Do(http.MethodGet, path, nil).HasStatus(http.StatusNotFound)
		}

		revocation := consoleForm("revoke-agent", url.Values{"name": {agent.Name}, "_confirmed": {"yes"}})
		submitForm(browser, "/automation/agents/"+agent.Name, revocation).HasStatus(http.StatusNotFound)
		submitForm(browser, "/settings/tokens", revocation).HasStatus(http.StatusBadRequest)
		agent.Call("runs.list.v1", nil).OK()
	})
}

func TestConsoleNamesWhatIsWrongWithAnAddressOrAField(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		browser := s.SignIn(s.Person(testbed.Args{"is_admin": true}).Username, testbed.Password)
		requirePage(t, browser.Do(http.MethodGet, "/users/%ff", nil), http.StatusBadRequest, "not valid UTF-8")
		requirePage(t, browser.Do(http.MethodGet, "/channels?cursor=x", nil), http.StatusBadRequest, "ursor")
		requirePage(t, browser.Do(http.MethodGet, "/audit?since=soon", nil), http.StatusOK, "is not a date")

		form := consoleForm("create-user", url.Values{"username": {"a\x00b"}, "password": {"not sent back"}})
		refused := submitForm(browser, "/users", form)
		requirePage(t, refused, http.StatusBadRequest, "NUL")
		if strings.Contains(refused.Body, "not sent back") {
			t.Error("the refused form holds its password")
		}
	})
}

var nextPageLink = regexp.MustCompile(`href="([^"]+)" rel="next"`)

func TestNextPageKeepsTheFilters(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		browser, agent := s.SignIn(s.Person(testbed.Args{"is_admin": true}).Username, testbed.Password), s.Agent()
		agent.Mutate("runs.start.v1", testbed.Args{"purpose": "the oldest"}).OK()
		for range 50 {
			agent.Mutate("runs.start.v1", testbed.Args{"purpose": "a later one"}).OK()
		}
		first := browser.Do(http.MethodGet, "/automation/runs?agent="+agent.Name, nil)
		link := nextPageLink.FindStringSubmatch(first.Body)
		if link == nil {
			t.Fatalf("want a link to the next page; %v", first)
		}
		second := browser.Do(http.MethodGet, html.UnescapeString(link[1]), nil)
		requirePage(t, second, http.StatusOK, "the oldest", "First page", agent.Name)
	})
}
