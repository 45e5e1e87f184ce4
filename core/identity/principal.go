package identity

import (
	"context"
	"net/mail"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

// The kinds of principal. A publisher stands behind one publishing token.
const (
	Person    = "person"
	Agent     = "agent"
	Publisher = "publisher"
)

// AgentPrefix starts every agent's username, and no person's.
const AgentPrefix = Agent + "-"

// A Principal is somebody who can call. Its id, kind and username never change,
// and it is never deleted, so that what it did stays attributed.
type Principal struct {
	bun.BaseModel `bun:"table:principals"`

	ID          string `bun:",pk"`
	Kind        string
	Username    string
	DisplayName string
	// FoldedName is the display name as it is searched, alike on both databases.
	FoldedName   string
	Description  string
	Email        string
	PasswordHash string
	Admin        bool
	Enabled      bool
	// OwnerID is the person who answers for an agent.
	OwnerID      string
	OAuthSubject string `bun:"oauth_subject"`
	// OutsideID is the issuer and subject of a person who signs in through the
	// outside provider.
	OutsideID string
	// Policy is nil for a principal that has never had one.
	Policy     *Policy
	CreatedAt  int64
	LastUsedAt int64
}

func validName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.In(first, unicode.L, unicode.N) && utf8.RuneCountInString(name) <= 64 &&
		!strings.ContainsFunc(name, func(r rune) bool {
			return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-", r)
		})
}

// CheckName refuses a folded name that no principal or scope may have.
func CheckName(argument, name string) error {
	if !validName(name) {
		return fault.New(fault.InvalidArgument, "%s must be 1 to 64 letters, digits, dots, hyphens and "+
			"underscores, and start with a letter or digit", argument)
	}
	if wire.IsID(name) {
		return fault.New(fault.InvalidArgument, "%s must not look like an id", argument)
	}
	return nil
}

// CheckLabels refuses a display name or description that is too long.
func CheckLabels(displayName, description string) error {
	const maxDisplayName, maxDescription = 200, 2000
	switch {
	case utf8.RuneCountInString(displayName) > maxDisplayName:
		return fault.New(fault.TooLarge, "display_name is over the limit of %d characters", maxDisplayName)
	case utf8.RuneCountInString(description) > maxDescription:
		return fault.New(fault.TooLarge, "description is over the limit of %d characters", maxDescription)
	case strings.ContainsRune(displayName+description, 0):
		return fault.New(fault.InvalidArgument, "display_name and description must not hold a NUL character")
	}
	return nil
}

func (p *Principal) check() error {
	if err := CheckName("username", p.Username); err != nil {
		return err
	}
	for _, kind := range []string{Agent, Publisher} {
		if p.Kind != kind && strings.HasPrefix(p.Username, kind+"-") {
			return fault.New(fault.InvalidArgument, "only %ss have usernames that start with %s-", kind, kind)
		}
	}
	if address, err := mail.ParseAddress(p.Email); p.Email != "" && (err != nil || address.Address != p.Email) {
		return fault.New(fault.InvalidArgument, "email must be a plain address, such as ada@example.com")
	}
	return CheckLabels(p.DisplayName, p.Description)
}

// Get returns the principal with an id, or nil.
func (dir *Directory) Get(ctx context.Context, d *ledger.Draft, id string) (*Principal, error) {
	return dir.principals.Get(d, id, func() (*Principal, error) {
		d.Depend(principalKey(id))
		return database.One[Principal](ctx, d.DB, "id = ?", id)
	})
}

// Username returns the username of the principal with an id, or "".
func (dir *Directory) Username(ctx context.Context, d *ledger.Draft, id string) (string, error) {
	principal, err := dir.Get(ctx, d, id)
	if principal == nil {
		return "", err
	}
	return principal.Username, nil
}

// Find returns the principal with a username or id, or nil.
func (dir *Directory) Find(ctx context.Context, d *ledger.Draft, name string) (*Principal, error) {
	name = wire.FoldName(name)
	if wire.IsID(name) {
		return dir.Get(ctx, d, name)
	}
	if !validName(name) {
		return nil, nil
	}
	id, err := dir.usernames.Get(d, name, func() (id string, err error) {
		d.Depend(usernameKey(name))
		_, err = d.DB.Row(ctx, database.SQL("SELECT id FROM principals WHERE username = ?", name), &id)
		return id, err
	})
	if id == "" {
		return nil, err
	}
	return dir.Get(ctx, d, id)
}

// Require is Find for a principal that must exist and be of the given kind. An
// empty kind means a person or an agent. An agent's name may lack its prefix.
func (dir *Directory) Require(ctx context.Context, d *ledger.Draft, kind, name string) (*Principal, error) {
	candidates := []string{name}
	if kind == Agent {
		candidates = []string{AgentPrefix + wire.FoldName(name), name}
	}
	for _, candidate := range candidates {
		found, err := dir.Find(ctx, d, candidate)
		if err != nil {
			return nil, err
		}
		if found != nil && (found.Kind == kind || kind == "" && found.Kind != Publisher) {
			return found, nil
		}
	}
	if kind == "" {
		return nil, fault.New(fault.NotFound, "there is no person or agent %.80q; "+
			"an agent's username starts with %s", name, AgentPrefix)
	}
	return nil, fault.New(fault.NotFound, "there is no %s %.80q", kind, name)
}

// Add stages a new principal. Whether its username is free is for the caller to
// check, since scopes share those names.
func (dir *Directory) Add(ctx context.Context, d *ledger.Draft, p *Principal) error {
	p.Enabled, p.CreatedAt, p.FoldedName = true, d.Now.UnixMicro(), wire.FoldName(p.DisplayName)
	if err := p.check(); err != nil {
		return err
	}
	if p.OAuthSubject != "" {
		switch other, err := dir.BySubject(ctx, d, p.OAuthSubject); {
		case err != nil:
			return err
		case other != nil:
			return fault.New(fault.Conflict, "%s already has that oauth_subject", other.Username)
		}
		d.Touch(subjectKey(p.OAuthSubject))
	}
	d.StageQuery(d.DB.NewInsert().Model(p))
	d.Touch(principalKey(p.ID), usernameKey(p.Username))
	if p.Kind != Publisher {
		d.Touch(directoryKey)
		d.Effect("created", p.Kind, p.Username)
	}
	return nil
}

// BySubject returns the agent with an outside provider's subject, or nil.
func (dir *Directory) BySubject(ctx context.Context, d *ledger.Draft, subject string) (*Principal, error) {
	if !utf8.ValidString(subject) || strings.ContainsRune(subject, 0) || len(subject) > 1024 {
		return nil, nil
	}
	return dir.subjects.Get(d, subject, func() (*Principal, error) {
		d.Depend(subjectKey(subject))
		return database.One[Principal](ctx, d.DB, "oauth_subject = ? AND oauth_subject <> ''", subject)
	})
}

// Change stages what change does to a copy of the principal, and returns that
// copy. Disabling a principal ends its credentials.
func (dir *Directory) Change(
	ctx context.Context,
	d *ledger.Draft,
	old *Principal,
	change func(*Principal),
) (*Principal, error) {
	changed := *old
	change(&changed)
	changed.FoldedName = wire.FoldName(changed.DisplayName)
	if err := changed.check(); err != nil {
		return nil, err
	}
	if old.administers() && !changed.administers() {
		if err := keepAnAdministrator(ctx, d, old); err != nil {
			return nil, err
		}
	}
	if old.Enabled && !changed.Enabled {
		dir.EndAll(d, old.ID)
	}
	d.StageQuery(d.DB.NewUpdate().Model(&changed).WherePK().ExcludeColumn("id", "last_used_at"))
	d.Touch(principalKey(old.ID), subjectKey(old.OAuthSubject), directoryKey)
	for _, effect := range changeEffects(old, &changed) {
		d.Effect(effect, old.Username)
	}
	return &changed, nil
}

func changeEffects(old, changed *Principal) (effects []string) {
	note := func(happened bool, effect string) {
		if happened {
			effects = append(effects, effect)
		}
	}
	note(old.Enabled && !changed.Enabled, "disabled")
	note(!old.Enabled && changed.Enabled, "enabled")
	note(!old.Admin && changed.Admin, "gave administration to")
	note(old.Admin && !changed.Admin, "took administration from")
	note(old.Policy != changed.Policy, "set the policy of")
	note(old.PasswordHash != changed.PasswordHash, "set the password of")
	note(old.DisplayName != changed.DisplayName || old.Email != changed.Email, "changed the profile of")
	return effects
}

func (p *Principal) administers() bool { return p.Kind == Person && p.Admin && p.Enabled }

func keepAnAdministrator(ctx context.Context, d *ledger.Draft, leaving *Principal) error {
	d.Depend(directoryKey)
	other, err := database.One[Principal](ctx, d.DB, "kind = ? AND admin AND enabled AND id <> ?", Person, leaving.ID)
	if err == nil && other == nil {
		return fault.New(fault.Conflict, "%s is the last administrator; make another one first", leaving.Username)
	}
	return err
}

// A Filter selects people and agents. An empty field selects all.
type Filter struct {
	Kind string
	// Contains is part of a username or display name.
	Contains    string
	EnabledOnly bool
}

// List returns a page of people and agents, by username.
func (dir *Directory) List(
	ctx context.Context,
	d *ledger.Draft,
	filter Filter,
	request paging.Request,
) (paging.Page[*Principal], error) {
	d.Depend(directoryKey)
	query := d.DB.NewSelect().Model((*Principal)(nil)).Where("kind <> ?", Publisher)
	if filter.Kind != "" {
		query.Where("kind = ?", filter.Kind)
	}
	if filter.EnabledOnly {
		query.Where("enabled")
	}
	if filter.Contains != "" {
		escape := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace
		query.Where("username LIKE ?0 ESCAPE '!' OR folded_name LIKE ?0 ESCAPE '!'",
			"%"+escape(wire.FoldName(filter.Contains))+"%")
	}
	page, err := paging.Select(ctx, query, request, paging.Order[*Principal, string]{
		Query:  []any{"principals", filter},
		Column: "username",
		Value:  func(p *Principal) string { return p.Username },
		Size:   func(p *Principal) int { return len(p.DisplayName) + len(p.Description) },
	})
	dir.showUses(page.Items)
	return page, err
}
