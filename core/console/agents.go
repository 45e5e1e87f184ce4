package console

import (
	"time"

	"github.com/a-h/templ"
)

const agentsPath = "/automation/agents"

// recentRuns is how many runs an agent's page shows.
const recentRuns = "5"

var (
	registerAgent = &action{
		name:   "register-agent",
		tool:   "agents.register.v1",
		reveal: revealing((*visit).agentTokenPage),
	}
	rotateAgent = &action{
		name: "rotate-agent",
		tool: "agents.rotate.v1",
		ask: &question{
			title:       "Replace the token of %s?",
			consequence: "The old token stops at once. The agent cannot work until you give it the new one.",
			button:      "Replace token",
		},
		reveal: revealing((*visit).agentTokenPage),
	}
	revokeAgent = &action{
		name: "revoke-agent",
		tool: "agents.revoke.v1",
		ask: &question{
			title:       "Revoke %s?",
			consequence: "Its token stops at once and its open runs are cancelled. This cannot be undone.",
			button:      "Revoke agent",
		},
		done: "The agent is revoked.",
	}
)

func agentPages() []page {
	return []page{{
		path:    agentsPath,
		tool:    "agents.list.v1",
		menu:    menuEntry{group: automationGroup, label: "Agents", icon: agentIcon},
		show:    showAgents,
		actions: []*action{registerAgent},
	}, {
		path:    agentsPath + "/{name}",
		tool:    "agents.get.v1",
		show:    showAgent,
		actions: []*action{rotateAgent, revokeAgent, giveRole, changeRole, removeRole, savePolicy},
	}}
}

type agent struct {
	Name         string    `json:"name"`
	Username     string    `json:"username"`
	DisplayName  string    `json:"display_name"`
	Description  string    `json:"description"`
	Owner        string    `json:"owner"`
	IsAdmin      bool      `json:"is_admin"`
	Enabled      bool      `json:"enabled"`
	OAuthSubject string    `json:"oauth_subject"`
	Channels     []channel `json:"channels"`
	CreatedAt    time.Time `json:"created_at"`
	LastUsedAt   time.Time `json:"last_used_at"`
}

type agentList struct {
	Agents []agent `json:"agents"`
	More
}

type agentResult struct {
	Agent       agent  `json:"agent"`
	AccessToken string `json:"access_token"`
}

func showAgents(v *visit) (templ.Component, error) {
	list, err := read[agentList](v, "agents.list.v1", texts{"after": v.cursor()})
	return v.agentsPage(list), err
}

func showAgent(v *visit) (templ.Component, error) {
	found, err := read[agentResult](v, "agents.get.v1", texts{"name": v.param("name")})
	if err != nil {
		return nil, err
	}
	runs, err := read[runList](v, "agents.runs.v1", texts{"name": found.Agent.Name, "limit": recentRuns})
	if err != nil {
		return nil, err
	}
	policy, err := read[policyResult](v, "agents.get_policy.v1", texts{"name": found.Agent.Name})
	return v.agentPage(found.Agent, runs, policy, v.channelNames()), err
}

// agentNames returns suggestions, so a failure only leaves them out.
func (v *visit) agentNames() (names []string) {
	list, _ := read[agentList](v, "agents.list.v1", nil)
	for _, a := range list.Agents {
		if a.Enabled {
			names = append(names, a.Username)
		}
	}
	return names
}
