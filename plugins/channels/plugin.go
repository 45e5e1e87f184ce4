// Package channels is the plugin that declares channels and manages their
// members and publishing tokens. A channel is a scope, so the core keeps all of
// that, and this plugin stores nothing.
package channels

import (
	"net/http"

	"github.com/mortise/mortise/sdk"
)

var kind = sdk.Kind{
	Name:            "channel",
	Roles:           []string{"viewer", "member", "operator", "channel_admin"},
	PublicRole:      "viewer",
	JoinRole:        "member",
	PublisherRole:   "operator",
	PeopleOnlyRoles: []string{"member"},
	AdminsEnter:     true,
}

// Plugin returns the plugin's declarations.
func Plugin() *sdk.Plugin {
	return sdk.New("channels", "1.0.0", sdk.About("Channels and their members"), kind,
		sdk.Query("channels.list.v1", "List the channels that you can read, with your role in each.", list,
			sdk.Title("List channels"), sdk.Portable("list_chat_channels"),
			sdk.Route("GET /channels"), sdk.Resource("mortise://channels", "Channels")),
		sdk.Query("channels.get.v1", "A channel, with your role in it.", get,
			sdk.Title("Get a channel"), sdk.Portable("get_chat_channel"), sdk.Role("viewer"),
			sdk.Unlisted(), sdk.Resource("mortise://channels/{name}", "Channel")),
		sdk.Mutation("channels.create.v1", "Create a channel. Its publishing token is shown only once.", create,
			sdk.Title("Create a channel"), sdk.Portable("create_chat_channel"), sdk.ForPeopleAndAdmins,
			sdk.Route("POST /channels").Status(http.StatusCreated)),
		sdk.Query("channels.members.v1", "List a channel's members and their roles.", listMembers,
			sdk.Title("List a channel's members"), sdk.Portable("list_chat_channel_members"), sdk.Role("viewer"),
			sdk.Route("GET /channels/{channel}/members")),
		sdk.Mutation("channels.set_member.v1", "Give a person or an agent a role in a channel.", setMember,
			sdk.Title("Set a member's role"), sdk.Portable("set_chat_channel_member"), sdk.Role("channel_admin"),
			sdk.Route("PUT /channels/{channel}/members/{username}")),
		// Any member may leave. To remove somebody else, the core asks for channel_admin.
		sdk.Mutation("channels.remove_member.v1", "Remove a member, or yourself, from a channel.", removeMember,
			sdk.Title("Remove a member"), sdk.Portable("remove_chat_channel_member"), sdk.AnyRole(),
			sdk.Route("DELETE /channels/{channel}/members/{username}")),
		sdk.Query("channels.tokens.v1", "List a channel's publishing tokens, without their secrets.", listTokens,
			sdk.Title("List publishing tokens"), sdk.Unlisted(), sdk.Role("channel_admin"),
			sdk.Route("GET /channels/{channel}/tokens")),
		sdk.Mutation("channels.add_token.v1", "Make a publishing token, which is shown only once.", addToken,
			sdk.Title("Add a publishing token"), sdk.Unlisted(), sdk.Role("channel_admin"),
			sdk.Route("POST /channels/{channel}/tokens").Status(http.StatusCreated)),
		sdk.Mutation("channels.revoke_token.v1", "End a publishing token.", revokeToken,
			sdk.Title("Revoke a publishing token"), sdk.Unlisted(), sdk.Role("channel_admin"),
			sdk.Route("DELETE /channels/{channel}/tokens/{id}")),
	)
}
