package builtin

import (
	"context"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/identity"
)

// addLookupTools adds the reads of one account by its name.
func addLookupTools(s *set) {
	add(s, tool{
		name: "agents.get.v1", route: "GET /agents/{name}", admins: true,
		title: "Read an agent", description: "Read an agent with its owner, grants and last use.",
	}, getAgent)
	add(s, tool{
		name: "users.get.v1", route: "GET /users/{username}", admins: true,
		title: "Read a person", description: "Read a person's account.",
	}, getUser)
}

func getAgent(ctx context.Context, w *call.Work, in Named) (agentResult, error) {
	p, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return agentResult{}, err
	}
	return oneAgent(ctx, w, p)
}

type getUserInput struct {
	Username string `json:"username"`
}

func getUser(ctx context.Context, w *call.Work, in getUserInput) (userResult, error) {
	return oneUser(w.Directory.Require(ctx, w.Draft, identity.Person, in.Username))
}
