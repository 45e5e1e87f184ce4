package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"strings"
)

// purpose and a notification's id make the purpose of a run.
const purpose = "Triage notification "

type agent struct {
	server *client
	// runs holds the id of each open run, by the id of its notification.
	runs map[string]string
}

type notification struct {
	ID      string   `json:"id"`
	State   string   `json:"state"`
	Actions []action `json:"actions"`
}

type action struct {
	Label  string `json:"label"`
	Type   string `json:"type"`
	Status string `json:"status"`
}

// work reads the feed from its beginning, so that it misses no alert that fired
// or was resolved while the agent was down.
func (a *agent) work(ctx context.Context) error {
	if err := a.resume(ctx); err != nil {
		return err
	}
	log.Print("waiting for alerts")
	for cursor := ""; ; {
		var news struct {
			Notifications []notification `json:"notifications"`
			NextCursor    string         `json:"next_cursor"`
		}
		err := a.server.call(ctx, "notifications.watch.v1", arguments{"after": cursor, "wait_seconds": 50}, &news)
		if err != nil {
			return err
		}
		for _, n := range news.Notifications {
			if err := a.handle(ctx, n); err != nil {
				return err
			}
		}
		cursor = news.NextCursor
	}
}

// resume finds the runs that an earlier process left open.
func (a *agent) resume(ctx context.Context) error {
	for cursor, more := "", true; more; {
		var page struct {
			Runs       []struct{ ID, Purpose string }
			NextCursor string `json:"next_cursor"`
			HasMore    bool   `json:"has_more"`
		}
		err := a.server.call(ctx, "runs.list.v1", arguments{"state": "running", "before": cursor}, &page)
		if err != nil {
			return err
		}
		for _, run := range page.Runs {
			a.runs[strings.TrimPrefix(run.Purpose, purpose)] = run.ID
		}
		cursor, more = page.NextCursor, page.HasMore
	}
	return nil
}

// handle leaves alone an alert that somebody else has acknowledged.
func (a *agent) handle(ctx context.Context, n notification) error {
	_, ours := a.runs[n.ID]
	restart := slices.IndexFunc(n.Actions, func(offered action) bool {
		return offered.Type == "http" && offered.Status != "withdrawn" && strings.EqualFold(offered.Label, "restart")
	})
	switch {
	case ours && n.State == "resolved":
		return a.finish(ctx, n.ID, "completed", "The alert is resolved")
	case restart < 0 || (!ours && n.State != "firing"):
		return nil
	}
	err := a.restart(ctx, n.ID, restart)
	if refused, is := errors.AsType[*refusal](err); is && refused.final() {
		return a.finish(ctx, n.ID, "failed", "Gave up: "+refused.Error())
	}
	return err
}

// restart may be repeated: a step whose key has been used is only replayed.
func (a *agent) restart(ctx context.Context, id string, index int) error {
	var run struct {
		ID string `json:"run_id"`
	}
	if err := a.step(ctx, id, "runs.start.v1", arguments{"purpose": purpose + id}, &run); err != nil {
		return err
	}
	a.runs[id] = run.ID
	acknowledge := arguments{"run_id": run.ID, "id": id, "state": "acknowledged"}
	var taken struct{ Changed bool }
	if err := a.step(ctx, id, "notifications.set_state.v1", acknowledge, &taken); err != nil {
		return err
	}
	// The feed's page may be older than somebody else's acknowledgement.
	if !taken.Changed {
		return &refusal{Code: "conflict", Message: "somebody else has acknowledged the alert"}
	}
	invoke := arguments{"run_id": run.ID, "id": id, "action_index": index}
	outcome := struct{ Status, Reason string }{Status: "pending"}
	// Each replay waits a few seconds for the outcome, and sends nothing.
	for outcome.Status == "pending" {
		if err := a.step(ctx, id, "notifications.invoke_action.v1", invoke, &outcome); err != nil {
			return err
		}
	}
	if outcome.Status != "succeeded" {
		return &refusal{Code: outcome.Status, Message: outcome.Reason}
	}
	return nil
}

func (a *agent) finish(ctx context.Context, id, state, summary string) error {
	run := a.runs[id]
	delete(a.runs, id)
	log.Printf("notification %s: %s", id, summary)
	note := arguments{"run_id": run, "summary": summary, "notification_id": id}
	for _, err := range []error{
		a.step(ctx, id, "runs.record.v1", note, nil),
		a.step(ctx, id, "runs.finish.v1", arguments{"run_id": run, "state": state}, nil),
	} {
		// The run may be closed already, such as after a day of silence.
		if refused, is := errors.AsType[*refusal](err); err != nil && (!is || !refused.final()) {
			return err
		}
	}
	return nil
}

// step calls a tool with the one key that it ever has for this notification.
func (a *agent) step(ctx context.Context, id, tool string, in arguments, result any) error {
	in["idempotency_key"] = id + "/" + tool
	return a.server.call(ctx, tool, in, result)
}
