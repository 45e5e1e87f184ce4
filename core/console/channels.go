package console

import "github.com/a-h/templ"

const (
	channelsPath = "/channels"
	channelsTool = "channels.list.v1"
)

var (
	createChannel = &action{
		name:   "create-channel",
		tool:   "channels.create.v1",
		reveal: revealing((*visit).newChannelPage),
	}
	giveRole   = &action{name: "give-role", tool: "channels.set_member.v1", done: "The role is given."}
	changeRole = &action{name: "change-role", tool: "channels.set_member.v1", done: "The role is changed."}
	removeRole = &action{
		name: "remove-role",
		tool: "channels.remove_member.v1",
		ask: &question{
			title:       "Remove %s?",
			consequence: "The role ends at once. What was posted stays.",
			button:      "Remove",
		},
		done: "The role is removed.",
	}
	leaveChannel = &action{
		name: "leave-channel",
		tool: "channels.remove_member.v1",
		ask: &question{
			title:       "Leave #%s?",
			consequence: "To have your role back, you will need to ask one of the channel’s admins.",
			button:      "Leave",
		},
		done: "You have left the channel.",
		next: channelsPath,
	}
)

var (
	viewerRole   = option{value: "viewer", label: "Viewer", hint: "reads"}
	memberRole   = option{value: "member", label: "Member", hint: "posts (people only)"}
	operatorRole = option{value: "operator", label: "Operator", hint: "posts and handles notifications"}
	adminRole    = option{value: "channel_admin", label: "Channel admin", hint: "also manages members"}

	personRoles = []option{viewerRole, memberRole, operatorRole, adminRole}
	agentRoles  = []option{viewerRole, operatorRole, adminRole}

	visibilities = []option{
		{value: "private", label: "Private: only its members"},
		{value: "public", label: "Public: every person can read"},
	}
)

func channelPages() []page {
	return []page{{
		path:    channelsPath,
		tool:    channelsTool,
		menu:    menuEntry{label: "Channels", icon: channelIcon},
		show:    showChannels,
		actions: []*action{createChannel},
	}, {
		path:    channelsPath + "/{name}",
		tool:    "channels.members.v1",
		show:    showChannel,
		actions: []*action{giveRole, changeRole, removeRole, leaveChannel},
	}}
}

type channel struct {
	Name        string `json:"name"`
	DisplayName string `json:"display_name"`
	Description string `json:"description"`
	Visibility  string `json:"visibility"`
	Role        string `json:"role"`
}

type channelList struct {
	Channels []channel `json:"channels"`
	More
}

type channelResult struct {
	Channel         channel `json:"channel"`
	PublishingToken string  `json:"publishing_token"`
}

type member struct {
	Username    string `json:"username"`
	DisplayName string `json:"display_name"`
	Kind        string `json:"kind"`
	Role        string `json:"role"`
}

type memberList struct {
	Members []member `json:"members"`
	More
}

func showChannels(v *visit) (templ.Component, error) {
	list, err := read[channelList](v, channelsTool, texts{"after": v.cursor()})
	return v.channelsPage(list), err
}

func showChannel(v *visit) (templ.Component, error) {
	found, err := read[channelResult](v, "channels.get.v1", texts{"name": v.param("name")})
	if err != nil {
		return nil, err
	}
	list, err := read[memberList](v, "channels.members.v1", texts{"channel": found.Channel.Name, "after": v.cursor()})
	return v.channelPage(found.Channel, list), err
}

// allChannels returns the channels that the person can read. A page does without
// them if their plugin is off or down: an agent must be revocable even then.
func (v *visit) allChannels() (all []channel) {
	for more := (More{HasMore: v.has(channelsTool)}); more.HasMore; {
		list, _ := read[channelList](v, channelsTool, texts{"limit": "200", "after": more.NextCursor})
		all, more = append(all, list.Channels...), list.More
	}
	return all
}

func (v *visit) channelNames() (names []string) {
	for _, c := range v.allChannels() {
		names = append(names, c.Name)
	}
	return names
}

// operated reports whether the person's role lets them handle notifications.
func (c channel) operated() bool { return c.Role == operatorRole.value || c.Role == adminRole.value }

func roleLabel(role string) string {
	for _, known := range personRoles {
		if known.value == role {
			return known.label
		}
	}
	return role
}
