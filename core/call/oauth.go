package call

import (
	"context"
	"errors"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
)

// What the ledger and the log call the steps of OAuth.
const (
	registerTool = "oauth.register"
	consentTool  = "oauth.consent"
	exchangeTool = "oauth.token"
	revokeTool   = "oauth.revoke"
)

// oauthState is what one node remembers of OAuth. Losing it loses nothing.
type oauthState struct {
	registrationsFrom, registrations, fetchesFor, exchangesBy Buckets
	documents                                                 *lru.Cache[string, keptDocument]
}

func newOAuthState() oauthState {
	documents, _ := lru.New[string, keptDocument](256) // It refuses only a size below one.
	return oauthState{
		registrationsFrom: NewBuckets(100, time.Hour),
		registrations:     NewBuckets(1000, time.Hour),
		fetchesFor:        NewBuckets(30, time.Minute),
		exchangesBy:       NewBuckets(60, time.Minute),
		documents:         documents,
	}
}

// transactOAuth is Transact with an error that the caller may see, and that
// keeps any OAuth code.
func (p *Pipeline) transactOAuth(ctx context.Context, tool string, attempt func(*ledger.Draft) error) error {
	err := p.stores.Ledger.Transact(ctx, attempt)
	if _, refused := errors.AsType[*identity.OAuthError](err); refused || err == nil {
		return err
	}
	return p.Explain(ctx, err, tool)
}

// RegisterClient registers an OAuth client for anybody. That gives it no rights,
// and makes no ledger entry, which would outlast a client that is never used.
func (p *Pipeline) RegisterClient(
	ctx context.Context,
	name string,
	redirectURIs []string,
	from netip.Addr,
) (*identity.Client, error) {
	client, err := identity.NewClient(name, redirectURIs)
	if err != nil {
		return nil, err
	}
	wait := p.oauth.registrationsFrom.Take(Network(from), "")
	if wait == 0 {
		wait = p.oauth.registrations.Take("", "")
	}
	if wait > 0 {
		return nil, fault.Wait(wait, "too many clients have registered")
	}
	return client, p.transactOAuth(ctx, registerTool, func(d *ledger.Draft) error {
		p.stores.Directory.Register(d, client)
		return nil
	})
}

// Exchange gives tokens for a code or a refresh token. One that is reused
// revokes its consent instead.
func (p *Pipeline) Exchange(ctx context.Context, claim identity.Claim) (identity.Tokens, error) {
	var tokens identity.Tokens
	var reused bool
	directory := p.stores.Directory
	err := p.transactOAuth(ctx, exchangeTool, func(d *ledger.Draft) error {
		grant, err := directory.CheckClaim(ctx, d, claim)
		if err != nil {
			return err
		}
		if reused = grant.Reused(d.Now); reused {
			p.endConsent(d, grant, "a used code or refresh token came back")
			return nil
		}
		if wait := p.oauth.exchangesBy.Take(grant.ConsentID, ""); wait > 0 {
			return fault.Wait(wait, "this client refreshes too often")
		}
		d.Entry = ledger.Entry{PrincipalID: grant.PrincipalID, ClientID: grant.ClientID, Tool: exchangeTool}
		tokens, err = directory.Spend(d, grant, claim.Scope)
		return err
	})
	switch {
	case err != nil:
		return identity.Tokens{}, err
	case reused:
		return identity.Tokens{}, identity.RefuseOAuth("invalid_grant",
			"the code or refresh token was used before, so the consent is revoked; sign in again")
	}
	return tokens, nil
}

// RevokeToken ends the consent behind a client's token. A token that is unknown
// needs no ending, and holding one is proof enough without a client id.
func (p *Pipeline) RevokeToken(ctx context.Context, secret, clientID string) error {
	return p.transactOAuth(ctx, revokeTool, func(d *ledger.Draft) error {
		token, err := p.stores.Directory.Consented(ctx, d, secret)
		if token == nil {
			return err
		}
		if clientID != "" && clientID != token.ClientID {
			return identity.RefuseOAuth("invalid_grant", "the token belongs to another client")
		}
		p.endConsent(d, token, "the client signed out")
		return nil
	})
}

func (p *Pipeline) endConsent(d *ledger.Draft, token *identity.Credential, reason string) {
	d.Entry = ledger.Entry{PrincipalID: token.PrincipalID, ClientID: token.ClientID, Tool: revokeTool}
	d.Effect(reason)
	p.stores.Directory.EndConsent(d, token)
}
