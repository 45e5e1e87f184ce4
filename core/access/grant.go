package access

import (
	"context"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

// A Grant gives a principal a role in a scope.
type Grant struct {
	bun.BaseModel `bun:"table:grants,alias:grants"`

	ScopeID     string
	PrincipalID string
	Role        string
	// An offered grant gives nothing until its holder joins.
	Offered bool

	// Username is filled in by Members.
	Username string `bun:",scanonly"`
}

type holder struct{ scopeID, principalID string }

func (h holder) key() ledger.Key { return ledger.KeyOf("grant", h.scopeID, h.principalID) }

func grantsOfKey(principalID string) ledger.Key { return ledger.KeyOf("grants of", principalID) }
func grantsInKey(scopeID string) ledger.Key     { return ledger.KeyOf("grants in", scopeID) }

func (r *Rights) grant(ctx context.Context, h holder) (*Grant, error) {
	if staged, found := r.staged.grants[h]; found {
		return staged, nil
	}
	return r.authority.grants.Get(r.draft, h, func() (*Grant, error) {
		r.draft.Depend(h.key())
		return database.One[Grant](ctx, r.draft.DB, "scope_id = ? AND principal_id = ?", h.scopeID, h.principalID)
	})
}

// putGrant stages a grant, or its removal if the role is empty.
func (r *Rights) putGrant(h holder, role string, offered bool) {
	d := r.draft
	if role == "" {
		r.stage().grants[h] = nil
		d.Stage(database.SQL("DELETE FROM grants WHERE scope_id = ? AND principal_id = ?", h.scopeID, h.principalID))
	} else {
		r.stage().grants[h] = &Grant{ScopeID: h.scopeID, PrincipalID: h.principalID, Role: role, Offered: offered}
		d.Stage(database.SQL(`INSERT INTO grants (scope_id, principal_id, role, offered) VALUES (?, ?, ?, ?)
			ON CONFLICT (scope_id, principal_id) DO UPDATE SET role = excluded.role, offered = excluded.offered`,
			h.scopeID, h.principalID, role, offered))
	}
	d.Touch(h.key(), grantsOfKey(h.principalID), grantsInKey(h.scopeID))
}

// SetGrant gives a principal a role, or offers it if they have none yet.
func (r *Rights) SetGrant(ctx context.Context, plugin string, w *wire.SetGrant) error {
	role := w.Role
	h, err := r.managed(ctx, plugin, w.ScopeId)
	if err != nil {
		return err
	}
	if err := h.writable(); err != nil {
		return err
	}
	principal, err := r.authority.directory.Require(ctx, r.draft, "", w.Principal)
	if err != nil {
		return err
	}
	switch rank := h.Kind.Rank(role); {
	case rank == 0:
		return fault.New(fault.InvalidArgument, "role must be one of %s", strings.Join(h.Kind.Roles, ", "))
	case rank > h.Rank:
		return fault.New(fault.Forbidden, "you cannot give a role above your own, which is %s", h.Role())
	case principal.ID == r.Caller.Principal.ID && principal.Kind == identity.Agent && rank > h.Granted:
		return fault.New(fault.Forbidden, "an agent cannot raise its own grant, even if it is an administrator")
	case principal.Kind != identity.Person && slices.Contains(h.Kind.PeopleOnlyRoles, role):
		return fault.New(fault.InvalidArgument, "the role %s is for people only; give %s another", role,
			principal.Username)
	case !principal.Enabled:
		return fault.New(fault.Conflict, "%s is disabled", principal.Username)
	}
	old, err := r.replaceable(ctx, h, principal, role)
	if err != nil {
		return err
	}
	offer := w.Offer && (old == nil || old.Offered)
	r.putGrant(holder{h.ID, principal.ID}, role, offer)
	verb := "gave"
	if offer {
		verb = "offered"
	}
	r.draft.Effect(verb, principal.Username, "the role", role, "in", h.String())
	return nil
}

// RevokeGrant takes away a principal's grant, if there is one. Anybody may
// give up their own.
func (r *Rights) RevokeGrant(ctx context.Context, plugin, scopeID, name string) error {
	h, err := r.owned(ctx, plugin, scopeID)
	if err != nil {
		return err
	}
	principal, err := r.authority.directory.Require(ctx, r.draft, "", name)
	if err != nil {
		return err
	}
	if principal.ID != r.Caller.Principal.ID {
		if err := h.manageable(); err != nil {
			return err
		}
	}
	if old, err := r.replaceable(ctx, h, principal, ""); old == nil || err != nil {
		return err
	}
	r.putGrant(holder{h.ID, principal.ID}, "", false)
	r.draft.Effect("removed", principal.Username, "from", h.String())
	return nil
}

// Join accepts the caller's offered grant, or takes a public scope's join role.
func (r *Rights) Join(ctx context.Context, plugin, scopeID string) error {
	h, err := r.owned(ctx, plugin, scopeID)
	if err != nil {
		return err
	}
	me := holder{h.ID, r.Caller.Principal.ID}
	old, err := r.grant(ctx, me)
	if err != nil || old != nil && !old.Offered {
		return err
	}
	role := h.Kind.JoinRole
	switch {
	case old != nil:
		role = old.Role
	case role == "" || !h.Public || r.Caller.Principal.Kind != identity.Person:
		return fault.New(fault.Forbidden, "you cannot join %s unless you are invited", h.Scope)
	}
	r.putGrant(me, role, false)
	r.draft.Effect("joined", h.String(), "as", role)
	return h.writable()
}

// replaceable returns a principal's grant, or nil, if the caller may replace
// it with one of the given role.
func (r *Rights) replaceable(
	ctx context.Context,
	h Holding,
	principal *identity.Principal,
	role string,
) (*Grant, error) {
	old, err := r.grant(ctx, holder{h.ID, principal.ID})
	if old == nil {
		return nil, err
	}
	rank := h.Kind.Rank(old.Role)
	if rank > h.Rank && principal.ID != r.Caller.Principal.ID {
		return nil, fault.New(fault.Forbidden, "%s has a role above yours, so you cannot change it", principal.Username)
	}
	if h.Kind.KeepsOwner && rank == h.Kind.Top() && !old.Offered && role != old.Role {
		return old, r.keepAnOwner(ctx, h, old)
	}
	return old, nil
}

func (r *Rights) keepAnOwner(ctx context.Context, h Holding, leaving *Grant) error {
	r.draft.Depend(grantsInKey(h.ID))
	var owners []*Grant
	err := r.draft.DB.NewSelect().Model(&owners).Where("scope_id = ? AND role = ?", h.ID, leaving.Role).Scan(ctx)
	if err != nil {
		return err
	}
	owners = slices.DeleteFunc(owners, func(g *Grant) bool {
		_, replaced := r.staged.grants[holder{h.ID, g.PrincipalID}]
		return replaced
	})
	for _, staged := range r.staged.grants {
		if staged != nil && staged.ScopeID == h.ID && staged.Role == leaving.Role {
			owners = append(owners, staged)
		}
	}
	if slices.ContainsFunc(owners, func(g *Grant) bool { return !g.Offered && g.PrincipalID != leaving.PrincipalID }) {
		return nil
	}
	return fault.New(fault.Conflict, "%s must keep one %s; give that role to somebody else first", h.Scope,
		leaving.Role)
}

// Members returns a page of the grants in a scope, by username. It is empty
// for a caller with no role there.
func (r *Rights) Members(ctx context.Context, h Holding, request paging.Request) (paging.Page[*Grant], error) {
	if h.Rank == 0 {
		return paging.Page[*Grant]{}, nil
	}
	r.Shown(h, 1)
	r.draft.Depend(grantsInKey(h.ID))
	query := r.draft.DB.NewSelect().Model((*Grant)(nil)).ColumnExpr("grants.*, username").
		Join("JOIN principals ON id = principal_id").Where("scope_id = ?", h.ID)
	return paging.Select(ctx, query, request, paging.Order[*Grant, string]{
		Query:  []string{"grants", h.ID},
		Column: "username",
		Value:  func(g *Grant) string { return g.Username },
		Size:   func(g *Grant) int { return len(g.Username) },
	})
}

// A Membership is somebody's grant, as an administrator sees it.
type Membership struct {
	Holding
	Grant *Grant
}

// Memberships returns, by principal, the grants of the given principals in the
// scopes that the caller has a role in.
func (r *Rights) Memberships(ctx context.Context, principals []*identity.Principal) (map[string][]Membership, error) {
	memberships := map[string][]Membership{}
	if len(principals) == 0 {
		return memberships, nil
	}
	ids := make([]string, len(principals))
	for i, principal := range principals {
		ids[i] = principal.ID
		r.draft.Depend(grantsOfKey(principal.ID))
	}
	var grants []*Grant
	err := r.draft.DB.NewSelect().
		Model(&grants).
		Where("principal_id IN (?)", bun.List(ids)).
		OrderExpr("scope_id").
		Scan(ctx)
	if err != nil {
		return nil, err
	}
	for _, grant := range grants {
		h, err := r.In(ctx, grant.ScopeID)
		if err != nil {
			return nil, err
		}
		if h.Rank > 0 {
			memberships[grant.PrincipalID] = append(memberships[grant.PrincipalID],
				Membership{Holding: h, Grant: grant})
		}
	}
	return memberships, nil
}
