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
const unnamedControls = `[...document.querySelectorAll("a, button, select, input, textarea")].filter(control =>
	control.checkVisibility() && !control.ariaLabel && !control.labels?.length &&
	(control.matches("select, input, textarea") || !control.innerText.trim())).map(control => control.outerHTML)`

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
	inspectPage(t, b.Click("Inbox"), "no-alerts")
	inspectPage(t, b.Click("Approvals"), "no-approvals")

	run, triage := stageTeam(s, ada)
	alert := stageAlerts(t, s, triage)
	stagePlatform(t, s, triage)
	app := (&oauthApp{t: t, server: s, browser: s.SignIn("ada", testbed.Password)}).
		registered(testbed.Args{"client_name": "Quill", "redirect_uris": []string{oauthCallback}})
	app.signIn("read_only=on")
	for name, path := range map[string]string{
		"consent":      app.authorizePath(),
		"connect":      "/",
		"inbox":        "/inbox",
		"notification": "/inbox/" + alert,
		"publishing":   "/channels/incidents/tokens",
		"targets":      "/automation/targets",
		"deliveries":   "/automation/failed-deliveries",
		"channels":     "/channels",
		"channel":      "/channels/incidents",
		"agents":       "/automation/agents",
		"agent":        "/automation/agents/triage",
		"runs":         "/automation/runs",
		"run":          "/automation/runs/" + run,
		"users":        "/users",
		"user":         "/users/mateo",
		"approvals":    "/approvals",
		"settled":      "/approvals?settled=true",
		"tools":        "/tools",
		"tool":         "/tools/mirror.show.v1",
		"plugins":      "/plugins",
		"plugin":       "/plugins/mirror",
		"audit":        "/audit",
		"profile":      "/settings/profile",
		"tokens":       "/settings/tokens",
		"applications": "/settings/applications",
	} {
		inspectPage(t, b.Open(s.URL()+path), name)
	}
	inspectPage(t, b.Open(s.URL()+"/automation/agents/triage").Click("Replace token"), "question")
	inspectPage(t, b.Click("Replace token"), "secret")
	inspectPage(t, b.Open(s.URL()+"/channels/incidents/tokens").Fill("Name", "grafana").Click("Add"), "webhook")
	b.Click("Inbox").Click("Run Roll back for Checkout is failing for 7% of customers")
	inspectPage(t, b.Click("Run action"), "outcome")
	b.Open(s.URL()+"/tools/messages.publish.v1").Fill("channel", "releases").Fill("text", "4.2.1 is out")
	inspectPage(t, b.Click("Call"), "result")
}

// stagePlatform installs a plugin, and leaves one call denied and one waiting.
func stagePlatform(t *testing.T, s *testbed.Server, triage *testbed.Caller) {
	s.Install(testbed.Build(t, "e2e/testdata/mirror")).OK()
	s.Admin.Patch("/plugins/mirror", testbed.Args{"settings": testbed.Args{"token": "a-long-secret"}}).OK()
	s.Admin.Call("mirror.show.v1", nil).Fails("invalid_argument")
	s.Admin.Put("/agents/triage/policy", testbed.Args{"approve": []string{"messages.*", "deploy.*"}}).OK()
	for _, text := range []string{"Closing this incident.", "Payments 4.2.0 is being rolled back in eu-west-1."} {
		triage.Mutate("messages.publish.v1", testbed.Args{"channel": "incidents", "text": text}).
			Fails("approval_pending")
	}
	s.Admin.Post("/approvals/"+s.Admin.Get("/approvals").Text("approvals.1.id")+"/deny", nil).OK()
}

// stageTeam fills a server as a small team would, and returns a run's id and its agent.
func stageTeam(s *testbed.Server, ada *testbed.Caller) (run string, triage *testbed.Caller) {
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
	triage = register("triage", "Triage", "Takes a first look at every alert.")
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
	return in["run_id"].(string), triage
}

// stageAlerts fills the inbox, and returns the id of an alert that has a history.
func stageAlerts(t *testing.T, s *testbed.Server, triage *testbed.Caller) (id string) {
	runner := newActionTarget(t, s, func(w http.ResponseWriter, _ targetRequest, nth int) {
		status := http.StatusOK
		if nth == 1 {
			status = http.StatusServiceUnavailable
		}
		http.Error(w, `{"status": "`+http.StatusText(status)+`"}`, status)
	})
	token := s.Admin.Post("/channels/incidents/tokens", testbed.Args{"name": "alertmanager"}).Text("publishing_token")
	send := func(status, name, summary, description string) {
		s.Nobody().Do(http.MethodPost, "/hooks/"+token, testbed.Args{
			"groupKey": name, "status": status, "externalURL": "https://alerts.example.com",
			"alerts": []testbed.Args{{
				"status": status,
				"labels": testbed.Args{"alertname": name, "severity": "warning", "instance": "db-2:9100", "job": "db"},
				"annotations": testbed.Args{
					"summary": summary, "description": description, "runbook_url": "https://wiki.example.com/" + name,
					"mortise_action_target": runner.name, "mortise_action_label": "Prune logs",
				},
			}},
		}).HasStatus(http.StatusOK)
	}
	send("firing", "ReplicaLag", "db-2 is 94 s behind", "")
	send("resolved", "ReplicaLag", "db-2 is 94 s behind", "")
	for range 3 {
		send("firing", "DiskFilling", "db-2 will be full in 4 hours", "/var/lib/postgresql is at 91% and growing.")
	}
	room := chatRoom{name: "incidents", agent: triage}
	id = triage.Get("/notifications").Text("notifications.0.id")
	in := testbed.Args{"id": id}
	in["run_id"] = triage.Mutate("runs.start.v1", testbed.Args{"purpose": "Make room on db-2"}).Text("run_id")
	triage.Mutate("notifications.set_state.v1", in.With("state", "acknowledged")).OK()
	for range 2 {
		triage.Mutate("notifications.invoke_action.v1", in.With("action_index", 0)).OK()
		room.settled(t, id)
	}

	pair := func(label, value string) testbed.Args { return testbed.Args{"label": label, "value": value} }
	room.notify(testbed.Args{
		"title": "Checkout is failing for 7% of customers", "severity": "critical", "source": "Grafana",
		"summary": "Errors rose two minutes after payments 4.2.0 reached eu-west-1.",
		"metrics": []testbed.Args{pair("Error rate", "7.2%"), pair("p99 latency", "4.8 s"), pair("Orders", "312")},
		"fields":  []testbed.Args{pair("service", "payments"), pair("region", "eu-west-1"), pair("version", "4.2.0")},
		"links":   []testbed.Args{{"label": "Dashboard", "url": "https://grafana.example.com/d/checkout"}},
		"actions": []testbed.Args{runner.action().With("label", "Roll back")},
	}, "firing").OK()
	return id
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
