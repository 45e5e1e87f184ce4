package relay

import (
	"context"
	"fmt"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/sdk/wire"
)

func showScope(h access.Holding) *wire.Scope {
	if h.Scope == nil {
		return nil
	}
	return &wire.Scope{
		Id:          h.ID,
		Kind:        h.Kind.Name,
		Name:        h.Name,
		ParentId:    h.ParentID,
		DisplayName: h.DisplayName,
		Description: h.Description,
		Public:      h.Public,
		Archived:    h.Frozen,
		Role:        h.Role(),
		CreatedAt:   h.CreatedAt,
	}
}

func (x *exchange) showPrincipal(ctx context.Context, p *identity.Principal) (shown *wire.Principal, err error) {
	shown = &wire.Principal{
		Id:          p.ID,
		Kind:        p.Kind,
		Username:    p.Username,
		DisplayName: p.DisplayName,
		Admin:       p.Admin,
		Enabled:     p.Enabled,
	}
	if p.OwnerID != "" {
		shown.Owner, err = x.Directory.Username(ctx, x.Draft, p.OwnerID)
	}
	return shown, err
}

func (x *exchange) showPrincipalByID(ctx context.Context, id string) (*wire.Principal, error) {
	principal, err := x.Directory.Get(ctx, x.Draft, id)
	if err != nil {
		return nil, err
	}
	if principal == nil {
		return nil, fmt.Errorf("principal %s is referred to and does not exist", id)
	}
	return x.showPrincipal(ctx, principal)
}

func (x *exchange) showRecord(r *records.Record) *wire.Record {
	collection := r.Collection.Table
	if r.Collection.Plugin == x.plugin.Name {
		collection = r.Collection.Name
	}
	return &wire.Record{
		Id:         r.ID,
		Collection: collection,
		ScopeId:    r.ScopeID,
		AuthorId:   r.AuthorID,
		RunId:      r.RunID,
		Version:    r.Version,
		Position:   r.Position,
		CreatedAt:  r.CreatedAt,
		UpdatedAt:  r.UpdatedAt,
		Fields:     r.JSON(),
	}
}
