package sdk

import (
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// A Token is a publishing token, without its secret.
type Token struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
}

func tokenFromWire(t *wire.Token) Token {
	return Token{
		ID:         t.GetId(),
		Name:       t.GetName(),
		CreatedAt:  timeFromWire(t.GetCreatedAt()),
		LastUsedAt: timeFromWire(t.GetLastUsedAt()),
	}
}

// Tokens lists a scope's publishing tokens, for a caller who manages it.
func (tx *Tx) Tokens(scope Scope, paging Paging) (Page[Token], error) {
	find := &wire.FindTokens{ScopeId: scope.ID, Paging: paging.toWire()}
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Tokens{Tokens: find}})
	return pageOf(answer, Map(answer.GetTokens(), tokenFromWire)), err
}

// MintToken stages a publishing token for a scope and returns its id. The core
// puts the secret into the first answer alone, as the top-level member
// resultField, which the result's struct should declare with omitzero.
func (tx *Tx) MintToken(scope Scope, name, resultField string) string {
	mint := &wire.MintToken{Id: tx.newID(), ScopeId: scope.ID, Name: name, ResultField: resultField}
	tx.stage(&wire.Write{Write: &wire.Write_MintToken{MintToken: mint}})
	return mint.GetId()
}

// RevokeToken stages the end of one of a scope's publishing tokens.
func (tx *Tx) RevokeToken(scope Scope, id string) {
	revoke := &wire.RevokeToken{ScopeId: scope.ID, Id: id}
	tx.stage(&wire.Write{Write: &wire.Write_RevokeToken{RevokeToken: revoke}})
}
