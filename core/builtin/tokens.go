package builtin

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/identity"
)

func addTokenTools(s *set) {
	add(s, tool{
		name:        "tokens.create.v1",
		route:       "POST /tokens",
		status:      http.StatusCreated,
		mutates:     true,
		personal:    true,
		title:       "Create a personal token",
		description: "Create a token that acts as you. It is shown only in this answer.",
	}, createToken)
	add(s, tool{
		name: "tokens.list.v1", route: "GET /tokens", personal: true,
		title: "List your tokens", description: "List your tokens, without their secrets.",
	}, listTokens)
	add(s, tool{
		name: "tokens.revoke.v1", route: "DELETE /tokens/{id}", mutates: true, personal: true,
		title: "Revoke a token", description: "End one of your tokens at once, and any consent behind it.",
	}, revokeToken)
}

// Token describes a personal token or an OAuth access token, without its secret.
type Token struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Scopes      []string  `json:"scopes"`
	CreatedAt   time.Time `json:"created_at"`
	LastUsedAt  time.Time `json:"last_used_at,omitzero"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`
	Application string    `json:"application,omitempty" jsonschema:"The name of the OAuth client that holds it"`
}

func showToken(c *identity.Credential) Token {
	token := Token{
		ID:         c.ID,
		Name:       c.Name,
		Scopes:     strings.Fields(c.TokenScopes),
		CreatedAt:  moment(c.CreatedAt),
		LastUsedAt: moment(c.LastUsedAt),
		ExpiresAt:  moment(c.ExpiresAt),
	}
	if c.Class == identity.ClassOAuth {
		token.Application = c.Name
	}
	return token
}

type createTokenInput struct {
	Name   string   `json:"name" mortise:"min=1,max=100"`
	Scopes []string `json:"scopes,omitempty" mortise:"enum=mortise:mcp|repo:read|repo:write,min=1" jsonschema:"By default all that you have"`
}

type createdToken struct {
	Token
	// Secret is here for the schema. The pipeline fills it in.
	Secret string `json:"token,omitempty"`
}

func createToken(_ context.Context, w *call.Work, in createTokenInput) (createdToken, error) {
	if err := access.MayMint(w.Caller, in.Scopes); err != nil {
		return createdToken{}, err
	}
	scopes := slices.DeleteFunc(slices.Clone(identity.AllScopes), func(scope string) bool {
		return !w.Caller.Credential.Allows(scope) || in.Scopes != nil && !slices.Contains(in.Scopes, scope)
	})
	token := &identity.Credential{
		Class:       identity.ClassPersonal,
		PrincipalID: w.Caller.Principal.ID,
		Name:        in.Name,
		TokenScopes: strings.Join(scopes, " "),
	}
	w.Reveal("token", w.Directory.Issue(w.Draft, token))
	w.Draft.Effect("created personal token", token.ID)
	return createdToken{Token: showToken(token)}, nil
}

type tokenList struct {
	Tokens []Token `json:"tokens"`
	More
}

func listTokens(ctx context.Context, w *call.Work, in Forward) (tokenList, error) {
	page, err := w.Directory.Tokens(ctx, w.Draft, w.Caller.Principal.ID, in.request())
	list := tokenList{More: more(page)}
	for _, token := range page.Items {
		list.Tokens = append(list.Tokens, showToken(token))
	}
	return list, err
}

// Identified picks something by its id.
type Identified struct {
	ID string `json:"id"`
}

func revokeToken(ctx context.Context, w *call.Work, in Identified) (Token, error) {
	token, err := w.Directory.Credential(ctx, w.Draft, in.ID)
	if err != nil {
		return Token{}, err
	}
	switch own := token != nil && token.PrincipalID == w.Caller.Principal.ID; {
	case own && token.Class == identity.ClassPersonal:
		w.Directory.End(w.Draft, token)
		w.Draft.Effect("revoked personal token", token.ID)
	case own && token.Class == identity.ClassOAuth:
		// Otherwise the client would just refresh it.
		w.Directory.EndConsent(w.Draft, token)
	default:
		return Token{}, access.NotFound("token", in.ID)
	}
	return showToken(token), nil
}
