package identity

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

// refreshGrace is how long a used refresh token still works, since two windows
// of one client may refresh with it at about the same time.
const refreshGrace = time.Minute

var (
	verifierSyntax  = regexp.MustCompile(`^[\w.~-]{43,128}$`)
	challengeSyntax = regexp.MustCompile(`^[\w-]{43}$`)
)

// A Claim is what a client shows to get tokens.
type Claim struct {
	// Class is ClassCode or ClassRefresh.
	Class    Class
	Secret   string
	ClientID string
	// Verifier comes with a code, as RedirectURI may.
	Verifier    string
	RedirectURI string
	// Scope may narrow the access token.
	Scope string
}

// Tokens are what a good claim gets.
type Tokens struct {
	Access    string
	Refresh   string
	Scope     string
	ExpiresIn time.Duration
}

// ValidChallenge reports whether text could be a PKCE challenge by S256.
func ValidChallenge(text string) bool { return challengeSyntax.MatchString(text) }

func verifies(verifier, challenge string) bool {
	sum := sha256.Sum256([]byte(verifier))
	return verifierSyntax.MatchString(verifier) && base64.RawURLEncoding.EncodeToString(sum[:]) == challenge
}

// Consented returns the live code or token of a consent that has a secret, or nil.
func (dir *Directory) Consented(ctx context.Context, d *ledger.Draft, secret string) (*Credential, error) {
	hash := hashSecret(secret)
	d.Depend(credentialKey(hash))
	found, err := database.One[Credential](ctx, d.DB, "hash = ? AND consent_id <> ''", hash)
	if found == nil || found.expired(d.Now) {
		return nil, err
	}
	d.Depend(credentialsKey(found.PrincipalID))
	return found, nil
}

// CheckClaim returns the code or refresh token of a claim that is in order, but
// for perhaps having been made before.
func (dir *Directory) CheckClaim(ctx context.Context, d *ledger.Draft, claim Claim) (*Credential, error) {
	switch client, err := dir.Client(ctx, d, claim.ClientID); {
	case err != nil:
		return nil, err
	case client == nil:
		return nil, RefuseOAuth("invalid_client", "no client has that client_id; register again")
	}
	grant, err := dir.Consented(ctx, d, claim.Secret)
	switch {
	case err != nil:
		return nil, err
	case grant == nil || grant.Class != claim.Class:
		return nil, RefuseOAuth("invalid_grant", "the code or refresh token is mistyped, expired or revoked")
	case grant.ClientID != claim.ClientID:
		return nil, RefuseOAuth("invalid_grant", "the code or refresh token belongs to another client")
	case grant.Class == ClassRefresh:
		return grant, nil
	case !verifies(claim.Verifier, grant.Challenge):
		return nil, RefuseOAuth("invalid_grant", "code_verifier does not match the code_challenge")
	case claim.RedirectURI != "" && claim.RedirectURI != grant.RedirectURI:
		return nil, RefuseOAuth("invalid_grant", "redirect_uri is not the one that the code was sent to")
	}
	return grant, nil
}

// Reused reports whether a code or refresh token should not have come back,
// which means that two parties hold it.
func (c *Credential) Reused(now time.Time) bool {
	return c.SpentAt != 0 && (c.Class == ClassCode || now.Sub(time.UnixMicro(c.SpentAt)) > refreshGrace)
}

// Spend stages new tokens in exchange for a code or refresh token. That stays
// until it expires, so that its reuse is noticed.
func (dir *Directory) Spend(d *ledger.Draft, grant *Credential, scope string) (Tokens, error) {
	access, refresh := grant.derive(ClassOAuth), grant.derive(ClassRefresh)
	// A client may repeat its first request, of which the person withheld a part.
	scopes := slices.DeleteFunc(KnownScopes(scope), func(scope string) bool { return !access.Allows(scope) })
	if len(scopes) == 0 {
		return Tokens{}, RefuseOAuth("invalid_scope", "the consent covers only %s", grant.TokenScopes)
	}
	if scope != "" {
		access.TokenScopes = strings.Join(scopes, " ")
	}
	tokens := Tokens{
		Access:    dir.Issue(d, access),
		Refresh:   dir.Issue(d, refresh),
		Scope:     access.TokenScopes,
		ExpiresIn: lifetimes[ClassOAuth],
	}
	d.Stage(
		database.SQL("UPDATE credentials SET spent_at = ? WHERE id = ? AND spent_at = 0", d.Now.UnixMicro(), grant.ID),
		database.SQL("UPDATE credentials SET expires_at = ? WHERE id = ?", refresh.ExpiresAt, grant.ConsentID),
	)
	d.Touch(credentialKey(grant.Hash))
	d.Effect("got token", access.ID, "by consent", grant.ConsentID)
	return tokens, nil
}
