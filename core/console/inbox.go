package console

import (
	"slices"

	"github.com/a-h/templ"
)

const (
	inboxPath  = "/inbox"
	searchTool = "notifications.search.v1"
)

// inboxLength is how many cards a page of the inbox has.
const inboxLength = "25"

var (
	acknowledge = &action{name: "acknowledge", tool: "notifications.set_state.v1", done: "It is acknowledged."}
	resolve     = &action{name: "resolve", tool: "notifications.set_state.v1", done: "It is resolved."}
	invoke      = &action{
		name: "invoke",
		tool: "notifications.invoke_action.v1",
		ask: &question{
			title:       "Run %s?",
			consequence: "This sends one request to another system, in your name. It cannot be taken back.",
			button:      "Run action",
		},
		reveal: revealing((*visit).outcomePage),
		unsure: (*visit).unknownOutcomePage,
	}
)

func inboxPages() []page {
	actions := []*action{acknowledge, resolve, invoke}
	return []page{{
		path:    inboxPath,
		tool:    searchTool,
		menu:    menuEntry{label: "Inbox", icon: inboxIcon},
		show:    showInbox,
		actions: actions,
	}, {
		path:    inboxPath + "/{id}",
		tool:    "notifications.get.v1",
		show:    showNotification,
		actions: actions,
	}}
}

type inbox struct {
	Notifications []notification `json:"notifications"`
	More

	channels []channel
	filtered bool
}

func showInbox(v *visit) (templ.Component, error) {
	arguments, filtered := texts{"before": v.cursor(), "limit": inboxLength}, false
	for _, name := range []string{"query", "channel", "state", "severity"} {
		arguments[name] = v.query(name)
		filtered = filtered || arguments[name] != ""
	}
	watch := v.watchAddress()
	list, err := read[inbox](v, searchTool, arguments)
	list.channels, list.filtered = v.allChannels(), filtered
	return v.inboxPage(list, watch), v.blameFilters(err)
}

func (list inbox) channelOptions() []option {
	options := []option{{label: "Any"}}
	for _, c := range list.channels {
		options = append(options, option{value: c.Name, label: "#" + c.Name})
	}
	return options
}

func operates(channels []channel, n notification) bool {
	return slices.ContainsFunc(channels, func(c channel) bool { return c.Name == n.Channel && c.operated() })
}

type notificationHistory struct {
	Notification notification `json:"notification"`
	Activity     []happening  `json:"activity"`
	More
}

func showNotification(v *visit) (templ.Component, error) {
	watch := v.watchAddress()
	arguments := texts{"id": v.param("id"), "before": v.cursor()}
	history, err := read[notificationHistory](v, "notifications.get.v1", arguments)
	if err != nil {
		return nil, err
	}
	return v.notificationPage(history, operates(v.allChannels(), history.Notification), watch), nil
}
