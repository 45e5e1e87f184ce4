package call

import (
	"context"
	"fmt"
	"time"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/schema"
)

// Scheduled calls a mutation as an agent, for the interval that starts at a
// time. Every node may do so: the idempotency key lets one of them through.
func (p *Pipeline) Scheduled(
	ctx context.Context,
	agentID, tool string,
	arguments schema.Arguments,
	at time.Time,
) error {
	if err := p.stores.Ledger.Refresh(ctx); err != nil {
		return err
	}
	agent, err := p.stores.Directory.Get(ctx, p.stores.Ledger.Draft(), agentID)
	if err != nil {
		return err
	}
	if agent == nil {
		return fmt.Errorf("there is no agent %s", agentID)
	}
	// The client keeps these keys apart from the agent's own.
	credential := &identity.Credential{Class: identity.ClassSchedule, PrincipalID: agentID, ClientID: "schedule"}
	arguments[catalog.KeyArgument] = tool + " " + at.UTC().Format(time.RFC3339)
	caller := &identity.Caller{Principal: agent, Credential: credential}
	_, err = p.Call(ctx, Request{Caller: caller, Tool: tool, Arguments: arguments, Via: ViaRoute})
	return err
}
