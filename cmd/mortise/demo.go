package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/mortise/mortise/core/console/connect"
	"github.com/mortise/mortise/core/fault"
)

const (
	// demoName is the name of the demo's channel, and of its agent.
	demoName = "demo"
	// demoTokenFile keeps the agent's token, so that a client which was set up
	// from the demo still works after a restart.
	demoTokenFile = "demo.token"

	demoMessage = "Hello from admin. Reply to this message, then publish a notification."
	demoRequest = `{"jsonrpc":"2.0","id":1,"method":"tools/call",` +
		`"params":{"name":"list_human_chat_messages","arguments":{"channel":"` + demoName + `"}}}`
)

// A demo is a channel with a message in it, and an agent that may answer.
type demo struct {
	api       *client
	tokenPath string
	agent     agent
	token     string
}

// prepareDemo creates whatever part of the demo is missing, as admin.
func prepareDemo(at *location, serverURL string) (*demo, error) {
	api, err := at.adminClient(serverURL)
	if err != nil {
		return nil, err
	}
	d := &demo{api: api, tokenPath: at.path(demoTokenFile)}
	for _, step := range []func() error{d.ensureChannel, d.ensureMessage, d.ensureAgent, d.ensureGrant} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *demo) ensureChannel() error {
	_, err := d.api.send(http.MethodPost, toolRoute("channels.create.v1"), map[string]string{
		"name":        demoName,
		"description": "A place to try Mortise.",
	})
	if fault.Is(err, fault.Conflict) {
		return nil
	}
	return err
}

func (d *demo) ensureMessage() error {
	type page struct {
		Messages []struct{} `json:"messages"`
	}
	present, err := decode[page](d.api.send(http.MethodPost, toolRoute("messages.list.v1"),
		map[string]string{"channel": demoName}))
	if err != nil || len(present.Messages) > 0 {
		return err
	}
	_, err = d.api.send(http.MethodPost, toolRoute("messages.publish.v1"),
		map[string]string{"channel": demoName, "text": demoMessage})
	return err
}

// ensureAgent never brings back an agent that the operator has revoked: it
// registers another.
func (d *demo) ensureAgent() error {
	known, err := decode[agentList](listAgents(d.api))
	if err != nil {
		return err
	}
	name := demoName
	for next := 2; ; next++ {
		i := slices.IndexFunc(known.Agents, func(a agent) bool { return a.Name == name })
		if i < 0 {
			return d.obtainToken("/agents", agentAddCommand{Name: name, Description: "Made by mortise serve --demo."})
		}
		if known.Agents[i].Enabled {
			return d.reuse(known.Agents[i])
		}
		name = fmt.Sprintf("%s-%d", demoName, next)
	}
}

// reuse takes the agent's kept token, or a new one if that no longer works.
func (d *demo) reuse(existing agent) error {
	if token, err := readLine(d.tokenPath); err == nil && d.api.accepts(token) {
		d.agent, d.token = existing, token
		return nil
	}
	return d.obtainToken(route("/agents/%s/rotate", existing.Name), nil)
}

func (d *demo) obtainToken(path string, body any) error {
	issued, err := decode[agentWithToken](d.api.send(http.MethodPost, path, body))
	if err != nil {
		return err
	}
	d.agent, d.token = issued.Agent, issued.AccessToken
	return os.WriteFile(d.tokenPath, []byte(d.token+"\n"), 0o600)
}

func (d *demo) ensureGrant() error {
	_, err := setRole(d.api, demoName, d.agent.Username, "operator")
	return err
}

func (d *demo) explain(publicURL string, out *printer) {
	target := connect.Target{URL: publicURL, Token: d.token}
	out.section(
		fmt.Sprintf("%s is an operator of #%s, where admin has left a message. Read it", d.agent.Username, demoName),
		connect.Curl(target, demoRequest))
	for _, client := range connect.Clients() {
		if client.Name == "claude-code" || client.Name == "cursor" {
			out.section(client.Title+". "+client.Instruction, client.Settings(target))
		}
	}
	out.section("For other clients, see", "mortise connect --help")
}
