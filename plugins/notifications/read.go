package notifications

import (
	"strings"

	"github.com/mortise/mortise/sdk"
)

type pageResult struct {
	Notifications []shownNotification `json:"notifications"`
	sdk.More
}

func readPage(tx *sdk.Tx, selected sdk.Range[notification], paging sdk.Paging) (pageResult, error) {
	page, err := selected.Page(tx, paging)
	return pageResult{Notifications: sdk.Map(page.Items, show), More: page.More}, err
}

type searchInput struct {
	Query    string    `json:"query,omitzero" jsonschema:"Plain words, with no operators" mortise:"max=500"`
	Channel  sdk.Scope `json:"channel,omitzero" jsonschema:"Default: all of yours"`
	State    state     `json:"state,omitzero" mortise:"enum=received|firing|acknowledged|resolved"`
	Severity string    `json:"severity,omitzero" mortise:"enum=info|success|warning|critical"`
	sdk.Backward
}

func search(tx *sdk.Tx, in searchInput) (pageResult, error) {
	selected := notifications.In(in.Channel).Words(strings.TrimSpace(in.Query)).Descending()
	severity := storedSeverity(in.Severity)
	if in.Severity != "" {
		selected = selected.Where("severity", sdk.Equal, severity)
	}
	if in.State != "" {
		selected = selected.Index("by_state", in.State)
	} else if severity != "" {
		selected = selected.Index("by_severity", severity)
	}
	return readPage(tx, selected, in.Backward)
}

type watchInput struct {
	Channel sdk.Scope `json:"channel,omitzero" jsonschema:"Default: all of yours"`
	sdk.Forward
}

func watch(tx *sdk.Tx, in watchInput) (pageResult, error) {
	return readPage(tx, notifications.In(in.Channel).Changes(), in.Forward)
}

type getInput struct {
	ID string `json:"id"`
	sdk.Backward
}

type getResult struct {
	Notification shownNotification `json:"notification"`
	activityResult
}

func get(tx *sdk.Tx, in getInput) (*getResult, error) {
	n, err := notifications.Get(tx, in.ID)
	if err != nil {
		return nil, err
	}
	steps, err := n.latestSteps(tx, in.Backward)
	return &getResult{Notification: show(n), activityResult: steps}, err
}
