// Package messages is the plugin that keeps what people and agents say in
// channels. Its feed holds only what people say, so that agents which answer
// it cannot set each other off.
package messages

import (
	"net/http"

	"github.com/mortise/mortise/sdk"
)

// Plugin returns the plugin's declarations.
func Plugin() *sdk.Plugin {
	return sdk.New("messages", "1.0.0", sdk.About("Messages and threads in channels"), messages,
		sdk.Query("messages.list.v1",
			`Follow what people (never agents) say in a channel, oldest first. after: "now" skips the past.`,
			list, sdk.Title("Follow people's messages"), sdk.Portable("list_human_chat_messages"), sdk.Feed()),
		sdk.Query("messages.history.v1", "Read everybody's messages in a channel, newest first.", history,
			sdk.Title("Read a channel"), sdk.Portable("read_chat_messages"),
			sdk.Route("GET /channels/{channel}/messages")),
		sdk.Query("messages.get.v1", "Get one message.", get,
			sdk.Title("Get a message"), sdk.Portable("get_chat_message"), sdk.ByRecord(messages, "id"),
			sdk.Route("GET /messages/{id}")),
		sdk.Query("messages.search.v1", "Find the messages that hold all of some words, newest first.", search,
			sdk.Title("Search messages"), sdk.Portable("search_chat_messages"),
			sdk.Route("GET /messages")),
		sdk.Mutation("messages.publish.v1", "Send a message, or a reply, to a channel.", publish,
			sdk.Title("Send a message"), sdk.Portable("send_chat_message"), sdk.ExplicitGrant(),
			sdk.Route("POST /channels/{channel}/messages").Status(http.StatusCreated)),
	)
}
