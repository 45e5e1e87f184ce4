package main

import (
	"context"
	"fmt"
	"net/url"
)

// webhookWorkload sets Mortise's webhooks beside its own publish.
const webhookWorkload = "webhook"

// alertGroups is how many alerts take turns to fire again.
const alertGroups = 1000

// alertFormat is Alertmanager's payload, for a group and a summary.
const alertFormat = `{"version":"4","groupKey":"{}:{alertname=\"Alert%[1]d\"}","truncatedAlerts":0,` +
	`"status":"firing","receiver":"mortise","groupLabels":{"alertname":"Alert%[1]d"},` +
	`"commonLabels":{"alertname":"Alert%[1]d","instance":"web-1","severity":"critical"},` +
	`"commonAnnotations":{"summary":"%[2]s"},"externalURL":"http://alertmanager.example",` +
	`"alerts":[{"status":"firing","labels":{"alertname":"Alert%[1]d","instance":"web-1","severity":"critical"},` +
	`"annotations":{"summary":"%[2]s"},"startsAt":"2026-01-01T00:00:00Z","endsAt":"0001-01-01T00:00:00Z",` +
	`"generatorURL":"http://prometheus.example/graph","fingerprint":"%016[1]x"}]}`

// A sender is one kind of payload, posted to a channel of its own.
type sender struct {
	name    string
	prepare func(c *contender, x *exchange, n int)
	// most is how many notifications its payloads can come to.
	most int
}

var senders = []sender{
	{
		name:    "hook-slack",
		prepare: func(_ *contender, x *exchange, n int) { x.call(hookCall, `{"text":"%s"}`, compose(n)) },
		most:    unlimited,
	},
	{
		name:    "hook-alert",
		prepare: func(_ *contender, x *exchange, n int) { x.call(hookCall, alertFormat, n%alertGroups, compose(n)) },
		most:    alertGroups,
	},
	{
		name: "hook-repeat",
		prepare: func(_ *contender, x *exchange, n int) {
			x.call(hookCall, alertFormat, n%alertGroups, compose(n%alertGroups))
		},
		most: alertGroups,
	},
}

var webhookFigures = []figure{{metric: rate, must: 1}, {metric: p50}, {metric: p99}, {metric: cpu}}

// runWebhooks reports each sender with publish in the peer's place.
func (b *bench) runWebhooks(ctx context.Context) error {
	c := b.contenders[0]
	m := c.server.(*mortise)
	prefix := freshName() + "-"
	var turns []turn
	for _, s := range senders {
		hook, err := m.addChannel(ctx, prefix+s.name)
		if err != nil {
			return err
		}
		w := workload{name: s.name, connections: publishMany.connections, hook: hook, prepare: s.prepare}
		turns = append(turns, turn{contender: c, workload: w})
	}
	samples, err := b.alternate(ctx, append(turns, turn{contender: c, workload: publishMany}))
	if err != nil {
		return err
	}

	for i, s := range senders {
		stored, err := m.countNotifications(ctx, prefix+s.name)
		if err != nil {
			return err
		}
		if want := min(c.calls[s.name], s.most); stored != want {
			return fmt.Errorf("%s should have left %d notifications, and left %d", s.name, want, stored)
		}
		b.report.add(s.name+" beside publish", webhookFigures, [][]sample{samples[i], samples[len(senders)]})
	}
	return nil
}

func (m *mortise) countNotifications(ctx context.Context, channel string) (count int, err error) {
	var found struct {
		Notifications []struct{} `json:"notifications"`
		NextCursor    string     `json:"next_cursor"`
		HasMore       bool       `json:"has_more"`
	}
	for more := true; more && err == nil; more = found.HasMore {
		route := fmt.Sprintf("GET /api/v1/notifications?channel=%s&limit=%d&before=%s",
			channel, largestPage, url.QueryEscape(found.NextCursor))
		err = m.ask(ctx, route, "", &found)
		count += len(found.Notifications)
	}
	return count, err
}
