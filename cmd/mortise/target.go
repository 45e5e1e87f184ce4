package main

import (
	"net/http"
	"strings"
	"time"
)

const targetRoute = "/action-targets/%s"

type targetCommands struct {
	Set      targetSetCommand      `cmd:"" aliases:"add" help:"Register a target, or replace all of its settings."`
	List     targetListCommand     `cmd:"" help:"List the targets, without their paths and tokens."`
	Remove   targetRemoveCommand   `cmd:"" help:"Remove a target. Actions that name it stop working."`
	Failures targetFailuresCommand `cmd:"" help:"List the deliveries of the last 30 days that went wrong."`
}

type target struct {
	Name           string `json:"name"`
	Origin         string `json:"origin"`
	HasBearerToken bool   `json:"has_bearer_token"`
	AllowPrivate   bool   `json:"allow_private"`
	// Channels is nil where the default holds.
	Channels []string `json:"channels"`
}

func (t target) openTo() string {
	switch {
	case t.Channels == nil:
		return "channels made by administrators"
	case len(t.Channels) == 0:
		return "no channel"
	default:
		return strings.Join(t.Channels, ",")
	}
}

// A targetSetCommand is also the body of its request.
type targetSetCommand struct {
	Name         string   `json:"-" arg:"" help:"What cards call it."`
	Address      string   `json:"url" arg:"" help:"The URL that its actions are posted to."`
	BearerToken  string   `json:"bearer_token,omitzero" env:"MORTISE_TARGET_TOKEN" help:"Sent with each request."`
	AllowPrivate bool     `json:"allow_private,omitzero" help:"Admit plain HTTP, and addresses that are not public."`
	Channels     []string `json:"channels,omitempty" help:"Where it works. Default: channels made by administrators."`
}

func (c *targetSetCommand) Run(api *client, out *printer) error {
	type registered struct {
		Target target `json:"target"`
	}
	answer, err := api.send(http.MethodPut, route(targetRoute, c.Name), c)
	return show(out, answer, err, func(r registered) {
		out.line("Registered %s at %s, open to %s.", r.Target.Name, r.Target.Origin, r.Target.openTo())
	})
}

type targetListCommand struct{}

func (*targetListCommand) Run(api *client, out *printer) error {
	type targetList struct {
		Targets []target `json:"targets"`
	}
	answer, err := api.get("/action-targets")
	return show(out, answer, err, func(list targetList) {
		var rows [][]string
		for _, t := range list.Targets {
			rows = append(rows, []string{t.Name, t.Origin, yesNo(t.HasBearerToken), yesNo(t.AllowPrivate), t.openTo()})
		}
		out.table([]string{"NAME", "ORIGIN", "TOKEN", "PRIVATE", "OPEN TO"}, rows,
			"There are no targets. Register one with: mortise target set NAME URL")
	})
}

type targetRemoveCommand struct {
	Name string `arg:"" help:"The target's name."`
}

func (c *targetRemoveCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodDelete, route(targetRoute, c.Name), nil)
	return show(out, answer, err, func(struct{}) { out.line("Removed %s.", c.Name) })
}

type targetFailuresCommand struct{}

type deliveryList struct {
	Deliveries []struct {
		ID          string    `json:"id"`
		Kind        string    `json:"kind"`
		Destination string    `json:"destination"`
		Outcome     string    `json:"outcome"`
		Reason      string    `json:"reason"`
		CreatedAt   time.Time `json:"created_at"`
	} `json:"deliveries"`
}

func (*targetFailuresCommand) Run(api *client, out *printer) error {
	answer, err := api.list(listing{path: "/failed-deliveries", items: "deliveries", cursor: "before"})
	return show(out, answer, err, func(list deliveryList) {
		var rows [][]string
		for _, d := range list.Deliveries {
			rows = append(rows, []string{d.ID, moment(d.CreatedAt), d.Kind, d.Destination, d.Outcome, d.Reason})
		}
		out.table([]string{"ID", "QUEUED", "KIND", "TO", "OUTCOME", "REASON"}, rows, "No delivery has gone wrong.")
	})
}
