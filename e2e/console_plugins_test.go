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

// beyondFloats is the least whole number that a float64 rounds.
const beyondFloats = "9007199254740993"

// startWithMirror returns a server that has testdata/mirror, and an administrator's username.
func startWithMirror(t *testing.T) (*testbed.Server, string) {
	t.Helper()
	s := testbed.Start(t, testbed.Options{})
	s.Install(testbed.Build(t, "e2e/testdata/mirror")).OK()
	return s, s.Person(testbed.Args{"is_admin": true}).Username
}

// sheetForm returns a form with these pairs of a property's name and what is typed for it.
func sheetForm(action string, pairs ...string) url.Values {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set("_value."+pairs[i], pairs[i+1])
	}
	return consoleForm(action, form)
}

func requireNoMention(t *testing.T, page *testbed.Reply, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(page.Body, word) {
			t.Errorf("the page holds %q", word)
		}
	}
}

var shownResult = regexp.MustCompile(`(?s)<pre id="result".*?<code>(.*?)</code>`)

func requireResult(t *testing.T, page *testbed.Reply, want string) {
	t.Helper()
	match := shownResult.FindStringSubmatch(page.HasStatus(http.StatusOK).Body)
	if match == nil {
		t.Fatalf("want a result; %v", page)
	}
	if got := strings.Join(strings.Fields(html.UnescapeString(match[1])), ""); got != want {
		t.Errorf("the result is %s, want %s", got, want)
	}
}

func TestExplorerCallsAnyToolAndKeepsItsTextInert(t *testing.T) {
	t.Parallel()
	s, admin := startWithMirror(t)
	browser := s.SignIn(s.Person().Username, testbed.Password)
	const show, smash = "/tools/mirror.show.v1", "/tools/mirror.smash.v1"

	called := submitForm(browser, show, sheetForm("call-tool",
		"text", "it's\r\n<script>\u200b", "count", beyondFloats, "flipped", "false", "side", `"left"`,
		"tags", "a\r\n\r\n b", "sizes", "1\r\n"+beyondFloats, "labels", `{"k": "v"}`, "password", "hunter2222"))
	requireResult(t, called, `{"text":"it's\n<script>\u200b","count":`+beyondFloats+`,"flipped":false,"side":"left",`+
		`"tags":["a","b"],"sizes":[1,`+beyondFloats+`],"labels":{"k":"v"}}`)
	requireMentions(t, html.UnescapeString(called.Body), "curl "+s.URL()+"/api/v1"+show, `"text":"it'\''s\n`)
	requireNoMention(t, called, "hunter2222", "<script>", "\u202e")

	requirePage(t, submitForm(browser, show, sheetForm("call-tool")), http.StatusBadRequest, "text is required")
	slip := submitForm(browser, show, sheetForm("call-tool", "text", "kept", "labels", `{"k"`))
	requirePage(t, slip, http.StatusBadRequest, "labels is not valid JSON", "kept</textarea>")

	form := sheetForm("call-tool")
	requirePage(t, submitForm(browser, smash, form), http.StatusBadRequest, "confirmation_required")
	form.Set("_confirmed", "yes")
	requireResult(t, submitForm(browser, smash, form), "{}")

	form = sheetForm("call-tool", "name", "explored")
	requirePage(t, submitForm(browser, "/tools/tokens.create.v1", form), http.StatusOK, "mtp_")
	repeat := submitForm(browser, "/tools/tokens.create.v1", form)
	requirePage(t, repeat, http.StatusOK, "done already")
	requireNoMention(t, repeat, "mtp_")

	requireNoMention(t, browser.Do(http.MethodGet, "/tools", nil), "users.list.v1")
	for _, path := range []string{"/tools/users.list.v1", "/plugins", "/plugins/mirror"} {
		browser.Do(http.MethodGet, path, nil).HasStatus(http.StatusNotFound)
	}
	browser = s.SignIn(admin, testbed.Password)
	for _, path := range []string{"/tools?query=MIRROR", show, "/plugins", "/plugins/mirror"} {
		page := browser.Do(http.MethodGet, path, nil)
		requirePage(t, page, http.StatusOK, "&lt;script&gt;")
		requireNoMention(t, page, "<script>", "<img src=x", "\u202e")
	}
}

func TestPluginIsConfiguredAndSwitchedWithoutScript(t *testing.T) {
	testbed.RequireBrowser(t)
	t.Parallel()
	s, admin := startWithMirror(t)
	agent := s.Agent()
	settings := func() *testbed.Reply { return s.Admin.Call("mirror.settings.v1", nil).OK() }
	configure := func(values testbed.Args) {
		s.Admin.Patch("/plugins/mirror", testbed.Args{"settings": values}).OK()
	}
	configure(testbed.Args{"motto": "\nfirst\nsecond"})

	b := testbed.NewBrowser(t).WithoutScript().SignIn(s, admin).Click("Plugins").Click("mirror").Shows("Never run")
	b.Fill("token", "a-long-secret").Fill("width", beyondFloats).Fill("rooms", "hall\nattic").Click("Save settings")
	b.Shows("The settings are saved.")
	settings().Expect("rooms", []string{"hall", "attic"}).Expect("motto", "\nfirst\nsecond")
	page := s.SignIn(admin, testbed.Password).Do(http.MethodGet, "/plugins/mirror", nil)
	requirePage(t, page, http.StatusOK, `value="`+beyondFloats+`"`)
	requireNoMention(t, page, "a-long-secret")

	// What is not edited stays, even if somebody has changed it meanwhile.
	configure(testbed.Args{"motto": "newer"})
	b.Fill("width", "wide").Click("Save settings").Shows("width is not a number")
	b.Fill("width", "").Click("Save settings")
	settings().Expect("token", "a-long-secret").Expect("motto", "newer").Expect("[width]", []string{})
	b.Toggle("Remove token").Click("Save settings")
	settings().Expect("[token]", []string{})

	b.Fill("Schedules run as", agent.Username).Fill("Opened tools", "mirror.*").Click("Save grants")
	s.Admin.Get("/plugins/mirror").Expect("plugin.run_as", agent.Username).Expect("plugin.open", []string{"mirror.*"})
	b.Fill("Schedules run as", "").Fill("Opened tools", "").Click("Save grants")
	s.Admin.Get("/plugins/mirror").Expect("[plugin.run_as]", []string{}).Expect("plugin.open", []string{})

	b.Click("mirror is enabled").Click("Disable plugin").Shows("Disabled", "No tools now")
	s.Admin.Call("mirror.settings.v1", nil).Fails(testbed.UnknownTool)
	b.Click("mirror is enabled").Shows("Running")
	settings()
}

func TestOwnerDecidesWhatAPolicyHolds(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		admin := s.SignIn(s.Person(testbed.Args{"is_admin": true}).Username, testbed.Password)
		person := s.Person()
		agent, owner := s.Agent(testbed.Args{"owner": person.Username}), s.SignIn(person.Username, testbed.Password)

		path := "/automation/agents/" + agent.Name
		policy := sheetForm("save-policy", "approve", "runs.start.*", "deny", "mesages.*", "rate_limit", "0")
		policy.Set("name", agent.Name)
		requireRedirect(t, submitForm(admin, path, policy), path)
		requirePage(t, admin.Do(http.MethodGet, path, nil), http.StatusOK,
			`class="pattern">mesages.*`, "runs.start.*</textarea>", `value="0"`)

		for decision, state := range map[string]string{"approve-call": "Used", "deny-call": "Denied"} {
			start := testbed.Args{"purpose": "<b>\u202e", "idempotency_key": decision}
			agent.Call("runs.start.v1", start).Fails("approval_pending")
			requirePage(t, owner.Do(http.MethodGet, "/tools", nil), http.StatusOK, `Waiting for you">1<`)
			requirePage(t, owner.Do(http.MethodGet, "/approvals", nil), http.StatusOK, `&lt;b&gt;\u202e`)

			form := consoleForm(decision, url.Values{"id": {owner.Get("/approvals").Text("approvals.0.id")}})
			stranger := s.SignIn(s.Person().Username, testbed.Password)
			requirePage(t, submitForm(stranger, "/approvals", form), http.StatusNotFound, "Nothing waits")
			requireRedirect(t, submitForm(owner, "/approvals", form), "/approvals")
			if reply := agent.Call("runs.start.v1", start); reply.Succeeded() != (state == "Used") {
				t.Errorf("after %s: %v", decision, reply)
			}
			settled := owner.Do(http.MethodGet, "/approvals?settled=true", nil)
			requirePage(t, settled, http.StatusOK, state, "Decided by "+person.Username)
			requireNoMention(t, settled, "Waiting for you")
		}
	})
}
