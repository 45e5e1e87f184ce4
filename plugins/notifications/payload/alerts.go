package payload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxListed bounds the alerts that a summary lists. All of them count towards
// the group's severity and actions.
const maxListed = 50

// A group is Alertmanager's webhook message, which Grafana extends.
type group struct {
	// labels and annotations are those that all of the alerts share.
	labels, annotations []Pair
	firing, resolved    []gjson.Result
}

func readAlerts(root gjson.Result) Message {
	g := readGroup(root)
	listed := slices.Concat(g.firing, g.resolved)
	if len(listed)+len(g.labels)+len(g.annotations) == 0 {
		return Message{}
	}
	m := Message{
		Title:    cmp.Or(text(root, "title"), g.title(root), "Alerts"),
		Summary:  g.description(),
		Severity: g.severity(),
		Source:   "Alertmanager",
		Key:      text(root, "groupKey"),
		State:    firing,
	}
	status := keyword(text(root, "status"))
	if status == resolved || (status == "" && len(g.firing) == 0) {
		m.State = resolved
	}
	// Grafana's "message" is not read: it prints every annotation, contexts too.
	if root.Get("orgId").Exists() {
		m.Source = "Grafana"
	}
	for _, alert := range g.firing {
		m.Firing = append(m.Firing, spell(pairs(alert.Get("labels"))))
	}
	m.addShared(g)
	m.addActions(g.firing)
	m.addAlerts(g, listed, int(root.Get("truncatedAlerts").Int()))
	m.addLink(m.Source, text(root, "externalURL"))
	return m
}

func readGroup(root gjson.Result) group {
	g := group{labels: pairs(root.Get("commonLabels")), annotations: pairs(root.Get("commonAnnotations"))}
	each(root.Get("alerts"), func(alert gjson.Result) {
		switch {
		case !alert.IsObject():
		case keyword(text(alert, "status")) == resolved:
			g.resolved = append(g.resolved, alert)
		default:
			g.firing = append(g.firing, alert)
		}
	})
	if len(g.firing)+len(g.resolved) == 1 {
		only := slices.Concat(g.firing, g.resolved)[0]
		g.labels = longer(g.labels, pairs(only.Get("labels")))
		g.annotations = longer(g.annotations, pairs(only.Get("annotations")))
	}
	return g
}

func longer(a, b []Pair) []Pair {
	if len(b) > len(a) {
		return b
	}
	return a
}

func find(all []Pair, label string) string {
	if i := slices.IndexFunc(all, func(p Pair) bool { return p.Label == label }); i >= 0 {
		return all[i].Value
	}
	return ""
}

func (g group) title(root gjson.Result) string {
	name := find(g.labels, "alertname")
	if name == "" {
		name = spell(pairs(root.Get("groupLabels")))
	}
	return join(": ", name, find(g.annotations, "summary"))
}

func (g group) description() string {
	return cmp.Or(find(g.annotations, "description"), find(g.annotations, "message"), find(g.annotations, "summary"))
}

// severity is that of the worst alert that is firing, where one that states
// none is a warning. A resolution has none, and so changes none.
func (g group) severity() (worst string) {
	shared := severityOfWord(find(g.labels, "severity"))
	for _, alert := range g.firing {
		worst = worse(worst, cmp.Or(severityOfWord(text(alert, "labels.severity")), shared, warning))
	}
	return worst
}

func (m *Message) addShared(g group) {
	m.Fields = slices.DeleteFunc(slices.Clone(g.labels), hidden)
	for _, p := range g.annotations {
		switch {
		case hidden(p), p.Label == "summary" && strings.Contains(m.Title, p.Value), p.Value == m.Summary:
		case strings.HasSuffix(p.Label, "_url"):
			m.addLink(strings.TrimSuffix(p.Label, "_url"), p.Value)
		default:
			m.Fields = append(m.Fields, p)
		}
	}
}

// hidden also covers the names that Prometheus and Grafana keep for themselves.
func hidden(p Pair) bool { return describesAction(p) || strings.HasPrefix(p.Label, "__") }

// addActions offers what every firing alert offers alike. One notification
// stands for them all, so anything else would act on only some of them.
func (m *Message) addActions(alerts []gjson.Result) {
	offers := map[Action]int{}
	var distinct []Action
	for _, alert := range alerts {
		for _, action := range readActions(pairs(alert.Get("annotations"))) {
			if offers[action]++; offers[action] == 1 {
				distinct = append(distinct, action)
			}
		}
	}
	offered := len(distinct)
	m.Actions = slices.DeleteFunc(distinct, func(action Action) bool { return offers[action] < len(alerts) })
	if len(m.Actions) < offered {
		m.Notes = append(m.Notes, "Actions that differ between these alerts are left out.")
	}
}

// addAlerts lists a group's alerts. truncated is how many its sender left out.
func (m *Message) addAlerts(g group, alerts []gjson.Result, truncated int) {
	shown := alerts[:min(len(alerts), maxListed)]
	if total := len(alerts) + truncated; total > len(shown) {
		m.Notes = append(m.Notes, fmt.Sprintf("Showing %d of %d alerts; %d more are not shown.",
			len(shown), total, total-len(shown)))
	}
	if len(shown) == 0 {
		return
	}
	// Each alert has links of its own, and those of the first stand for the group.
	m.addLink("Source", text(shown[0], "generatorURL"))
	m.addLink("Dashboard", text(shown[0], "dashboardURL"))
	m.addLink("Panel", text(shown[0], "panelURL"))
	if len(shown) == 1 {
		m.addLink("Silence", text(shown[0], "silenceURL"))
		m.Metrics = pairs(shown[0].Get("values"))
		return
	}
	lines := []string{fmt.Sprintf("%d firing, %d resolved:", len(g.firing), len(g.resolved))}
	shared := map[Pair]bool{}
	for _, p := range slices.Concat(g.labels, g.annotations) {
		shared[p] = true
	}
	for _, alert := range shown {
		lines = append(lines, describe(alert, shared))
	}
	m.Summary = join("\n\n", m.Summary, strings.Join(lines, "\n"))
}

// describe returns a line of what sets an alert apart from its group.
func describe(alert gjson.Result, shared map[Pair]bool) string {
	own := func(path string) []Pair {
		return slices.DeleteFunc(pairs(alert.Get(path)), func(p Pair) bool { return shared[p] })
	}
	annotations := own("annotations")
	status := cmp.Or(keyword(text(alert, "status")), firing)
	about := join(" ", "- ["+status+"]", spell(own("labels")), spell(own("values")))
	return join(": ", about, find(annotations, "summary"), find(annotations, "description"))
}

func spell(labels []Pair) string {
	var spelled []string
	for _, p := range labels {
		if !hidden(p) {
			spelled = append(spelled, p.Label+"="+p.Value)
		}
	}
	return strings.Join(spelled, " ")
}
