package main

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const memberRoute = "/channels/%s/members/%s"

type grantCommands struct {
	Give   grantGiveCommand   `cmd:"" default:"withargs" help:"Give a person or an agent a role in a channel."`
	Remove grantRemoveCommand `cmd:"" help:"Take their role away."`
	List   grantListCommand   `cmd:"" help:"List who has which role."`
}

// A membership is the arguments that name somebody's place in a channel.
type membership struct {
	Channel  string `arg:"" help:"The channel's name or id."`
	Username string `arg:"" help:"A person's username, or agent-NAME for an agent."`
}

type grantGiveCommand struct {
	membership
	Role string `arg:"" help:"One of viewer, member (people only), operator and channel_admin."`
}

func (c *grantGiveCommand) Run(api *client, out *printer) error {
	answer, err := setRole(api, c.Channel, c.Username, c.Role)
	return show(out, answer, err, func(struct{}) {
		out.line("%s has the role %s in %s.", c.Username, c.Role, c.Channel)
	})
}

func setRole(api *client, channel, username, role string) (jsontext.Value, error) {
	return api.send(http.MethodPut, route(memberRoute, channel, username), map[string]string{"role": role})
}

type grantRemoveCommand struct{ membership }

func (c *grantRemoveCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodDelete, route(memberRoute, c.Channel, c.Username), nil)
	return show(out, answer, err, func(struct{}) {
		out.line("%s has no role in %s.", c.Username, c.Channel)
	})
}

type grant struct {
	Channel  string `json:"channel"`
	Username string `json:"username"`
	Role     string `json:"role"`
}

type grantList struct {
	Grants []grant `json:"grants"`
}

type grantListCommand struct {
	Channel string `arg:"" optional:"" help:"The channel's name or id. Default: every channel that you can see."`
}

func (c *grantListCommand) Run(api *client, out *printer) error {
	answer, err := c.gather(api)
	return show(out, answer, err, func(list grantList) {
		var rows [][]string
		for _, g := range list.Grants {
			rows = append(rows, []string{g.Channel, g.Username, g.Role})
		}
		out.table([]string{"CHANNEL", "USERNAME", "ROLE"}, rows, "Nobody has a role.")
	})
}

// gather joins the members of the channels into one answer.
func (c *grantListCommand) gather(api *client) (jsontext.Value, error) {
	type memberList struct {
		Members []grant `json:"members"`
	}
	channels, err := c.channels(api)
	if err != nil {
		return nil, err
	}
	var all grantList
	for _, channel := range channels {
		members := listing{path: route("/channels/%s/members", channel), items: "members", cursor: "after"}
		list, err := decode[memberList](api.list(members))
		if err != nil {
			return nil, err
		}
		for _, member := range list.Members {
			member.Channel = channel
			all.Grants = append(all.Grants, member)
		}
	}
	return json.Marshal(all)
}

func (c *grantListCommand) channels(api *client) ([]string, error) {
	if c.Channel != "" {
		return []string{c.Channel}, nil
	}
	type channelList struct {
		Channels []struct {
			Name string `json:"name"`
		} `json:"channels"`
	}
	list, err := decode[channelList](api.list(listing{path: "/channels", items: "channels", cursor: "after"}))
	var names []string
	for _, channel := range list.Channels {
		names = append(names, channel.Name)
	}
	return names, err
}
