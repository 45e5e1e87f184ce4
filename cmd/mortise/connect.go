package main

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/console/connect"
)

// A connectCommand never falls back on the operator's own token: settings get
// pasted into shared files, and a model acts with whatever they hold.
type connectCommand struct {
	Client     string `arg:"" help:"One of ${clients}."`
	AgentToken string `env:"MORTISE_AGENT_TOKEN" placeholder:"TOKEN" help:"The token to put in the settings. Default: a placeholder."`
	PublicURL  string `env:"MORTISE_PUBLIC_URL" placeholder:"URL" help:"The URL at which the client reaches the server. Default: ask the server."`
}

type clientSettings struct {
	Client      string `json:"client"`
	Endpoint    string `json:"endpoint"`
	Instruction string `json:"instruction"`
	Settings    string `json:"settings"`
}

func (c *connectCommand) Run(at *location, out *printer) error {
	client, err := connect.Find(c.Client)
	if err != nil {
		return err
	}
	address, err := c.address(at, out)
	if err != nil {
		return err
	}
	target := connect.Target{URL: address, Token: cmp.Or(c.AgentToken, connect.Placeholder)}

	answer, err := json.Marshal(clientSettings{
		Client:      client.Name,
		Endpoint:    target.Endpoint(),
		Instruction: client.Instruction,
		Settings:    client.Settings(target),
	})
	return show(out, answer, err, func(written clientSettings) {
		out.note("%s:", written.Instruction)
		out.block("", written.Settings)
		if c.AgentToken == "" {
			out.note("In place of %s, put the token from: mortise agent add NAME", connect.Placeholder)
		}
	})
}

// address prefers the server's own word, since a client on another machine
// cannot use the address at which its host reaches it.
func (c *connectCommand) address(at *location, out *printer) (string, error) {
	if c.PublicURL != "" {
		return c.PublicURL, checkURL("public-url", c.PublicURL)
	}
	if public, ok := askPublicURL(at); ok {
		return public, nil
	}
	out.note("The server could not be asked for its public URL. If it has one, pass --public-url.")
	return at.serverURL()
}

func askPublicURL(at *location) (string, bool) {
	type openAPI struct {
		Servers []struct {
			URL string `json:"url"`
		} `json:"servers"`
	}
	api, err := at.client()
	if err != nil {
		return "", false
	}
	document, err := decode[openAPI](api.get("/openapi.json"))
	if err != nil || len(document.Servers) == 0 {
		return "", false
	}
	return strings.CutSuffix(document.Servers[0].URL, apiPrefix)
}
