package call

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
)

// A Petition is a client's request for a person's consent.
type Petition struct {
	ClientID        string
	RedirectURI     string
	Scope           string
	Challenge       string
	ChallengeMethod string
	// State goes back to the client with the answer.
	State string
}

// A Proposal is a petition from a known client, with a redirect URI that it has
// registered, as put to one browser's sign-in.
type Proposal struct {
	Petition
	Client *identity.Client
	Scopes []string
	// Proof must come back with the answer. Only the page that was shown has it.
	Proof string

	caller *identity.Caller
}

// An Approval is a person's yes to a proposal.
type Approval struct {
	Proof        string
	ReadOnly     bool
	WithoutAdmin bool
}

// Propose finds the client of a petition. If it fails, there is no address that
// the browser may be sent to.
func (p *Pipeline) Propose(ctx context.Context, caller *identity.Caller, petition Petition) (*Proposal, error) {
	if caller.Credential.Class != identity.ClassSession {
		return nil, fault.New(fault.Forbidden, "consent needs a browser's sign-in")
	}
	client, err := p.findClient(ctx, caller, petition.ClientID)
	if err != nil {
		return nil, err
	}
	uri, registered := client.Redirect(petition.RedirectURI)
	if !registered {
		return nil, fault.New(fault.InvalidArgument, "the application's redirect_uri is not one that it has registered")
	}
	petition.RedirectURI = uri

	// Only an administrator's form offers to withhold administration.
	proof := hmac.New(sha256.New, p.options.FingerprintKey)
	_, _ = fmt.Fprintf(proof, "%s %s %t %q", consentTool, caller.Credential.Hash, caller.Admin(), petition)
	return &Proposal{
		Petition: petition,
		Client:   client,
		Scopes:   identity.KnownScopes(petition.Scope),
		Proof:    hex.EncodeToString(proof.Sum(nil)),
		caller:   caller,
	}, nil
}

func (p *Pipeline) findClient(ctx context.Context, caller *identity.Caller, id string) (*identity.Client, error) {
	if namesDocument(id) {
		return p.describedClient(ctx, caller, id)
	}
	var client *identity.Client
	err := p.transactOAuth(ctx, consentTool, func(d *ledger.Draft) (err error) {
		if client, err = p.stores.Directory.Client(ctx, d, id); err == nil && client == nil {
			return fault.New(fault.InvalidArgument, "no application has that client_id, or its registration "+
				"has expired; remove this server from the application and add it again")
		}
		return err
	})
	return client, err
}

// Flaw returns what rules out asking the person, for the client to hear, or nil.
func (o *Proposal) Flaw() *identity.OAuthError {
	if o.ChallengeMethod != "S256" || !identity.ValidChallenge(o.Challenge) {
		return identity.RefuseOAuth("invalid_request",
			"PKCE is required: send a code_challenge, with code_challenge_method=S256")
	}
	return nil
}

// Approve commits a person's consent, and returns the code for the client.
func (p *Pipeline) Approve(ctx context.Context, proposal *Proposal, approval Approval) (code string, err error) {
	if flaw := proposal.Flaw(); flaw != nil {
		return "", flaw
	}
	entry := entryFor(proposal.caller, consentTool)
	if !hmac.Equal([]byte(approval.Proof), []byte(proposal.Proof)) {
		p.auditRefusal(ctx, entry, fault.Forbidden)
		return "", fault.New(fault.Forbidden,
			"this form was not shown to your present sign-in, so nothing was done; start again from the application")
	}
	entry.ClientID = proposal.Client.ID
	err = p.transactOAuth(ctx, consentTool, func(d *ledger.Draft) error {
		caller, err := p.stores.Directory.Verify(ctx, d, proposal.caller)
		if err != nil {
			return err
		}
		d.Entry = entry
		code = p.stores.Directory.Consent(d, caller.Principal, proposal.Client, identity.Terms{
			Scopes:   proposal.Scopes,
			ReadOnly: approval.ReadOnly,
			// A later promotion does not reach a client, since nobody agreed to that.
			WithoutAdmin: approval.WithoutAdmin || !proposal.caller.Admin(),
			RedirectURI:  proposal.RedirectURI,
			Challenge:    proposal.Challenge,
		})
		return nil
	})
	return code, err
}
