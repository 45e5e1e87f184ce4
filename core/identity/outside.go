package identity

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

// GatewayHeader names the agent that a gateway calls for, by its subject.
const GatewayHeader = "X-Switchboard-OAuth-Subject"

var errNotTheGateway = fault.New(fault.Unauthenticated, "only the gateway's own token may come with %s", GatewayHeader)

// An OutsideToken is an access token that the outside provider has signed.
type OutsideToken struct {
	Subject string
	Expires time.Time
	// Gateway says that the subject is the one that may call for others.
	Gateway bool
}

// AuthenticateOutside returns the agent behind an outside provider's token or,
// from the gateway alone, behind the one subject that it calls for.
func (dir *Directory) AuthenticateOutside(
	ctx context.Context,
	d *ledger.Draft,
	token OutsideToken,
	onBehalfOf []string,
) (*Caller, error) {
	subject, delegated := token.Subject, len(onBehalfOf) > 0
	switch {
	case delegated && !token.Gateway:
		return nil, errNotTheGateway
	case len(onBehalfOf) > 1:
		return nil, fault.New(fault.Unauthenticated, "%s must be sent once", GatewayHeader)
	case delegated:
		subject = onBehalfOf[0]
	}
	agent, err := dir.BySubject(ctx, d, subject)
	if err != nil {
		return nil, err
	}
	if agent == nil || !agent.Enabled {
		return nil, fault.New(fault.Unauthenticated, "no enabled agent has the oauth_subject %.80q", subject)
	}
	credential := &Credential{
		ID:          agent.ID,
		Class:       ClassOutside,
		PrincipalID: agent.ID,
		ExpiresAt:   token.Expires.UnixMicro(),
	}
	caller, err := dir.Verify(
		ctx,
		d,
		&Caller{Principal: agent, Credential: credential, Door: DoorMCP, Gateway: token.Gateway},
	)
	if err == nil {
		dir.noteUse(credential, d.Now)
	}
	return caller, err
}
