package notifications

import "github.com/mortise/mortise/sdk"

type searchInput struct {
	Query    string    `json:"query,omitzero" jsonschema:"Plain words, with no operators" mortise:"max=500"`
	Channel  sdk.Scope `json:"channel,omitzero"`
	State    state     `json:"state,omitzero" mortise:"enum=received|firing|acknowledged|resolved"`
	Severity string    `json:"severity,omitzero" mortise:"enum=info|success|warning|critical"`
	sdk.Backward
}

type searchResult struct {
	Notifications []shownNotification `json:"notifications"`
	sdk.More
}

func search(tx *sdk.Tx, in searchInput) (searchResult, error) {
	selected := notifications.In(in.Channel).Words(in.Query).Descending()
	if in.State != "" {
		selected = selected.Index("by_state", in.State)
	}
	if in.Severity != "" {
		selected = selected.Where("severity", sdk.Equal, in.Severity)
	}
	page, err := selected.Page(tx, in.Backward)
	return searchResult{Notifications: sdk.Map(page.Items, show), More: page.More}, err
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
	steps, err := getActivity(tx, in)
	return &getResult{Notification: show(n), activityResult: steps}, err
}
