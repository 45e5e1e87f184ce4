package access

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/paging"
)

type holdingsOf struct {
	principalID          string
	admin                bool
	kind                 *Kind
	confinedTo, keptRole string
}

// Holdings returns the scopes of a kind where the caller has a role, by name.
// Its cost follows their number, and not that of all scopes.
func (r *Rights) Holdings(ctx context.Context, kind *Kind) ([]Holding, error) {
	key := holdingsOf{
		principalID: r.Caller.Principal.ID,
		admin:       r.Caller.Admin(),
		kind:        kind,
		confinedTo:  r.Caller.Credential.ScopeID,
		keptRole:    r.Caller.Credential.KeptRole,
	}
	return r.authority.holdings.Get(r.draft, key, func() ([]Holding, error) {
		return r.findHoldings(ctx, kind)
	})
}

// A candidate is a scope where the caller may have a role, with its grant there.
type candidate struct {
	Scope `bun:",extend"`

	Role    string `bun:",scanonly"`
	Offered bool   `bun:",scanonly"`
}

func (r *Rights) findHoldings(ctx context.Context, kind *Kind) ([]Holding, error) {
	me := r.Caller.Principal.ID
	r.draft.Depend(kindKey(kind.Name), grantsOfKey(me))
	possible, err := r.possibleIDs(ctx, kind)
	if err != nil {
		return nil, err
	}
	var candidates []*candidate
	err = r.draft.DB.NewSelect().Model(&candidates).
		ColumnExpr("scopes.*, coalesce(role, '') AS role, coalesce(offered, FALSE) AS offered").
		Join("LEFT JOIN grants ON scope_id = id AND principal_id = ?", me).
		Where("id IN (?)", possible).
		Scan(ctx)
	if err != nil {
		return nil, err
	}

	var holdings []Holding
	parents := map[string]Holding{}
	for _, c := range candidates {
		parent, known := parents[c.ParentID]
		if !known {
			if parent, err = r.In(ctx, c.ParentID); err != nil {
				return nil, err
			}
			parents[c.ParentID] = parent
		}
		if h := r.weigh(&c.Scope, &Grant{Role: c.Role, Offered: c.Offered}, parent); h.Kind == kind && h.Rank > 0 {
			holdings = append(holdings, h)
		}
	}
	slices.SortFunc(holdings, func(a, b Holding) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	return holdings, nil
}

// possibleIDs returns a query for every scope that weigh could give a role in.
func (r *Rights) possibleIDs(ctx context.Context, kind *Kind) (*bun.RawQuery, error) {
	caller, db := r.Caller, r.draft.DB
	if caller.Admin() && kind.AdminsEnter {
		return db.NewRaw("SELECT id FROM scopes WHERE kind = ?", kind.Name), nil
	}
	sources := "SELECT scope_id FROM grants WHERE principal_id = ?0" +
		" UNION ALL SELECT id FROM scopes WHERE id IN (?0, ?1, ?2)"
	if caller.Principal.Kind == identity.Person {
		sources += " UNION ALL SELECT id FROM scopes WHERE kind = ?3 AND public = TRUE"
	}
	var parentIDs []string
	for _, rule := range kind.Parents {
		parents, err := r.Holdings(ctx, r.kinds[rule.Kind])
		if err != nil {
			return nil, err
		}
		for _, parent := range parents {
			if kind.inherit(parent.Kind, parent.Granted) > 0 {
				parentIDs = append(parentIDs, parent.ID)
			}
		}
	}
	if len(parentIDs) > 0 {
		sources += " UNION ALL SELECT id FROM scopes WHERE parent_id IN (?4)"
	}
	return db.NewRaw(sources,
		caller.Principal.ID, caller.Credential.ScopeID, Installation, kind.Name, bun.List(parentIDs)), nil
}

// List returns a page of Holdings. With a parent, only its children count.
func (r *Rights) List(
	ctx context.Context,
	kind *Kind,
	parentID string,
	request paging.Request,
) (paging.Page[Holding], error) {
	order := paging.Order[Holding, [2]string]{
		Query: []string{"scopes", kind.Name, parentID},
		Value: func(h Holding) [2]string { return [2]string{h.Name, h.ID} },
		Size:  func(h Holding) int { return len(h.DisplayName) + len(h.Description) },
	}
	return paging.Fetch(request, order, func(after *[2]string, count int) ([]Holding, error) {
		all, err := r.Holdings(ctx, kind)
		var found []Holding
		for _, h := range all {
			place := order.Value(h)
			if (parentID == "" || h.ParentID == parentID) && (after == nil || slices.Compare(place[:], after[:]) > 0) {
				if found = append(found, h); len(found) == count {
					break
				}
			}
		}
		return found, err
	})
}
