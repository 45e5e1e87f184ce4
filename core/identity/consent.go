package identity

import (
	"context"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
)

// consentClasses are a consent and all that comes of one.
var consentClasses = []Class{ClassConsent, ClassCode, ClassOAuth, ClassRefresh}

// Terms are what a person lets a client do, and where its code is to go.
type Terms struct {
	Scopes       []string
	ReadOnly     bool
	WithoutAdmin bool
	RedirectURI  string
	// Challenge is the PKCE challenge, by the method S256.
	Challenge string
}

// KnownScopes returns those of our scopes that a client's scope parameter names.
// Naming none of them asks for all.
func KnownScopes(parameter string) []string {
	named := strings.Fields(parameter)
	known := slices.DeleteFunc(slices.Clone(AllScopes), func(scope string) bool {
		return !slices.Contains(named, scope)
	})
	if len(known) == 0 {
		return slices.Clone(AllScopes)
	}
	return known
}

// grantedScopes leaves a client that may only read with no scope that writes.
func (t Terms) grantedScopes() string {
	scopes := slices.Clone(t.Scopes)
	if i := slices.Index(scopes, ScopeWrite); i >= 0 && t.ReadOnly {
		scopes[i] = ScopeRead
	}
	return strings.Join(slices.Compact(scopes), " ")
}

// Consent stages a person's consent to a client, and returns the code with which
// the client collects its tokens. A consent lasts as long as its newest code or
// refresh token.
func (dir *Directory) Consent(d *ledger.Draft, person *Principal, client *Client, terms Terms) (code string) {
	id := d.NewID()
	consent := &Credential{
		ID:           id,
		Class:        ClassConsent,
		PrincipalID:  person.ID,
		Name:         client.Name,
		TokenScopes:  terms.grantedScopes(),
		ClientID:     client.ID,
		ConsentID:    id,
		ReadOnly:     terms.ReadOnly,
		WithoutAdmin: terms.WithoutAdmin,
		RedirectURI:  terms.RedirectURI,
		Challenge:    terms.Challenge,
	}
	keepClient(d, client)
	dir.Issue(d, consent) // Nobody learns its secret.
	d.Effect("gave consent", id, "for", consent.TokenScopes)
	return dir.Issue(d, consent.derive(ClassCode))
}

// derive returns a new credential on the same terms, for Issue to complete.
func (c *Credential) derive(class Class) *Credential {
	derived := *c
	derived.ID, derived.Class, derived.LastUsedAt, derived.SpentAt = "", class, 0, 0
	return &derived
}

// EndConsent stages the end of the consent that a credential is or comes of,
// with every code and token of that consent.
func (dir *Directory) EndConsent(d *ledger.Draft, c *Credential) {
	d.Stage(database.SQL("DELETE FROM credentials WHERE principal_id = ? AND consent_id = ?",
		c.PrincipalID, c.ConsentID))
	d.Touch(credentialsKey(c.PrincipalID))
	d.Effect("revoked consent", c.ConsentID)
}

// Consents returns a page of a person's consents, oldest first.
func (dir *Directory) Consents(
	ctx context.Context,
	d *ledger.Draft,
	personID string,
	request paging.Request,
) (paging.Page[*Credential], error) {
	return dir.listTokens(ctx, selectLive(d, personID, ClassConsent), "consents of "+personID, request)
}
