package relay

import (
	"context"
	"fmt"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

func (x *exchange) findScopes(ctx context.Context, find *wire.FindScopes) (*wire.Answer, error) {
	kind := x.Catalog.Kinds[find.Kind]
	if !x.plugin.Knows(kind) {
		return nil, fmt.Errorf("its manifest does not let it read scopes of kind %.40q", find.Kind)
	}
	if len(find.Path) > 0 {
		h, err := x.Rights.At(ctx, kind, find.Path)
		if !h.Visible() {
			return &wire.Answer{}, err
		}
		x.Rights.Shown(h, 1)
		return &wire.Answer{Scopes: []*wire.Scope{showScope(h)}}, nil
	}
	page, err := x.Rights.List(ctx, kind, find.ParentId, pageRequest(find.Paging))
	answer := paged(page)
	for _, h := range page.Items {
		x.Rights.Shown(h, 1)
		answer.Scopes = append(answer.Scopes, showScope(h))
	}
	return answer, err
}

func (x *exchange) findGrants(ctx context.Context, find *wire.FindGrants) (*wire.Answer, error) {
	h, err := x.Rights.In(ctx, find.ScopeId)
	if err != nil || !x.plugin.Knows(h.Kind) {
		return &wire.Answer{}, err
	}
	page, err := x.Rights.Members(ctx, h, pageRequest(find.Paging))
	if err != nil {
		return nil, err
	}
	answer := paged(page)
	answer.Grants, err = call.ShowAll(ctx, page.Items, func(ctx context.Context, g *access.Grant) (*wire.Grant, error) {
		holder, err := x.showPrincipalByID(ctx, g.PrincipalID)
		return &wire.Grant{Scope: showScope(h), Principal: holder, Role: g.Role, Offered: g.Offered}, err
	})
	return answer, err
}

func (x *exchange) findTokens(ctx context.Context, find *wire.FindTokens) (*wire.Answer, error) {
	h, err := x.Rights.In(ctx, find.ScopeId)
	if h.Rank == 0 || !x.plugin.Knows(h.Kind) {
		return &wire.Answer{}, err
	}
	x.Draft.Volatile = true // Times of last use have no key.
	page, err := x.Rights.Tokens(ctx, h, pageRequest(find.Paging))
	answer := paged(page)
	for _, c := range page.Items {
		answer.Tokens = append(answer.Tokens,
			&wire.Token{Id: c.ID, Name: c.Name, CreatedAt: c.CreatedAt, LastUsedAt: c.LastUsedAt})
	}
	return answer, err
}

func (x *exchange) findPrincipals(ctx context.Context, find *wire.FindPrincipals) (*wire.Answer, error) {
	if find.Details {
		x.Draft.Volatile = true // Times of last use have no key.
		if err := x.Rights.Permits(x.plugin.Manifest, wire.Permission_PERMISSION_PEOPLE); err != nil {
			return nil, err
		}
	}
	page, err := x.principals(ctx, find)
	if err != nil {
		return nil, err
	}
	answer := paged(page)
	if answer.Principals, err = call.ShowAll(ctx, page.Items, x.showPrincipal); err != nil || !find.Details {
		return answer, err
	}

	memberships, err := x.Rights.Memberships(ctx, page.Items)
	for i, p := range page.Items {
		account := &wire.Account{
			Email:       p.Email,
			Description: p.Description,
			CreatedAt:   p.CreatedAt,
			LastUsedAt:  p.LastUsedAt,
		}
		for _, m := range memberships[p.ID] {
			if m.Kind.AdminsEnter {
				grant := &wire.Grant{Scope: showScope(m.Holding), Role: m.Grant.Role, Offered: m.Grant.Offered}
				account.Grants = append(account.Grants, grant)
			}
		}
		answer.Principals[i].Account = account
	}
	return answer, err
}

func (x *exchange) principals(
	ctx context.Context,
	find *wire.FindPrincipals,
) (page paging.Page[*identity.Principal], err error) {
	if len(find.Names) == 0 {
		filter := identity.Filter{Kind: find.Kind, Contains: find.Contains, EnabledOnly: !find.Details}
		return x.Directory.List(ctx, x.Draft, filter, pageRequest(find.Paging))
	}
	if len(find.Names) > paging.MaxLimit {
		return page, fault.New(fault.TooLarge, "at most %d people and agents can be looked up at once", paging.MaxLimit)
	}
	for _, name := range find.Names {
		found, err := x.Directory.Find(ctx, x.Draft, name)
		if err != nil {
			return page, err
		}
		if found != nil && found.Kind != identity.Publisher && (find.Kind == "" || found.Kind == find.Kind) {
			page.Items = append(page.Items, found)
		}
	}
	return page, nil
}
