package e2e

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// consolePool is on SQLite alone, since a page reaches the database only
// through tools that other tests run on both.
var consolePool testbed.Pool

func consoleServer(t *testing.T) *testbed.Server {
	t.Helper()
	testbed.RequireBrowser(t)
	t.Parallel()
	return consolePool.On(t, testdb.SQLite)
}

func TestBrowserSignsInAndOut(t *testing.T) {
	s := consoleServer(t)
	person := s.Person()
	b := testbed.NewBrowser(t).SignIn(s, person.Username).Shows(person.Username, s.URL()+"/api/mcp")
	b.Click("Sign out").Open(s.URL()).Lacks(person.Username)
}

// browseAs returns a browser in which a new person has signed in.
func browseAs(t *testing.T, s *testbed.Server, fields ...testbed.Args) (*testbed.Browser, *testbed.Caller) {
	t.Helper()
	person := s.Person(fields...)
	return testbed.NewBrowser(t).SignIn(s, person.Username), person
}

func browseAsAdministrator(t *testing.T, s *testbed.Server) *testbed.Browser {
	t.Helper()
	b, _ := browseAs(t, s, testbed.Args{"is_admin": true})
	return b
}

func shownSecret(b *testbed.Browser) string { return b.Text("#secret code") }

func TestAgentIsManagedWithoutScript(t *testing.T) {
	s := consoleServer(t)
	name, channel := testbed.Name("bot"), s.Channel()
	post := testbed.Args{"channel": channel, "text": "hello"}
	b := browseAsAdministrator(t, s).WithoutScript()

	b.Click("Agents").Fill("Name", name).Click("Register").Shows("claude mcp add").Lacks("Copy\n")
	agent := s.As(shownSecret(b))
	b.Reload().Shows("done already").Lacks(agent.Token)
	agent.Mutate("messages.publish.v1", post).Fails("not_found")

	grant := "agent-" + name + " in #" + channel
	b.Click("Done").Fill("Channel", channel).Click("Give role").Shows("The role is given.")
	b.Reload().Lacks("The role is given.")
	agent.Mutate("messages.publish.v1", post).Fails("forbidden")
	b.Fill("Role of "+grant, "operator").Click("Save the role of " + grant)
	agent.Mutate("messages.publish.v1", post).OK()
	b.Click("Remove agent-" + name + " from #" + channel).Click("Remove").Shows("No channels yet")

	b.Click("Replace token").Click("Replace token")
	renewed := s.As(shownSecret(b))
	agent.Call("runs.list.v1", nil).HasStatus(http.StatusUnauthorized)

	b.Click("Done").Click("Revoke").Shows("Revoke agent-" + name + "?").Click("Cancel")
	renewed.Call("runs.list.v1", nil).OK()
	b.Click("Revoke").Click("Revoke agent").Shows("Revoked").Lacks("Replace token")
	renewed.Call("runs.list.v1", nil).HasStatus(http.StatusUnauthorized)
}

func TestPersonManagesTheirOwnSettings(t *testing.T) {
	s := consoleServer(t)
	b, person := browseAs(t, s)
	b.Lacks("Agents", "Users", "Audit")

	b.Click("Profile").Fill("Display name", "Ada").Click("Save").Shows("Your profile is saved.")
	person.Get("/me").OK().Expect("user.display_name", "Ada")
	for _, attempt := range [][3]string{
		{testbed.Password, "a slip of mine", "The two passwords differ."},
		{"a wrong guess", "a new password", "Current password is wrong."},
		{testbed.Password, "a new password", "Your password is changed"},
	} {
		b.Fill("Current password", attempt[0]).Fill("New password", "a new password")
		b.Fill("New password again", attempt[1]).Click("Change password").Shows(attempt[2])
	}
	s.SignIn(person.Username, "a new password")

	// No scope is refused, and not taken to mean all. The form keeps what it held.
	b.Click("Tokens").Fill("Name", "laptop").Toggle("mortise:mcp").Toggle("repo:read").Toggle("repo:write")
	b.Click("Create").Shows("Scopes must not be empty.").Toggle("repo:read").Click("Create").Shows("“laptop”")
	reader := s.As(shownSecret(b))
	reader.Get("/me").OK()
	reader.Post("/channels", testbed.Args{"name": testbed.Name("channel")}).Fails("forbidden")
	b.Click("Done").Click("Revoke laptop").Click("Revoke token").Lacks("laptop")
	reader.Get("/me").Fails("unauthenticated")
}

func TestRevokedApplicationStopsAtOnce(t *testing.T) {
	s := consoleServer(t)
	app := newOAuthApp(t, s)
	tokens := app.signIn("read_only=on")

	b := testbed.NewBrowser(t).SignIn(s, app.browser.Username)
	b.Click("Tokens").Shows("Quill", "OAuth", "Expires in 8 hours")
	b.Click("Applications").Shows("app.example", "Read-only").Click("Revoke Quill")
	app.holder(tokens).Get("/me").OK()
	b.Click("Revoke application").Shows("No applications yet")
	app.holder(tokens).Get("/me").Fails("unauthenticated")
	requireOAuthError(t, app.refresh(tokens), "invalid_grant")
}

func TestPersonCreatesAChannelAndManagesItsMembers(t *testing.T) {
	s := consoleServer(t)
	b, owner := browseAs(t, s)
	name, guest := testbed.Name("channel"), s.Person()

	b.Click("Channels").Fill("Name", name).Click("Create")
	s.As(shownSecret(b)).Post("/notifications", `{"text":"Hello from curl"}`).OK()
	b.Click("Done").Fill("Username", "nobody-at-all").Click("Give role").Shows("nobody-at-all")
	b.Fill("Username", guest.Username).Fill("Role", "channel_admin").Click("Give role")
	b.Click("Leave " + name).Click("Leave").Shows("You have left").Lacks(name)

	guest.Get("/channels/"+name+"/members").OK().Expect("members.#.username", []string{guest.Username})
	owner.Get("/channels/" + name + "/members").Fails("not_found")
}

func TestAdministratorManagesAPerson(t *testing.T) {
	s := consoleServer(t)
	b, name := browseAsAdministrator(t, s), testbed.Name("newcomer")
	b.Click("Users").Fill("Username", name).Click("Add").Shows("The account is created.")
	b.Open(s.URL() + "/users/" + name).Click("Make password link")

	newcomer := testbed.NewBrowser(t).Open(shownSecret(b))
	newcomer.Fill("New password", testbed.Password).Fill("New password again", testbed.Password)
	newcomer.Click("Set password and sign in").Lacks("Audit")

	b.Click("Done").Click("Make administrator").Click("Make administrator")
	newcomer.Reload().Click("Audit")
	b.Click("Remove rights").Click("Remove rights")
	newcomer.Reload().Shows("There is no page at this address.")
	b.Click("End sign-ins").Click("End sign-ins")
	newcomer.Reload().Shows("Sign in")

	b.Click("Disable").Click("Disable account").Shows("Disabled")
	newcomer.SignIn(s, name).Lacks("Sign out")
	b.Click("Enable")
	newcomer.SignIn(s, name).Shows("Sign out")
}

func TestAuditLeadsToARunsTimeline(t *testing.T) {
	s := consoleServer(t)
	agent := s.Agent()
	started := agent.Mutate("runs.start.v1", testbed.Args{"purpose": "Find the leak"})
	run := testbed.Args{"run_id": started.Text("run_id")}
	agent.Mutate("runs.record.v1", run.With("summary", "It is the cache")).OK()
	agent.Mutate("messages.publish.v1", testbed.Args{"channel": s.Channel(), "text": "hello"}).Fails("not_found")

	b := browseAsAdministrator(t, s).Click("Audit").Fill("Who", "nobody-at-all").Click("Filter")
	b.Shows("There is no person or agent").Fill("Who", agent.Username).Fill("Outcome", "refused").Click("Filter")
	b.Shows("messages.publish.v1", "Not found").Lacks("runs.start.v1")
	b.Fill("Outcome", "").Fill("To (UTC)", "2001-01-01").Click("Filter").Shows("Nothing matches")
	b.Fill("To (UTC)", time.Now().UTC().Format(time.DateOnly)).Click("Filter")
	b.Click("See the run").Shows("Find the leak", "It is the cache", "Still running").Lacks(" UTC")

	agent.Mutate("runs.finish.v1", run.With("state", "failed")).OK()
	b.Reload().Shows("Failed").Lacks("Still running")
	b.Click(agent.Username).Click("All its runs").Shows("Find the leak")
	b.Fill("State", "completed").Click("Filter").Shows("No runs to show")
}

const (
	hostileMarkup = `"><script>throw 1</script><img src=x onerror=alert(1)>[a](javascript:alert(1))`
	hostileText   = hostileMarkup + "\u202egpj.exe"
	renderedText  = hostileMarkup + "\ufffdgpj.exe"
)

func requireInert(t *testing.T, b *testbed.Browser) {
	t.Helper()
	b.Shows(renderedText).Lacks("\u202e")
	const injected = `document.querySelectorAll('main img, main script:not([src]), [href^="javascript:"]').length`
	if count := testbed.Perform(b, chromedp.Evaluate[int](injected)); count > 0 {
		t.Errorf("%s has %d elements that came from text", b.URL(), count)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	s := consoleServer(t)
	described := testbed.Args{"display_name": hostileText, "description": hostileText}
	b, person := browseAs(t, s, testbed.Args{"is_admin": true, "display_name": hostileText})
	agent, channel := s.Agent(described), s.Channel(described)
	s.Grant(channel, agent, "viewer")
	run := agent.Mutate("runs.start.v1", testbed.Args{"purpose": hostileText}).Text("run_id")
	agent.Mutate("runs.record.v1", testbed.Args{"run_id": run, "summary": hostileText}).OK()
	person.Post("/tokens", testbed.Args{"name": hostileText}).OK()

	for _, path := range []string{
		"/automation/agents", "/automation/agents/" + agent.Name, "/automation/runs", "/automation/runs/" + run,
		"/channels", "/channels/" + channel, "/users", "/users/" + person.Username,
		"/audit?run_id=" + run, "/settings/tokens",
	} {
		requireInert(t, b.Open(s.URL()+path))
	}
	b.Click("Revoke " + renderedText).Shows(renderedText)
	b.Open(s.URL() + "/audit?principal=" + url.QueryEscape(hostileText)).Shows("<script>").Lacks("\u202e")
}

func TestPhoneReachesPagesThroughTheMenu(t *testing.T) {
	s := consoleServer(t)
	b, _ := browseAs(t, s)
	b.WithoutScript().Resize(360, 740).Lacks("Tokens").Toggle("Menu").Click("Tokens").Shows("Create a token")
}
