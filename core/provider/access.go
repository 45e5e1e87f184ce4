package provider

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

// A digest stands for a token, which is itself never kept.
type digest = [sha256.Size]byte

// An accessToken has passed every check.
type accessToken struct {
	identity.OutsideToken
	signer string
}

// VerifyAccess returns what an access token says, if it is good for this
// server. A token that has passed needs no second signature check until it
// expires or its key is withdrawn.
func (p *Provider) VerifyAccess(ctx context.Context, raw string) (identity.OutsideToken, error) {
	sum := sha256.Sum256([]byte(raw))
	if known, found := p.verified.Get(sum); found {
		if p.holds(ctx, known) {
			return known.OutsideToken, nil
		}
		p.verified.Remove(sum)
	}

	token, err := p.verify(ctx, raw)
	if err == nil {
		err = p.checkAccess(token)
	}
	if err != nil {
		return identity.OutsideToken{}, err
	}
	passed := identity.OutsideToken{
		Subject: token.Subject,
		Expires: token.Expiry,
		Gateway: token.Subject == p.options.GatewaySubject,
	}
	p.verified.Add(sum, accessToken{OutsideToken: passed, signer: token.signer})
	return passed, nil
}

func (p *Provider) holds(ctx context.Context, token accessToken) bool {
	pub, err := p.mirror.current(ctx)
	return err == nil && pub.lists(token.signer) && p.now().Before(token.Expires)
}

func (p *Provider) checkAccess(token *signed) error {
	var claims accessClaims
	if err := token.read(&claims); err != nil {
		return err
	}
	if mark := claims.markOfOtherKind(token.mediaType); mark != "" {
		return refuse("this is an ID token or another kind, to judge by its %s; send an access token", mark)
	}
	ours := func(audience string) bool { return slices.Contains(p.options.Resources, audience) }
	if !slices.ContainsFunc(token.Audience, ours) {
		return refuse("the token's audience does not include %s", strings.Join(p.options.Resources, " or "))
	}
	if scope := p.options.Scope; !slices.Contains(claims.Scope, scope) && !slices.Contains(claims.Scp, scope) {
		refusal := fault.New(fault.Forbidden, "the token lacks the scope %s", scope)
		refusal.MissingScope = scope
		return refusal
	}
	return nil
}

type accessClaims struct {
	Scope words `json:"scope"`
	Scp   words `json:"scp"`

	// Only an ID token has these.
	Nonce      jsontext.Value `json:"nonce"`
	AccessHash jsontext.Value `json:"at_hash"`
	CodeHash   jsontext.Value `json:"c_hash"`

	// Providers name a token's kind in one of these, each in its own spelling.
	Typ      any `json:"typ"`
	Type     any `json:"type"`
	TokenUse any `json:"token_use"`
}

var accessMediaTypes = []string{"", "jwt", "jose", "at+jwt"}

// markOfOtherKind names what shows that a token is no access token, or returns "".
func (c *accessClaims) markOfOtherKind(mediaType string) string {
	switch {
	case !slices.Contains(accessMediaTypes, strings.TrimPrefix(strings.ToLower(mediaType), "application/")):
		return "typ header"
	case c.Nonce != nil:
		return "nonce"
	case c.AccessHash != nil:
		return "at_hash"
	case c.CodeHash != nil:
		return "c_hash"
	case otherKind(c.Typ):
		return "typ"
	case otherKind(c.Type):
		return "type"
	case otherKind(c.TokenUse):
		return "token_use"
	}
	return ""
}

func otherKind(claim any) bool {
	name, _ := claim.(string)
	kind := strings.TrimRight(strings.TrimSuffix(strings.ToLower(name), "token"), "-_ ")
	return slices.Contains([]string{"id", "refresh", "offline", "logout"}, kind)
}

// words is a claim that is a list, or one string with spaces between its items.
type words []string

func (w *words) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		*w = strings.Split(text, " ")
		return nil
	}
	return json.Unmarshal(raw, (*[]string)(w))
}
