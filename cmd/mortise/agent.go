package main

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/console/connect"
)

type agentCommands struct {
	Add     agentAddCommand     `cmd:"" help:"Register an agent and print its token."`
	List    agentListCommand    `cmd:"" help:"List the agents, with their owners, roles and last use."`
	Revoke  agentRevokeCommand  `cmd:"" help:"End an agent's credentials and cancel its open runs."`
	Rotate  agentRotateCommand  `cmd:"" help:"Replace an agent's token and print the new one."`
	Policy  agentPolicyCommand  `cmd:"" help:"Show or change which tools an agent has, and its rate limits."`
	Explain agentExplainCommand `cmd:"" help:"Say why an agent may or may not call a tool."`
}

type agent struct {
	Name     string `json:"name"`
	Username string `json:"username"`
	Owner    string `json:"owner"`
	Admin    bool   `json:"is_admin"`
	Enabled  bool   `json:"enabled"`
	Channels []struct {
		Name string `json:"name"`
		Role string `json:"role"`
	} `json:"channels"`
	LastUsedAt time.Time `json:"last_used_at"`
}

func (a agent) roles() string {
	var roles []string
	for _, channel := range a.Channels {
		roles = append(roles, channel.Name+":"+channel.Role)
	}
	return strings.Join(roles, ",")
}

type agentList struct {
	Agents []agent `json:"agents"`
}

type agentWithToken struct {
	Agent       agent  `json:"agent"`
	AccessToken string `json:"access_token"`
}

func listAgents(api *client) (jsontext.Value, error) {
	return api.list(listing{path: "/agents", items: "agents", cursor: "after"})
}

// An agentAddCommand is also the body of its request.
type agentAddCommand struct {
	Name        string `json:"name" arg:"" help:"The agent's name. Its username is agent-NAME."`
	DisplayName string `json:"display_name,omitzero" help:"The name that people see."`
	Description string `json:"description,omitzero" help:"What the agent is for."`
	Owner       string `json:"owner,omitzero" placeholder:"USERNAME" help:"The person who answers for it. Default: you."`
	Admin       bool   `json:"is_admin,omitzero" help:"Make it an administrator of the installation."`
	Subject     string `json:"oauth_subject,omitzero" name:"oauth-subject" help:"Its subject at an outside OAuth provider."`
}

func (c *agentAddCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, "/agents", c)
	return show(out, answer, err, func(added agentWithToken) {
		out.note("Registered %s. Its token is shown only this once:", added.Agent.Username)
		out.line("%s", added.AccessToken)
		out.note("Give it a role:    %s",
			connect.Command("mortise", "grant", "give", "CHANNEL", added.Agent.Username, "operator"))
		out.note("Connect a client:  mortise connect CLIENT --agent-token TOKEN")
	})
}

type agentListCommand struct{}

func (*agentListCommand) Run(api *client, out *printer) error {
	answer, err := listAgents(api)
	return show(out, answer, err, func(list agentList) {
		var rows [][]string
		for _, a := range list.Agents {
			rows = append(rows, []string{
				a.Name, a.Username, a.Owner, yesNo(a.Enabled), yesNo(a.Admin), moment(a.LastUsedAt), a.roles(),
			})
		}
		header := []string{"NAME", "USERNAME", "OWNER", "ENABLED", "ADMIN", "LAST USED", "CHANNELS"}
		out.table(header, rows, "There are no agents. Register one with: mortise agent add NAME")
	})
}

type agentRevokeCommand struct {
	Name string `arg:"" help:"The agent's name."`
}

func (c *agentRevokeCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route("/agents/%s/revoke", c.Name), nil)
	return show(out, answer, err, func(struct{}) {
		out.line("Revoked %s. Its token no longer works, and its open runs are cancelled.", c.Name)
	})
}

type agentRotateCommand struct {
	Name string `arg:"" help:"The agent's name."`
}

func (c *agentRotateCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route("/agents/%s/rotate", c.Name), nil)
	return show(out, answer, err, func(rotated agentWithToken) {
		out.note("The old token of %s no longer works. The new one is shown only this once:", rotated.Agent.Username)
		out.line("%s", rotated.AccessToken)
	})
}
