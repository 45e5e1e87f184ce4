package builtin

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/sdk/wire"
)

// listedKind is the kind of scope whose grants the directory of agents shows.
const listedKind = "channel"

func addAgentTools(s *set) {
	add(s, tool{
		name: "agents.register.v1", route: "POST /agents", status: http.StatusCreated,
		mutates: true, admins: true, personal: true,
		mints: true,
		title: "Register an agent", description: "Register an agent. Its access token is shown only in this answer.",
	}, registerAgent)
	add(s, tool{
		name: "agents.list.v1", route: "GET /agents", admins: true,
		title: "List agents", description: "List agents with their owners, grants and last use.",
	}, listAgents)
	add(s, tool{
		name: "agents.rotate.v1", route: "POST /agents/{name}/rotate", mutates: true, admins: true, personal: true,
		mints: true,
		title: "Rotate an agent's token", description: "Replace an agent's access token. The old one stops at once.",
	}, rotateAgent)
	add(s, tool{
		name:        "agents.revoke.v1",
		route:       "POST /agents/{name}/revoke",
		mutates:     true,
		admins:      true,
		personal:    true,
		title:       "Revoke an agent",
		description: "Disable an agent for good, end its credentials and cancel its open runs.",
	}, revokeAgent)
	add(s, tool{
		name: "agents.runs.v1", route: "GET /agents/{name}/runs", admins: true,
		title: "List an agent's runs", description: "List an agent's runs, newest first.",
	}, listAgentRuns)
	add(s, tool{
		name: "agents.run_events.v1", route: "GET /agents/runs/{id}/events", admins: true,
		title: "Read a run's events", description: "Read what a run did, oldest first.",
	}, listRunEvents)
}

type agent struct {
	ID           string       `json:"id"`
	Name         string       `json:"name"`
	Username     string       `json:"username"`
	DisplayName  string       `json:"display_name"`
	Description  string       `json:"description"`
	Owner        string       `json:"owner"`
	IsAdmin      bool         `json:"is_admin"`
	Enabled      bool         `json:"enabled"`
	OAuthSubject string       `json:"oauth_subject,omitempty"`
	Channels     []agentGrant `json:"channels"`
	CreatedAt    time.Time    `json:"created_at"`
	LastUsedAt   time.Time    `json:"last_used_at,omitzero"`
}

type agentGrant struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Role string `json:"role"`
}

func showAgents(ctx context.Context, w *call.Work, principals ...*identity.Principal) ([]agent, error) {
	memberships, err := w.Rights.Memberships(ctx, principals)
	if err != nil {
		return nil, err
	}
	return call.ShowAll(ctx, principals, func(ctx context.Context, p *identity.Principal) (shown agent, err error) {
		shown = agent{
			ID:           p.ID,
			Name:         strings.TrimPrefix(p.Username, identity.AgentPrefix),
			Username:     p.Username,
			DisplayName:  p.DisplayName,
			Description:  p.Description,
			IsAdmin:      p.Admin,
			Enabled:      p.Enabled,
			OAuthSubject: p.OAuthSubject,
			CreatedAt:    moment(p.CreatedAt),
			LastUsedAt:   moment(p.LastUsedAt),
		}
		for _, m := range memberships[p.ID] {
			if m.Kind.Name == listedKind && !m.Grant.Offered {
				shown.Channels = append(shown.Channels, agentGrant{ID: m.ID, Name: m.Name, Role: m.Grant.Role})
			}
		}
		shown.Owner, err = w.Directory.Username(ctx, w.Draft, p.OwnerID)
		return shown, err
	})
}

type agentResult struct {
	Agent agent `json:"agent"`
	// AccessToken is here for the schema. The pipeline fills it in.
	AccessToken string `json:"access_token,omitempty"`
}

func oneAgent(ctx context.Context, w *call.Work, p *identity.Principal) (agentResult, error) {
	shown, err := showAgents(ctx, w, p)
	if err != nil {
		return agentResult{}, err
	}
	return agentResult{Agent: shown[0]}, nil
}

func issueAgentToken(w *call.Work, p *identity.Principal) {
	w.Reveal("access_token",
		w.Directory.Issue(w.Draft, &identity.Credential{Class: identity.ClassAgent, PrincipalID: p.ID}))
}

type registerAgentInput struct {
	Name         string `json:"name" mortise:"max=58" jsonschema:"Its username is agent- and this"`
	DisplayName  string `json:"display_name,omitempty"`
	Description  string `json:"description,omitempty"`
	IsAdmin      bool   `json:"is_admin,omitempty"`
	OAuthSubject string `json:"oauth_subject,omitempty" mortise:"max=255" jsonschema:"Its subject at the outside provider"`
	Owner        string `json:"owner,omitempty" jsonschema:"A person's username; by default yours"`
}

func registerAgent(ctx context.Context, w *call.Work, in registerAgentInput) (agentResult, error) {
	name := wire.FoldName(in.Name)
	if err := identity.CheckName("name", name); err != nil {
		return agentResult{}, err
	}
	owner, err := w.Directory.Require(ctx, w.Draft, identity.Person, cmp.Or(in.Owner, w.Caller.Principal.ID))
	if err != nil {
		return agentResult{}, err
	}
	if !owner.Enabled {
		return agentResult{}, fault.New(fault.Conflict, "the owner, %s, is disabled", owner.Username)
	}
	p := &identity.Principal{
		ID:           w.Draft.NewID(),
		Kind:         identity.Agent,
		Username:     identity.AgentPrefix + name,
		DisplayName:  cmp.Or(in.DisplayName, name),
		Description:  in.Description,
		Admin:        in.IsAdmin,
		OwnerID:      owner.ID,
		OAuthSubject: in.OAuthSubject,
	}
	if err := w.Rights.Enroll(ctx, p); err != nil {
		return agentResult{}, err
	}
	issueAgentToken(w, p)
	return oneAgent(ctx, w, p)
}

type agentList struct {
	Agents []agent `json:"agents"`
	More
}

func listAgents(ctx context.Context, w *call.Work, in Forward) (agentList, error) {
	page, err := w.Directory.List(ctx, w.Draft, identity.Filter{Kind: identity.Agent}, in.request())
	if err != nil {
		return agentList{}, err
	}
	agents, err := showAgents(ctx, w, page.Items...)
	return agentList{Agents: agents, More: more(page)}, err
}

// Named picks an agent or a plugin.
type Named struct {
	Name string `json:"name"`
}

func rotateAgent(ctx context.Context, w *call.Work, in Named) (agentResult, error) {
	p, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return agentResult{}, err
	}
	if !p.Enabled {
		return agentResult{}, fault.New(fault.Conflict, "%s is revoked; register a new agent", p.Username)
	}
	w.Directory.EndAll(w.Draft, p.ID)
	issueAgentToken(w, p)
	w.Draft.Effect("rotated the token of", p.Username)
	return oneAgent(ctx, w, p)
}

func revokeAgent(ctx context.Context, w *call.Work, in Named) (agentResult, error) {
	p, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return agentResult{}, err
	}
	// Its subject is free for the agent that replaces it.
	p, err = w.Directory.Change(ctx, w.Draft, p, func(p *identity.Principal) { p.Enabled, p.OAuthSubject = false, "" })
	if err != nil {
		return agentResult{}, err
	}
	w.Runs.CancelAll(w.Draft, p.ID, "the agent was revoked")
	return oneAgent(ctx, w, p)
}

type agentRunsInput struct {
	Named
	RunFilter
}

func listAgentRuns(ctx context.Context, w *call.Work, in agentRunsInput) (runList, error) {
	p, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return runList{}, err
	}
	return listRuns(ctx, w, p.ID, in.RunFilter)
}

type runEventsInput struct {
	ID string `json:"id"`
	Forward
}

func listRunEvents(ctx context.Context, w *call.Work, in runEventsInput) (runHistory, error) {
	stored, err := w.Runs.Get(ctx, w.Draft, in.ID)
	if stored == nil {
		return runHistory{}, cmp.Or(err, access.NotFound("run", in.ID))
	}
	return history(ctx, w, stored, in.request())
}
