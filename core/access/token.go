package access

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

// MintToken stages a publishing token for a scope, and returns its secret.
func (r *Rights) MintToken(ctx context.Context, plugin string, w *wire.MintToken) (string, error) {
	h, err := r.managed(ctx, plugin, w.ScopeId)
	if err != nil {
		return "", err
	}
	if h.Kind.PublisherRole == "" {
		return "", fmt.Errorf("plugin %s minted a token for a %s, which has no publisher role", plugin, h.Kind.Name)
	}
	if least := h.Kind.Rank(h.Kind.PublisherRole); h.Rank < least {
		return "", lacksRole(h, least)
	}
	publisher := &identity.Principal{
		ID:          w.Id,
		Kind:        identity.Publisher,
		Username:    identity.Publisher + "-" + w.Id,
		DisplayName: w.Name,
	}
	directory := r.authority.directory
	if err := cmp.Or(h.writable(), directory.Add(ctx, r.draft, publisher)); err != nil {
		return "", err
	}
	r.draft.Touch(tokensKey(h.ID))
	r.draft.Effect("made publishing token", w.Id, "for", h.String())
	return directory.Issue(r.draft, &identity.Credential{
		ID:          w.Id,
		Class:       identity.ClassPublishing,
		PrincipalID: w.Id,
		Name:        w.Name,
		ScopeID:     h.ID,
	}), nil
}

// RevokeToken stages the end of one of a scope's publishing tokens.
func (r *Rights) RevokeToken(ctx context.Context, plugin string, w *wire.RevokeToken) error {
	h, err := r.managed(ctx, plugin, w.ScopeId)
	if err != nil {
		return err
	}
	directory := r.authority.directory
	token, err := directory.Credential(ctx, r.draft, w.Id)
	if token == nil || token.ScopeID != h.ID {
		return cmp.Or(err, NotFound("publishing token", w.Id))
	}
	publisher, err := directory.Get(ctx, r.draft, token.PrincipalID)
	if err != nil {
		return err
	}
	r.draft.Touch(tokensKey(h.ID))
	_, err = directory.Change(ctx, r.draft, publisher, func(p *identity.Principal) { p.Enabled = false })
	return err
}

// Tokens returns a page of a scope's publishing tokens, for somebody who manages it.
func (r *Rights) Tokens(
	ctx context.Context,
	h Holding,
	request paging.Request,
) (page paging.Page[*identity.Credential], err error) {
	if err := h.manageable(); err != nil {
		return page, err
	}
	r.draft.Depend(tokensKey(h.ID))
	return r.authority.directory.PublishingTokens(ctx, r.draft, h.ID, request)
}

func tokensKey(scopeID string) ledger.Key { return ledger.KeyOf("tokens", scopeID) }
