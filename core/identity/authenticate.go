package identity

import (
	"context"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

// A Door is a way into the server.
type Door int

// The doors.
const (
	DoorMCP Door = iota + 1
	DoorREST
	DoorConsole
)

// bearerDoors says where each class works as a bearer token.
var bearerDoors = map[Class][]Door{
	ClassAgent:      {DoorMCP, DoorREST},
	ClassPersonal:   {DoorMCP, DoorREST},
	ClassOAuth:      {DoorMCP, DoorREST},
	ClassPublishing: {DoorREST},
}

// Presented is what a request shows at a door. A token, if there is one, is all
// that counts.
type Presented struct {
	Door   Door
	Token  string
	Cookie string
	// OnBehalfOf holds each value of the gateway's header.
	OnBehalfOf []string
}

// Outside reports whether the token could be an outside provider's. Ours have no dots.
func (p Presented) Outside() bool {
	return p.Door == DoorMCP && strings.Count(p.Token, ".") == 2
}

// A Caller is an authenticated principal.
type Caller struct {
	Principal  *Principal
	Credential *Credential
	Door       Door
	// Gateway says that a gateway vouched for the principal.
	Gateway bool
}

// Admin reports whether the caller acts as an administrator.
func (c *Caller) Admin() bool { return c.Principal.Admin && !c.Credential.WithoutAdmin }

// Personal reports whether a person is calling with their own cookie or token.
func (c *Caller) Personal() bool {
	return c.Credential.Class == ClassSession || c.Credential.Class == ClassPersonal
}

var errUnknownCredential = fault.New(fault.Unauthenticated,
	"the credential is not valid: it is mistyped, expired or revoked")

func classOf(secret string) Class {
	prefix, _, _ := strings.Cut(secret, "_")
	return Class(prefix)
}

// Authenticate returns the caller behind a request.
func (dir *Directory) Authenticate(ctx context.Context, d *ledger.Draft, p Presented) (*Caller, error) {
	secret := p.Token
	switch doors, known := bearerDoors[classOf(secret)]; {
	case len(p.OnBehalfOf) > 0:
		return nil, errNotTheGateway
	case secret == "" && p.Door != DoorMCP && classOf(p.Cookie) == ClassSession:
		secret = p.Cookie
	case secret == "":
		return nil, fault.New(fault.Unauthenticated, "send a token, as the header Authorization: Bearer TOKEN")
	case !known:
		return nil, errUnknownCredential
	case !slices.Contains(doors, p.Door):
		return nil, fault.New(fault.Unauthenticated, "a token that starts with %s_ does not work here", classOf(secret))
	}
	caller, err := dir.identify(ctx, d, hashSecret(secret), p.Door)
	if err == nil {
		dir.noteUse(caller.Credential, d.Now)
	}
	return caller, err
}

// Verify returns the caller as it is now, and makes the draft depend on that.
func (dir *Directory) Verify(ctx context.Context, d *ledger.Draft, caller *Caller) (*Caller, error) {
	switch credential := caller.Credential; {
	case credential.Hash != "":
		return dir.identify(ctx, d, credential.Hash, caller.Door)
	case credential.KeptRole != "":
		return caller, nil
	case credential.expired(d.Now):
		return nil, errUnknownCredential
	}
	now := *caller
	var err error
	if now.Principal, err = dir.active(ctx, d, caller.Principal.ID); err != nil {
		return nil, err
	}
	return &now, nil
}

// FollowLink returns the caller whose password a link sets.
func (dir *Directory) FollowLink(ctx context.Context, d *ledger.Draft, secret string) (*Caller, error) {
	if classOf(secret) != ClassLink {
		return nil, errUnknownCredential
	}
	return dir.identify(ctx, d, hashSecret(secret), DoorConsole)
}

func (dir *Directory) identify(ctx context.Context, d *ledger.Draft, hash string, door Door) (*Caller, error) {
	credential, err := dir.credentials.Get(d, hash, func() (*Credential, error) {
		d.Depend(credentialKey(hash))
		found, err := database.One[Credential](ctx, d.DB, "hash = ?", hash)
		if err != nil {
			return nil, err
		}
		if found == nil {
			// As an error it is not cached, so guesses push out nothing.
			return nil, errUnknownCredential
		}
		d.Depend(credentialsKey(found.PrincipalID))
		return found, nil
	})
	if err != nil {
		return nil, err
	}
	if credential.expired(d.Now) {
		return nil, errUnknownCredential
	}
	principal, err := dir.active(ctx, d, credential.PrincipalID)
	if err != nil {
		return nil, err
	}
	return &Caller{Principal: principal, Credential: credential, Door: door}, nil
}

// active returns a principal that is enabled, as is its owner if it has one.
func (dir *Directory) active(ctx context.Context, d *ledger.Draft, id string) (*Principal, error) {
	principal, err := dir.Get(ctx, d, id)
	switch {
	case err != nil:
		return nil, err
	case principal == nil || !principal.Enabled:
		return nil, errUnknownCredential
	case principal.OwnerID == "":
		return principal, nil
	}
	owner, err := dir.Get(ctx, d, principal.OwnerID)
	if err != nil {
		return nil, err
	}
	if !owner.Enabled {
		return nil, fault.New(fault.Unauthenticated, "this agent is suspended, because its owner is disabled")
	}
	return principal, nil
}
