package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mortise/mortise/internal/testbed"
)

// screenshotsVariable names a directory that gets a picture of every page.
const screenshotsVariable = "MORTISE_TEST_SCREENSHOTS"

// unnamedControls lists the controls that a screen reader could not announce.
const unnamedControls = `[...document.querySelectorAll("a, button, select, input")].filter(control =>
	control.checkVisibility() && !control.ariaLabel && !control.labels?.length &&
	(control.matches("select, input") || !control.innerText.trim())).map(control => control.outerHTML)`

func TestEveryPageFitsAPhoneAndNamesItsControls(t *testing.T) {
	testbed.RequireBrowser(t)
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	ada := s.Person(testbed.Args{
		"username": "ada", "display_name": "Ada Okafor", "email": "ada@example.com", "is_admin": true,
	})
	b := testbed.NewBrowser(t)
	inspectPage(t, b.Open(s.URL()+"/sign-in"), "sign-in")
	inspectPage(t, b.SignIn(s, "ada").Click("Agents"), "no-agents")

	run := stageTeam(s, ada)
	app := (&oauthApp{t: t, server: s, browser: s.SignIn("ada", testbed.Password)}).
		registered(testbed.Args{"client_name": "Quill", "redirect_uris": []string{oauthCallback}})
	app.signIn("read_only=on")
	for name, path := range map[string]string{
		"consent":      app.authorizePath(),
		"connect":      "/",
		"channels":     "/channels",
		"channel":      "/channels/incidents",
		"agents":       "/automation/agents",
		"agent":        "/automation/agents/triage",
		"runs":         "/automation/runs",
		"run":          "/automation/runs/" + run,
		"users":        "/users",
		"user":         "/users/mateo",
		"audit":        "/audit",
		"profile":      "/settings/profile",
		"tokens":       "/settings/tokens",
		"applications": "/settings/applications",
	} {
		inspectPage(t, b.Open(s.URL()+path), name)
	}
	inspectPage(t, b.Open(s.URL()+"/automation/agents/triage").Click("Replace token"), "question")
	inspectPage(t, b.Click("Replace token"), "secret")
}

// stageTeam fills a server as a small team would, and returns a run's id.
func stageTeam(s *testbed.Server, ada *testbed.Caller) (run string) {
	mateo := testbed.Args{"username": "mateo", "display_name": "Mateo Lindqvist", "email": "mateo@example.com"}
	ada.Post("/users", mateo).OK()
	ada.Post("/users", testbed.Args{"username": "yuki", "display_name": "Yuki Tan"}).OK()
	ada.Patch("/users/yuki", testbed.Args{"enabled": false}).OK()
	ada.Post("/tokens", testbed.Args{"name": "Weekly report", "scopes": []string{"repo:read"}}).OK()
	ada.Post("/channels", testbed.Args{"name": "incidents", "description": "Alerts from production"}).OK()
	ada.Post("/channels", testbed.Args{"name": "releases", "description": "What ships", "visibility": "public"}).OK()
	ada.Put("/channels/incidents/members/mateo", testbed.Args{"role": "member"}).OK()

	register := func(name, title, description string) *testbed.Caller {
		return s.Agent(testbed.Args{"name": name, "display_name": title, "description": description, "owner": "ada"})
	}
	triage := register("triage", "Triage", "Takes a first look at every alert.")
	scribe := register("release-notes", "Release notes", "Drafts the notes of each release.")
	ada.Post("/agents/"+register("backfill", "Backfill", "").Name+"/revoke", nil).OK()
	s.Grant("incidents", triage, "operator")
	s.Grant("releases", triage, "viewer")
	s.Grant("releases", scribe, "operator")

	start := func(agent *testbed.Caller, purpose string) testbed.Args {
		return testbed.Args{"run_id": agent.Mutate("runs.start.v1", testbed.Args{"purpose": purpose}).Text("run_id")}
	}
	scribe.Mutate("runs.finish.v1", start(scribe, "Draft the notes of 4.2").With("state", "failed")).OK()
	in := start(triage, "Find out why checkout is slow")
	said := in.With("channel", "incidents").With("text", "Checkout is slow")
	triage.Mutate("notifications.publish.v1", said).OK()
	triage.Mutate("runs.record.v1", in.With("summary", "Latency rose with the last deploy of payments.")).OK()
	triage.Mutate("messages.publish.v1", said).OK()
	triage.Mutate("messages.publish.v1", said.With("channel", "releases")).Fails("forbidden")
	triage.Mutate("runs.record.v1", in.With("summary", "Asked the engineer on call to roll it back.")).OK()
	triage.Mutate("runs.finish.v1", in.With("state", "completed")).OK()
	start(triage, "Watch the disk of db-2")
	return in["run_id"].(string)
}

func inspectPage(t *testing.T, b *testbed.Browser, name string) {
	t.Helper()
	if b.Status != http.StatusOK {
		t.Errorf("%s answers %d:\n%s", name, b.Status, b.Text("body"))
	}
	if unnamed := testbed.Perform(b, chromedp.Evaluate[[]string](unnamedControls)); len(unnamed) > 0 {
		t.Errorf("%s has controls with no name: %s", name, unnamed)
	}
	const phoneWidth = 360
	b.Resize(phoneWidth, 740)
	if width := testbed.Perform(b, chromedp.Evaluate[int]("document.documentElement.scrollWidth")); width > phoneWidth {
		t.Errorf("%s is %d pixels wide on a phone", name, width)
	}
	photograph(t, b, name+"-phone", "dark")
	photograph(t, b.Resize(1280, 800), name+"-dark", "dark")
	photograph(t, b, name, "light")
}

func photograph(t *testing.T, b *testbed.Browser, name, scheme string) {
	t.Helper()
	if directory := os.Getenv(screenshotsVariable); directory != "" {
		picture := testbed.Perform(b.Prefer(scheme), chromedp.FullScreenshot(100))
		if err := os.WriteFile(filepath.Join(directory, name+".png"), picture, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
