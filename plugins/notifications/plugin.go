// Package notifications is the plugin that keeps alerts and other cards in
// channels. A notification only moves towards being resolved, and its activity
// says who moved it.
package notifications

import (
	"net/http"

	"github.com/mortise/mortise/sdk"
)

// Plugin returns the plugin's declarations.
func Plugin() *sdk.Plugin {
	byID := sdk.ByRecord(notifications, "id")
	return sdk.New("notifications", "1.0.0", sdk.About("Alerts and cards, with their state and activity"),
		notifications, activity, contexts, resolutions,
		hookTool,
		sdk.Query("notifications.search.v1", "List or search notifications, newest first.", search,
			sdk.Title("Search notifications"), sdk.Portable("search_notifications"),
			sdk.Route("GET /notifications")),
		sdk.Query("notifications.watch.v1",
			`Follow new and changed notifications, oldest change first. after: "now" skips the past.`, watch,
			sdk.Title("Watch notifications"), sdk.Portable("watch_notifications"), sdk.Feed(),
			sdk.Route("GET /notifications/watch")),
		sdk.Query("notifications.get.v1", "Get a notification and its latest activity.", get,
			sdk.Title("Get a notification"), sdk.Portable("get_notification"), byID,
			sdk.Route("GET /notifications/{id}"), sdk.Resource("mortise://notifications/{id}", "Notification")),
		sdk.Query("notifications.activity.v1", "A notification's latest activity.", getActivity,
			sdk.Title("Get a notification's activity"), sdk.Portable("get_notification_activity"), byID,
			sdk.Unlisted(), sdk.Route("GET /notifications/{id}/activity"),
			sdk.Resource("mortise://notifications/{id}/activity", "Notification activity")),
		sdk.Mutation("notifications.publish.v1", "Publish a notification to a channel, from text or a card.", publish,
			sdk.Title("Publish a notification"), sdk.Portable("publish_notification"), sdk.Publishers(),
			sdk.Route("POST /notifications").Status(http.StatusCreated).Body("card")),
		sdk.Mutation("notifications.set_state.v1", "Acknowledge or resolve a notification. It never moves back.",
			setState, sdk.Title("Set a notification's state"), sdk.Portable("set_notification_state"), byID,
			sdk.Route("PUT /notifications/{id}/state")),
		sdk.Mutation("notifications.invoke_action.v1",
			"Run an http action of an open notification, once. If pending, repeat the call with the same key.", invoke,
			sdk.Title("Invoke a notification's action"), sdk.Portable("invoke_notification_action"), byID,
			sdk.Route("POST /notifications/{id}/actions/{action_index}")),
		sdk.Mutation(recordOutcomeTool, "Record what became of an action.", recordOutcome, sdk.ForFollowUps, byID),
	)
}
