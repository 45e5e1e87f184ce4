package access

import (
	"cmp"
	"context"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/sdk/wire"
)

// owned returns the caller's standing in a scope that the plugin may change.
func (r *Rights) owned(ctx context.Context, plugin, scopeID string) (Holding, error) {
	h, err := r.visible(ctx, scopeID)
	if err != nil {
		return h, err
	}
	if h.Kind.Plugin != plugin || r.Caller.Principal.Kind == identity.Publisher {
		return h, fault.New(fault.Forbidden, "plugin %s may not change a %s for this caller", plugin, h.Kind.Name)
	}
	if r.Caller.Gateway {
		return h, fault.New(fault.Forbidden,
			"a call through the gateway cannot change a %s or who may enter it", h.Kind.Name)
	}
	r.Attribute(h)
	return h, nil
}

func (h Holding) manageable() error {
	if least := h.Kind.RankOr(h.Kind.ManageRole, h.Kind.Top()); h.Rank < least {
		return lacksRole(h, least)
	}
	return nil
}

// managed is owned for a caller who must also hold the kind's managing role.
func (r *Rights) managed(ctx context.Context, plugin, scopeID string) (Holding, error) {
	h, err := r.owned(ctx, plugin, scopeID)
	if err != nil {
		return h, err
	}
	return h, h.manageable()
}

// Enroll stages a new principal and its account, which shares its name.
func (r *Rights) Enroll(ctx context.Context, p *identity.Principal) error {
	p.Username = wire.FoldName(p.Username)
	if err := r.authority.directory.Add(ctx, r.draft, p); err != nil {
		return err
	}
	account := &Scope{
		ID:        p.ID,
		Kind:      Account,
		Namespace: Account,
		Name:      p.Username,
		Public:    true,
		CreatedAt: p.CreatedAt,
	}
	if err := r.claimName(ctx, account); err != nil {
		return err
	}
	r.put(nil, account)
	return nil
}

func (r *Rights) claimName(ctx context.Context, scope *Scope) error {
	if scope.Name == "" {
		return nil
	}
	if err := identity.CheckName("name", scope.Name); err != nil {
		return err
	}
	other, err := r.named(ctx, scope.fullName())
	if err == nil && other != "" && other != scope.ID {
		return fault.New(fault.Conflict, "the name %q is taken; choose another", scope.Name)
	}
	return err
}

// place checks that the caller may put a scope of a kind under a parent.
func (r *Rights) place(ctx context.Context, kind *Kind, parentID string) error {
	if parentID == "" {
		if len(kind.Parents) > 0 {
			return fault.New(fault.InvalidArgument, "a %s needs a parent", kind.Name)
		}
		return nil
	}
	parent, err := r.visible(ctx, parentID)
	if err != nil {
		return err
	}
	rule := kind.parent(parent.Kind.Name)
	if rule == nil {
		return fault.New(fault.InvalidArgument, "a %s cannot be inside a %s", kind.Name, parent.Kind.Name)
	}
	if least := parent.Kind.RankOr(rule.CreateRole, parent.Kind.Top()); parent.Rank < least {
		return lacksRole(parent, least)
	}
	return parent.writable()
}

// CreateScope stages a scope, and gives the caller its highest role.
func (r *Rights) CreateScope(ctx context.Context, plugin string, w *wire.CreateScope) error {
	kind := r.kinds[w.Kind]
	if kind == nil || kind.Plugin != plugin || r.Caller.Credential.ScopeID != "" {
		return fault.New(fault.Forbidden, "plugin %s may not create a %s for this caller", plugin, w.Kind)
	}
	if r.Caller.Gateway {
		return fault.New(fault.Forbidden,
			"a call through the gateway cannot create a %s, since that makes a grant", kind.Name)
	}
	scope := &Scope{
		ID:          w.Id,
		Kind:        kind.Name,
		Namespace:   kind.namespace(),
		ParentID:    w.ParentId,
		Name:        wire.FoldName(w.Name),
		DisplayName: w.DisplayName,
		Description: w.Description,
		Public:      w.Public,
		ByAdmin:     r.Caller.Admin(),
		CreatedAt:   r.draft.Now.UnixMicro(),
	}
	if err := r.place(ctx, kind, scope.ParentID); err != nil {
		return err
	}
	if err := r.checkScope(ctx, scope, w.Name); err != nil {
		return err
	}
	r.put(nil, scope)
	r.putGrant(holder{scope.ID, r.Caller.Principal.ID}, kind.Role(kind.Top()), false)
	r.Attribute(Holding{Scope: scope, Kind: kind})
	r.draft.Effect("created", scope.String())
	return nil
}

// checkScope checks a scope's text. typed is its name before folding, which
// must not fold to nothing.
func (r *Rights) checkScope(ctx context.Context, scope *Scope, typed string) error {
	if typed != "" && scope.Name == "" {
		return identity.CheckName("name", "")
	}
	return cmp.Or(identity.CheckLabels(scope.DisplayName, scope.Description), r.claimName(ctx, scope))
}

// ChangeScope stages changes to a scope. An archived one can only be restored.
func (r *Rights) ChangeScope(ctx context.Context, plugin string, w *wire.ChangeScope) error {
	h, err := r.managed(ctx, plugin, w.Id)
	if err != nil {
		return err
	}
	changed := *h.Scope
	assign(&changed.Name, w.Name)
	assign(&changed.ParentID, w.ParentId)
	assign(&changed.DisplayName, w.DisplayName)
	assign(&changed.Description, w.Description)
	assign(&changed.Public, w.Public)
	assign(&changed.Archived, w.Archived)
	changed.Name = wire.FoldName(changed.Name)
	if changed == *h.Scope {
		return nil
	}

	verb := "changed"
	switch {
	case h.Archived && !changed.Archived:
		verb = "restored"
	case h.Frozen:
		return h.writable()
	case changed.Archived:
		verb = "archived"
	}
	if changed.ParentID != h.ParentID {
		if err := r.place(ctx, h.Kind, changed.ParentID); err != nil {
			return err
		}
	}
	if err := r.checkScope(ctx, &changed, w.GetName()); err != nil {
		return err
	}
	r.put(h.Scope, &changed)
	r.draft.Effect(verb, changed.String())
	return nil
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// DeleteScope hides a scope and all below it, and frees its name.
func (r *Rights) DeleteScope(ctx context.Context, plugin, scopeID string) error {
	h, err := r.managed(ctx, plugin, scopeID)
	if err != nil {
		return err
	}
	deleted := *h.Scope
	deleted.Name, deleted.Deleted = "", true
	r.put(h.Scope, &deleted)
	r.draft.Effect("deleted", h.String())
	return nil
}
