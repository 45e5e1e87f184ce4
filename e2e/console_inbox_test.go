package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mortise/mortise/internal/testbed"
)

// openInbox shows the inbox to a new person who has a role in the room.
func openInbox(t *testing.T, s *testbed.Server, room chatRoom, role string) *testbed.Browser {
	t.Helper()
	b, person := browseAs(t, s)
	s.Grant(room.name, person, role)
	return b.Click("Inbox")
}

func awaitText(t *testing.T, b *testbed.Browser, selector, text string) {
	t.Helper()
	testbed.Eventually(t, selector+" shows "+text, func() bool { return strings.Contains(b.Text(selector), text) })
}

func evaluate[T any](b *testbed.Browser, script string) T {
	return testbed.Perform(b, chromedp.Evaluate[T](script))
}

func TestAlertAppearsAndResolvesLiveWithoutDisturbingThePerson(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	b := openInbox(t, s, room, "operator").Shows("All quiet")
	requireFocus := func(want string) {
		t.Helper()
		if got := evaluate[string](b, "document.activeElement.ariaLabel ?? document.activeElement.value"); got != want {
			t.Errorf("the focus is on %q, want %q", got, want)
		}
	}

	b.Toggle("Search").Fill("Search", "half-typ")
	room.notify(testbed.Args{"key": "disk", "title": "Disk full"}, "firing").OK()
	awaitText(t, b, "#cards", "Firing")
	b.Shows("Disk full", "just now").Lacks("All quiet")
	requireFocus("half-typ")

	evaluate[bool](b, `!document.querySelector('[aria-label="Resolve Disk full"]').focus()`)
	room.notify(testbed.Args{"key": "disk", "summary": "Now at 99%"}, "acknowledged").OK()
	room.notify(testbed.Args{"title": "Backup late"}, "firing").OK()
	awaitText(t, b, "#cards", "Backup late")
	requireFocus("Resolve Disk full")

	room.notify(testbed.Args{"key": "disk"}, "resolved").OK()
	awaitText(t, b, "#cards", "Resolved")
	b.Click("Acknowledge Backup late").Shows("It is acknowledged.")
}

func TestInboxIsThriftyInAStormAndOutOfSight(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	b := openInbox(t, s, room, "viewer")
	evaluate[bool](b, `{
		const plain = fetch
		Object.assign(window, {begun: 0, unanswered: 0, fetch: (...request) => {
			begun++, unanswered++
			return plain(...request).finally(() => unanswered--)
		}})
		true
	}`)
	const alerts = 100
	for i := range alerts {
		room.notify(testbed.Args{"title": fmt.Sprint("Alert ", i+1)}, "firing").OK()
	}
	awaitText(t, b, "#cards", fmt.Sprint("Alert ", alerts))
	if begun := evaluate[int](b, "begun"); begun > alerts/5 {
		t.Errorf("%d alerts cost %d requests", alerts, begun)
	}

	const hide = `Object.defineProperty(document, "hidden", {value: %t, configurable: true})
		document.dispatchEvent(new Event("visibilitychange"))`
	testbed.Eventually(t, "the tab waits", func() bool { return evaluate[int](b, "unanswered") == 1 })
	evaluate[bool](b, fmt.Sprintf(hide, true))
	testbed.Eventually(t, "the tab hangs up", func() bool { return evaluate[int](b, "unanswered") == 0 })
	room.notify(testbed.Args{"title": "While away"}, "firing").OK()
	evaluate[bool](b, fmt.Sprintf(hide, false))
	awaitText(t, b, "#cards", "While away")
}

func TestInboxUnderAPathPrefixOutlivesTheServerButNotTheSignIn(t *testing.T) {
	testbed.RequireBrowser(t)
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	room, site := newChatRoom(s), s.URL()+"/ops"
	address, _ := url.Parse(site)
	s.Restart("MORTISE_LISTEN="+address.Host, "MORTISE_PUBLIC_URL="+site)

	b := testbed.NewBrowser(t).Open(site + "/inbox")
	b.Fill("Username", room.person.Username).Fill("Password", testbed.Password).Click("Sign in")
	awaitText(t, b, "#live", "Live")
	s.Kill()
	awaitText(t, b, "#live", "Reconnecting")
	s.Restart()
	awaitText(t, b, "#live", "Live")
	room.notify(testbed.Args{"title": "Back again"}, "firing").OK()
	awaitText(t, b, "#cards", "Back again")

	s.Admin.Patch("/users/"+room.person.Username, testbed.Args{"enabled": false}).OK()
	awaitText(t, b, "#live", "Signed out")
}

func TestInboxIsSearchedAndWorkedWithoutScript(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	id := room.notify(testbed.Args{"title": "Disk full", "severity": "critical"}, "firing").Text("notification.id")
	room.notify(testbed.Args{"title": "Backup late"}, "received").OK()

	b := openInbox(t, s, room, "operator").WithoutScript()
	b.Fill("Search", "backup").Click("Filter").Shows("Backup late").Lacks("Disk full")
	b.Fill("Severity", "critical").Click("Filter").Shows("Nothing matches")
	b.Fill("Search", "").Fill("Channel", room.name).Click("Filter")
	b.Click("Acknowledge Disk full").Shows("It is acknowledged.").Lacks("Backup late")
	room.agent.Get("/notifications/"+id).Expect("notification.state", "acknowledged")
	b.Click("Disk full").Click("Resolve Disk full").Shows("Published", "Acknowledged", "Resolved", "Open for")
}

func TestOnlyOperatorsGetButtonsAndOnlyAdministratorsGetRuns(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	card := cardWithActions(newActionTarget(t, s, answerRestarted).action()).With("key", "db")
	id := room.notify(card, "firing").Text("notification.id")
	room.notify(card, "firing").OK()
	room.notify(card, "firing").OK()

	b := openInbox(t, s, room, "member")
	if buttons := evaluate[int](b, `document.querySelectorAll("#cards button").length`); buttons > 0 {
		t.Errorf("a member has %d buttons", buttons)
	}
	b.Click("db-3 is down").Shows("Repeated 2 times").Lacks("Restart", "Resolve")
	run := room.agent.Mutate("runs.start.v1", testbed.Args{"purpose": "Revive db-3"}).Text("run_id")
	room.agent.Mutate("notifications.set_state.v1", testbed.Args{"id": id, "state": "acknowledged", "run_id": run}).OK()
	awaitText(t, b, "#activity", "Acknowledged")
	b.Lacks("See the run")

	browseAsAdministrator(t, s).Open(b.URL()).Shows("Restart").Click("See the run").Shows("Revive db-3")
}

func TestActionAsksFirstAndRunsOnce(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	target, release := newHeldTarget(t, s)
	id := room.offer(target.action())

	b := openInbox(t, s, room, "operator").WithoutScript()
	b.Click("Run Restart for db-3 is down").Shows("Run “Restart” for “db-3 is down”?").Click("Cancel")
	target.got(0)
	b.Click("Run Restart for db-3 is down").Click("Run action").Shows("The action is pending")
	release()
	b.Click("Check again").Shows("The action succeeded", "restarted").Reload().Shows("The action succeeded")
	room.settled(t, id)
	b.Click("Done").Shows("Restart: succeeded").Click("db-3 is down").Shows("“Restart” succeeded", "restarted")
	target.got(1)
}

func TestActionsThatGoWrongSaySo(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	target := newActionTarget(t, s, func(w http.ResponseWriter, _ targetRequest, nth int) {
		http.Error(w, "<b>no runner</b>", []int{http.StatusInternalServerError, http.StatusGatewayTimeout}[nth-1])
	})
	id := room.offer(target.action())

	b := browseAsAdministrator(t, s).Open(s.URL() + "/inbox/" + id)
	b.Click("Run Restart for db-3 is down").Click("Run action").Shows("The action failed", "500", "<b>no runner</b>")
	room.settled(t, id)
	b.Click("Done").Click("Run Restart for db-3 is down").Click("Run action").Shows("outcome is unknown")
	room.settled(t, id)
	b.Click("Done").Shows("Restart: unknown", "“Restart” failed")
	key := target.got(2)[1].header.Get("Idempotency-Key")
	b.Click("Failed deliveries").Shows("Request to "+target.name, "Unknown", key)
}

func TestHostileCardStaysText(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	b := openInbox(t, s, room, "operator")
	pairs := []testbed.Args{{"label": hostileText, "value": hostileText}}
	card := cardWithActions(newActionTarget(t, s, answerRestarted).action().With("label", hostileText))
	card = card.With("title", hostileText).With("summary", "So: "+hostileText).With("source", hostileText)
	card = card.With("links", []testbed.Args{{"label": hostileText, "url": s.URL() + `/"><img src=x>`}})
	room.notify(card.With("fields", pairs).With("metrics", pairs), "firing").OK()

	awaitText(t, b, "#cards", renderedText)
	requireInert(t, b)
	requireInert(t, b.Reload().Click(renderedText))
	requireInert(t, b.Click("Run "+renderedText+" for "+renderedText))
	requireInert(t, b.Click("Run action"))
}

func TestPublishingTokenIsShownOnceAndRevoked(t *testing.T) {
	s := consoleServer(t)
	room := newChatRoom(s)
	b := openInbox(t, s, room, "channel_admin").WithoutScript().Click("Channels").Click(room.name)
	b.Click("Publishing tokens").Fill("Name", "prometheus").Click("Add")
	token := shownSecret(b)
	b.Shows(fmt.Sprintf("- url: %q", s.URL()+"/hooks/"+token))
	hook := strings.TrimPrefix(b.Text("#webhook code"), s.URL())
	s.Nobody().Do(http.MethodPost, hook, "Backup finished").HasStatus(http.StatusOK)

	b.Reload().Lacks(token).Click("Done").Click("Revoke prometheus").Click("Revoke token").Lacks("prometheus")
	s.Nobody().Do(http.MethodPost, hook, "Backup finished").HasStatus(http.StatusUnauthorized)
}

func TestAdministratorManagesActionTargets(t *testing.T) {
	s := consoleServer(t)
	room, other := newChatRoom(s), newChatRoom(s)
	target := newActionTarget(t, s, answerRestarted)
	card := cardWithActions(target.action())

	b := browseAsAdministrator(t, s).WithoutScript().Click("Action targets")
	b.Click("Remove " + target.name).Click("Remove target").Lacks(target.name)
	b.Fill("Name", target.name).Fill("URL", target.settings["url"].(string)).Toggle("#" + room.name)
	b.Click("Save").Shows("allow_private").Toggle("Private network").Fill("Bearer token", "sesame")
	b.Click("Save").Shows("The target is saved.", "In #"+room.name).Lacks("sesame")

	other.notify(card, "firing").Fails("invalid_argument")
	room.invoke(room.offer(target.action()), "once").OK()
	requireMentions(t, target.got(1)[0].header.Get("Authorization"), "Bearer sesame")
}
