package payload

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"
)

func expect(t *testing.T, body string, want Message) {
	t.Helper()
	got, err := Read(body)
	// Printing makes a nil list the same as an empty one.
	if err != nil || fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Errorf("%s\n got %+v, %v\nwant %+v", body, got, err, want)
	}
}

func TestWrappingsOfOneMessageReadAlike(t *testing.T) {
	const message = `{"text":"C++ & 100%\ndone"}`
	for _, body := range []string{
		message,
		"payload=" + message,
		"payload=" + url.QueryEscape(message),
		"token=x&payload=" + url.QueryEscape(message) + "&more=1",
		"--b\r\nContent-Disposition: form-data; name=\"payload\"\r\n\r\n" + message + "\r\n--b--\r\n",
		fmt.Sprintf("%q", message),
		"{\"text\":\"C++ & 100%\r\ndone\", \"unknown\":[{}], \"attachments\":7}",
		`{"text":"C++ & 100%\ndone","ts":NaN,"load":-Infinity}`,
		"```json\n" + message + "\n```",
		"// exported\n" + message,
		"C++ & 100%\r\ndone\r\n",
		"C++ & 100%\rdone",
	} {
		expect(t, body, Message{Summary: "C++ & 100%\ndone"})
	}
}

func TestTextThatResemblesMarkupStaysText(t *testing.T) {
	for _, body := range []string{
		"[ERROR] disk full", "[1/2] copied", `"db" is down`, "42", "bad payload=x", "&lt;", "```\n{log}\n```",
		"{db-3} disk full",
	} {
		expect(t, body, Message{Summary: body})
	}
	expect(t, `{"text":"a < b > c <script> &amp;lt;"}`, Message{Summary: "a < b > c <script> &lt;"})
}

func TestBodiesWithNothingToShowAreRefusedWithTheCause(t *testing.T) {
	for body, want := range map[string]string{
		" \n":                  "empty",
		`{"text":"a",}`:        "malformed at byte 12",
		`{"text":"a"} {}`:      "malformed",
		`{'text':'a'}`:         "malformed",
		`{"secret":"a"}`:       "nothing to show",
		`{"text":{"a":1}}`:     "nothing to show",
		`[{"text":"a"}]`:       "nothing to show",
		`{"attachments":[{}]}`: "nothing to show",
		`{"groupKey":"a"}`:     "nothing to show",
		`payload=%7B%2`:        "payload is malformed",
	} {
		if _, err := Read(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestSlackMarkupBecomesTextAndLinks(t *testing.T) {
	expect(t, `{"text":"<!here> <@U1> <#C1|ops> <!date^1^{date}|May 1> <mailto:a@b.example|Ann> `+
		`<https://a.example/?x=1&amp;y=2|R&amp;D> <https://b.example>"}`, Message{
		Summary: "@here @U1 #ops May 1 Ann R&D https://b.example",
		Links:   []Link{{"R&D", "https://a.example/?x=1&y=2"}, {"https://b.example", "https://b.example"}},
	})
}

func TestAttachmentsGiveAllThatTheyShow(t *testing.T) {
	expect(t, `{"text":"lead","username":"ci","attachments":[
		{"fallback":"unused","color":"good","pretext":"pre","title":"Build","title_link":"https://a.example",
		 "text":1.10,"footer":"foot","fields":[{"title":"id","value":9007199254740993},{"title":"ok","value":false}],
		 "actions":[{"name":"Run","integration":{"url":"https://b.example","context":{"secret":"s"}}}]},
		{"fallback":"second","color":"#f00"}]}`, Message{
		Title:    "Build",
		Summary:  "lead\n\npre\n\n1.10\n\nfoot\n\nsecond",
		Severity: critical,
		Source:   "ci",
		Fields:   []Pair{{"id", "9007199254740993"}, {"ok", "false"}},
		Links:    []Link{{"Build", "https://a.example"}},
	})
}

func TestBlocksGiveAllThatTheyShow(t *testing.T) {
	expect(t, `{"text":"Deploy","blocks":[
		{"type":"header","text":{"type":"plain_text","text":"Deploy"}},
		{"type":"divider"},
		{"type":"section","text":{"type":"mrkdwn","text":"a &gt; b"},"fields":[{"type":"mrkdwn","text":7},"bare"]},
		{"type":"context","elements":[{"type":"mrkdwn","text":"by"},{"type":"plain_text","text":"Ann"}]},
		{"type":"rich_text","elements":[{"type":"rich_text_list","elements":[{"type":"rich_text_section","elements":[
			{"type":"text","text":"see "},{"type":"link","url":"https://a.example","text":"logs"}]}]}]},
		{"type":"table","rows":[[{"type":"raw_text","text":"db"},{"type":"raw_text","text":"up"}]]},
		{"type":"actions","elements":[
			{"type":"button","text":{"type":"plain_text","text":"Open"},
			 "url":"https://b.example","value":"secret"}]}]}`,
		Message{
			Title:   "Deploy",
			Summary: "a > b\n7\nbare\n\nby Ann\n\n- see logs\n\ndb | up",
			Links:   []Link{{"logs", "https://a.example"}, {"Open", "https://b.example"}},
		})
}

func TestColoursGiveSeverities(t *testing.T) {
	for colour, want := range map[string]string{
		"danger": critical, "#D63232": critical, "E01E5A": critical, "warning": warning, "#FF8000": warning,
		"#ff0": warning, "Ｇood.": success, "#36a64f": success, "#439FE0": "", "#ccc": "", "é1": "",
	} {
		if got := severityOfColour(colour); got != want {
			t.Errorf("%s is %q, want %q", colour, got, want)
		}
	}
}

func TestASlackTitleWithAStatusIsAnAlert(t *testing.T) {
	const body = `{"attachments":[{"title":%q,"color":"danger","text":"a\n - mortise_action_go_context = secret",
		"fields":[{"title":"mortise_action_go","value":"pager"},{"title":"mortise_action_go_context","value":"secret"},
		{"title":"mortise_action_unset","value":""}]}]}`
	want := Message{
		Summary: "a",
		Key:     "Down (db)",
		Actions: []Action{{Label: "go", Target: "pager", Context: "secret"}},
	}
	for _, want.Title = range []string{"[FIRING:12] Down (db)", "[FIRING:1, RESOLVED:2] Down  (db)"} {
		want.State, want.Severity = firing, critical
		expect(t, fmt.Sprintf(body, want.Title), want)
	}
	want.Title, want.State, want.Severity = "[RESOLVED] Down (db)", resolved, ""
	expect(t, fmt.Sprintf(body, want.Title), want)
}

func TestAnAlertWithATitleOfItsOwnIsKeyedByItsFallback(t *testing.T) {
	const body = `{"attachments":[{"title":"Little room","fallback":"%s Disk (db) | https://a.example/#/alerts"}]}`
	for mark, state := range map[string]string{"[FIRING:2]": firing, "[RESOLVED]": resolved} {
		expect(t, fmt.Sprintf(body, mark), Message{Title: "Little room", Key: "Disk (db)", State: state})
	}
}

func TestAResolutionDoesNotCloseAMessageInWhichAnotherAlertFires(t *testing.T) {
	expect(t, `{"attachments":[{"title":"[RESOLVED] A"},{"title":"[FIRING:1] B","color":"danger"}]}`,
		Message{Title: "[RESOLVED] A", Summary: "[FIRING:1] B", Severity: critical})
}

func TestAContextUnderADecoratedFieldTitleIsNotShown(t *testing.T) {
	expect(t, `{"attachments":[{"title":"a","fields":[{"title":"*mortise_action_go_context*","value":"secret"}]}]}`,
		Message{Title: "a"})
}

func TestGrafanasAlertGivesValuesAndLinksButNotItsMessage(t *testing.T) {
	expect(t, `{"orgId":1,"status":"firing","groupKey":"k","title":"[FIRING:1] Memory","message":"secret",
		"externalURL":"https://g.example","alerts":[{"status":"firing","labels":{"alertname":"Memory","__uid__":"x"},
		"annotations":{"description":"High","summary":"us-1","runbook_url":"https://r.example"},
		"silenceURL":"https://g.example/s","panelURL":"","values":{"B":44.20}}]}`, Message{
		Title:    "[FIRING:1] Memory",
		Summary:  "High",
		Severity: warning,
		Source:   "Grafana",
		Key:      "k",
		State:    firing,
		Fields:   []Pair{{"alertname", "Memory"}, {"summary", "us-1"}},
		Metrics:  []Pair{{"B", "44.20"}},
		Firing:   []string{"alertname=Memory"},
		Links: []Link{
			{"runbook", "https://r.example"}, {"Silence", "https://g.example/s"}, {"Grafana", "https://g.example"},
		},
	})
}

func TestAGroupOffersOnlyTheActionsThatItsFiringAlertsShare(t *testing.T) {
	const alert = `{"status":%q,"labels":{"severity":%[3]q,"host":%[2]q,"alertname":"Down"},"annotations":{
		"mortise_action_page":"pager","mortise_action_restart":"ops","mortise_action_restart_context":%[2]q}}`
	expect(t, `{"status":"firing","groupKey":"k","truncatedAlerts":4,"commonLabels":{"alertname":"Down"},"alerts":[`+
		fmt.Sprintf(alert, resolved, "a", "critical")+","+fmt.Sprintf(alert, firing, "b", "info")+","+
		fmt.Sprintf(alert, firing, "c", "warn")+`]}`, Message{
		Title: "Down",
		Summary: "2 firing, 1 resolved:\n- [firing] host=b severity=info\n- [firing] host=c severity=warn\n" +
			"- [resolved] host=a severity=critical",
		Severity: warning,
		Source:   "Alertmanager",
		Key:      "k",
		State:    firing,
		Fields:   []Pair{{"alertname", "Down"}},
		Actions:  []Action{{Label: "page", Target: "pager"}},
		Firing:   []string{"alertname=Down host=b severity=info", "alertname=Down host=c severity=warn"},
		Notes: []string{
			"Actions that differ between these alerts are left out.", "Showing 3 of 7 alerts; 4 more are not shown.",
		},
	})
}

func TestAnnotationsDescribeActions(t *testing.T) {
	got := readActions([]Pair{
		{"mortise_action_scale_up_target", "cloud"}, {"mortise_action_scale_up_label", "Scale up"},
		{"mortise_action_scale_up_repeatable", "True"}, {"mortise_action_target", "pager"},
		{"mortise_action_context", "c"}, {"summary", "other"},
	})
	want := []Action{
		{Label: "pager", Target: "pager", Context: "c"}, {Label: "Scale up", Target: "cloud", Repeatable: true},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
