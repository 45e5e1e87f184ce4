package identity

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
)

// A Class is a kind of credential, and the prefix of its secrets.
type Class string

// The classes of credential.
const (
	ClassAgent      Class = "mta"
	ClassPersonal   Class = "mtp"
	ClassPublishing Class = "mtc"
	ClassSession    Class = "mts"
	// ClassOAuth is an access token that a person's consent gave to a client.
	ClassOAuth Class = "mto"
	// ClassConsent is that consent. Its secret is thrown away, and opens nothing.
	ClassConsent Class = "consent"
	// ClassCode and ClassRefresh are what a client exchanges for an access token.
	ClassCode    Class = "mtg"
	ClassRefresh Class = "mtr"
	// ClassOutside stands for an outside provider's token. It is never stored.
	ClassOutside Class = "outside"
	// ClassFollowUp stands for whoever queued a follow-up. It is never stored.
	ClassFollowUp Class = "follow-up"
	// ClassSchedule stands for the agent that a schedule runs as. It is never stored.
	ClassSchedule Class = "schedule"
	// ClassLink sets a password, once.
	ClassLink Class = "mtl"
)

// lifetimes holds the classes that expire.
var lifetimes = map[Class]time.Duration{
	ClassSession: 14 * 24 * time.Hour,
	ClassOAuth:   8 * time.Hour,
	ClassLink:    24 * time.Hour,
	ClassConsent: 5 * time.Minute,
	ClassCode:    5 * time.Minute,
	ClassRefresh: 30 * 24 * time.Hour,
}

// The scopes of a person's token.
const (
	ScopeMCP   = "mortise:mcp"
	ScopeRead  = "repo:read"
	ScopeWrite = "repo:write"
)

// AllScopes lists the scopes that a token can have.
var AllScopes = []string{ScopeMCP, ScopeRead, ScopeWrite}

// A Credential stands for a principal. Ending one deletes it.
type Credential struct {
	bun.BaseModel `bun:"table:credentials"`

	ID          string `bun:",pk"`
	Hash        string
	Class       Class
	PrincipalID string
	Name        string
	// TokenScopes limits a person's token. Spaces separate them.
	TokenScopes string
	// ScopeID is the one scope of a publishing token or a follow-up.
	ScopeID string
	// KeptRole is the role there that a follow-up keeps, whatever has happened since.
	KeptRole string `bun:"-"`
	// ClientID and ConsentID say which OAuth client has it, and by which consent.
	ClientID  string
	ConsentID string
	// ReadOnly and WithoutAdmin are what the person withheld from that client.
	ReadOnly     bool
	WithoutAdmin bool
	// RedirectURI is where the consent's code went, and Challenge what guards it.
	RedirectURI string `bun:"redirect_uri"`
	Challenge   string
	// SpentAt is when a code or refresh token was first exchanged.
	SpentAt int64

	CreatedAt  int64
	ExpiresAt  int64
	LastUsedAt int64
}

// Allows reports whether the credential has a token scope. Only people's
// tokens are limited in this way, and writing includes reading.
func (c *Credential) Allows(scope string) bool {
	if c.Class != ClassPersonal && c.Class != ClassOAuth {
		return true
	}
	held := strings.Fields(c.TokenScopes)
	return slices.Contains(held, scope) || scope == ScopeRead && slices.Contains(held, ScopeWrite)
}

func (c *Credential) expired(now time.Time) bool {
	return c.ExpiresAt != 0 && c.ExpiresAt <= now.UnixMicro()
}

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// NewSecret returns a secret of a class, with 256 random bits.
func NewSecret(class Class) string {
	var random [32]byte
	_, _ = rand.Read(random[:])
	return string(class) + "_" + hex.EncodeToString(random[:])
}

// Issue stages a credential, which it completes, and returns its secret.
func (dir *Directory) Issue(d *ledger.Draft, c *Credential) string {
	secret := NewSecret(c.Class)
	dir.Adopt(d, c, secret)
	return secret
}

// Adopt is Issue for a secret that NewSecret has already made.
func (dir *Directory) Adopt(d *ledger.Draft, c *Credential, secret string) {
	if c.ID == "" {
		c.ID = d.NewID()
	}
	c.Hash, c.CreatedAt = hashSecret(secret), d.Now.UnixMicro()
	if lifetime := lifetimes[c.Class]; lifetime != 0 {
		c.ExpiresAt = d.Now.Add(lifetime).UnixMicro()
	}
	d.StageQuery(d.DB.NewInsert().Model(c))
	d.Touch(credentialKey(c.Hash))
}

// End stages the end of a credential.
func (dir *Directory) End(d *ledger.Draft, c *Credential) {
	d.Stage(database.SQL("DELETE FROM credentials WHERE id = ?", c.ID))
	d.Touch(credentialKey(c.Hash))
}

// EndAll stages the end of a principal's credentials of the given classes, or
// of every class if none is given.
func (dir *Directory) EndAll(d *ledger.Draft, principalID string, classes ...Class) {
	query := d.DB.NewDelete().Table("credentials").Where("principal_id = ?", principalID)
	if len(classes) > 0 {
		query.Where("class IN (?)", bun.List(classes))
	}
	d.StageQuery(query)
	d.Touch(credentialsKey(principalID))
}

// EndSignIns stages the end of a person's sign-ins, those of OAuth clients
// included. Personal tokens stay.
func (dir *Directory) EndSignIns(d *ledger.Draft, person *Principal) {
	dir.EndAll(d, person.ID, ClassSession, ClassLink)
	dir.EndAll(d, person.ID, consentClasses...)
	d.Effect("ended the sign-ins of", person.Username)
}

// IssueLink stages the one link that sets a person's password, and returns its secret.
func (dir *Directory) IssueLink(ctx context.Context, d *ledger.Draft, username string) (*Principal, string, error) {
	person, err := dir.Require(ctx, d, Person, username)
	if err != nil {
		return nil, "", err
	}
	if !person.Enabled {
		return nil, "", fault.New(fault.Conflict, "%s is disabled; enable them first", person.Username)
	}
	dir.EndAll(d, person.ID, ClassLink)
	d.Effect("made a password link for", person.Username)
	return person, dir.Issue(d, &Credential{Class: ClassLink, PrincipalID: person.ID}), nil
}

// Credential returns the credential with an id, or nil.
func (dir *Directory) Credential(ctx context.Context, d *ledger.Draft, id string) (*Credential, error) {
	found, err := database.One[Credential](ctx, d.DB, "id = ?", id)
	if found != nil {
		d.Depend(credentialKey(found.Hash), credentialsKey(found.PrincipalID))
	}
	return found, err
}

// Tokens returns a page of a person's personal and OAuth access tokens, oldest first.
func (dir *Directory) Tokens(
	ctx context.Context,
	d *ledger.Draft,
	personID string,
	request paging.Request,
) (paging.Page[*Credential], error) {
	return dir.listTokens(ctx, selectLive(d, personID, ClassPersonal, ClassOAuth), personID, request)
}

func selectLive(d *ledger.Draft, personID string, classes ...Class) *bun.SelectQuery {
	return d.DB.NewSelect().Model((*Credential)(nil)).
		Where("principal_id = ? AND class IN (?)", personID, bun.List(classes)).
		Where("expires_at = 0 OR expires_at > ?", d.Now.UnixMicro())
}

// PublishingTokens returns a page of a scope's tokens, oldest first.
func (dir *Directory) PublishingTokens(
	ctx context.Context,
	d *ledger.Draft,
	scopeID string,
	request paging.Request,
) (paging.Page[*Credential], error) {
	query := d.DB.NewSelect().Model((*Credential)(nil)).Where("scope_id = ? AND scope_id <> ''", scopeID)
	return dir.listTokens(ctx, query, scopeID, request)
}

func (dir *Directory) listTokens(
	ctx context.Context,
	query *bun.SelectQuery,
	ownerID string,
	request paging.Request,
) (paging.Page[*Credential], error) {
	page, err := paging.Select(ctx, query, request, paging.Order[*Credential, string]{
		Query:  []any{"tokens", ownerID},
		Column: "id",
		Value:  func(c *Credential) string { return c.ID },
		Size:   func(c *Credential) int { return len(c.Name) },
	})
	dir.showTokenUses(page.Items)
	return page, err
}

// EraseExpired removes the credentials and clients that no longer work anyway.
func (dir *Directory) EraseExpired(ctx context.Context, l *ledger.Ledger) error {
	return l.Transact(ctx, func(d *ledger.Draft) error {
		for _, table := range []string{"credentials", "oauth_clients"} {
			expired, now := " FROM "+table+" WHERE expires_at <> 0 AND expires_at < ?", d.Now.UnixMicro()
			found, err := d.DB.Row(ctx, database.SQL("SELECT id"+expired+" LIMIT 1", now), new(string))
			if err != nil {
				return err
			}
			if found {
				d.Stage(database.SQL("DELETE"+expired, now))
			}
		}
		return nil
	})
}
