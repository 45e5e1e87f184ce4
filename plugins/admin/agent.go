package admin

import (
	"strings"

	"github.com/mortise/mortise/sdk"
)

type agent struct {
	account
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Owner       string       `json:"owner"`
	Channels    []membership `json:"channels"`
}

type membership struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Role string `json:"role"`
}

func showAgent(p sdk.Principal) agent {
	shown := agent{
		account:     showAccount(p),
		Name:        strings.TrimPrefix(p.Username, "agent-"),
		Description: p.Account.Description,
		Owner:       p.Owner,
	}
	for _, grant := range p.Account.Grants {
		if scope := grant.Scope; scope.Kind == "channel" {
			shown.Channels = append(shown.Channels, membership{ID: scope.ID, Name: scope.Name, Role: grant.Role})
		}
	}
	return shown
}

type listAgentsResult struct {
	Agents []agent `json:"agents"`
	sdk.More
}

func listAgents(tx *sdk.Tx, in listAccountsInput) (listAgentsResult, error) {
	page, err := listAccounts(tx, sdk.Agent, in)
	return listAgentsResult{Agents: sdk.Map(page.Items, showAgent), More: page.More}, err
}
