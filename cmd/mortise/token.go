package main

import (
	"net/http"
	"time"
)

const tokensRoute = "/channels/%s/tokens"

type tokenCommands struct {
	Add    tokenAddCommand    `cmd:"" help:"Make a publishing token for a channel and print it."`
	List   tokenListCommand   `cmd:"" help:"List a channel's publishing tokens, without their secrets."`
	Revoke tokenRevokeCommand `cmd:"" help:"End a publishing token."`
}

type tokenAddCommand struct {
	Channel string `arg:"" help:"The channel's name or id."`
	Name    string `arg:"" help:"Who will use it, such as alertmanager."`
}

func (c *tokenAddCommand) Run(api *client, out *printer) error {
	type added struct {
		Secret string `json:"publishing_token"`
	}
	answer, err := api.send(http.MethodPost, route(tokensRoute, c.Channel), map[string]string{"name": c.Name})
	return show(out, answer, err, func(token added) {
		out.note("This token publishes to %s, and is shown only this once:", c.Channel)
		out.line("%s", token.Secret)
		out.note("Send webhooks to /hooks/TOKEN, or cards to %s/notifications with it as the bearer token.", apiPrefix)
	})
}

type tokenListCommand struct {
	Channel string `arg:"" help:"The channel's name or id."`
}

type tokenList struct {
	Tokens []struct {
		ID         string    `json:"id"`
		Name       string    `json:"name"`
		CreatedAt  time.Time `json:"created_at"`
		LastUsedAt time.Time `json:"last_used_at"`
	} `json:"tokens"`
}

func (c *tokenListCommand) Run(api *client, out *printer) error {
	answer, err := api.list(listing{path: route(tokensRoute, c.Channel), items: "tokens", cursor: "after"})
	return show(out, answer, err, func(list tokenList) {
		var rows [][]string
		for _, t := range list.Tokens {
			rows = append(rows, []string{t.ID, t.Name, moment(t.CreatedAt), moment(t.LastUsedAt)})
		}
		out.table([]string{"ID", "NAME", "CREATED", "LAST USED"}, rows,
			"The channel has no publishing tokens. Make one with: mortise token add CHANNEL NAME")
	})
}

type tokenRevokeCommand struct {
	Channel string `arg:"" help:"The channel's name or id."`
	ID      string `arg:"" help:"The token's id, from: mortise token list CHANNEL"`
}

func (c *tokenRevokeCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodDelete, route(tokensRoute+"/%s", c.Channel, c.ID), nil)
	return show(out, answer, err, func(struct{}) {
		out.line("Revoked %s. It no longer publishes to %s.", c.ID, c.Channel)
	})
}
