package provider

import (
	"context"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/fault"
)

const (
	// leeway is how far the provider's clock may be ahead of ours.
	leeway = time.Minute
	// maxSubjectBytes is the limit that OpenID Connect sets.
	maxSubjectBytes = 255
)

// algorithms are asymmetric, since what verifies must not be able to sign.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512,
	oidc.PS256, oidc.PS384, oidc.PS512,
	oidc.ES256, oidc.ES384, oidc.ES512,
	oidc.EdDSA,
}

func refuse(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, format, args...)
}

// A signed token is the issuer's, is in force and has a subject. What it is
// good for is yet to be checked.
type signed struct {
	*oidc.IDToken
	// mediaType is the header's typ, and signer the thumbprint of the key.
	mediaType string
	signer    string
	payload   []byte
}

// read decodes the token's claims.
func (s *signed) read(claims any) error {
	if err := json.Unmarshal(s.payload, claims); err != nil {
		return refuse("the token has malformed claims: %.200v", err)
	}
	return nil
}

// verify checks what access tokens and ID tokens have in common.
func (p *Provider) verify(ctx context.Context, raw string) (*signed, error) {
	keys := &keySet{mirror: p.mirror}
	verifier := oidc.NewVerifier(p.options.Issuer, keys, &oidc.Config{
		SupportedSigningAlgs: algorithms,
		// go-oidc knows one audience, allows five minutes before nbf and excuses
		// one issuer's second spelling, so those checks are made here.
		SkipClientIDCheck: true,
		SkipExpiryCheck:   true,
		SkipIssuerCheck:   true,
	})
	token, err := verifier.Verify(ctx, raw)
	switch {
	case keys.failure != nil:
		return nil, keys.failure
	case err != nil:
		return nil, refuse("the token is not a well-formed JWT with an asymmetric signature")
	case token.Issuer != p.options.Issuer:
		return nil, refuse("the token's issuer is %.200q, not %q", token.Issuer, p.options.Issuer)
	case token.Subject == "" || len(token.Subject) > maxSubjectBytes:
		return nil, refuse("the token needs a subject of 1 to %d bytes", maxSubjectBytes)
	}
	keys.found.IDToken = token
	return &keys.found, p.checkTimes(&keys.found)
}

var errExpired = refuse("the token has expired")

func (p *Provider) checkTimes(token *signed) error {
	var claims struct {
		NotBefore float64 `json:"nbf"`
	}
	switch err := token.read(&claims); {
	case err != nil:
		return err
	case token.Expiry.IsZero():
		return refuse("the token has no expiry")
	case !p.now().Before(token.Expiry):
		return errExpired
	case claims.NotBefore > float64(p.now().Add(leeway).Unix()):
		return refuse("the token is not valid yet")
	}
	return nil
}

// A keySet checks one signature for go-oidc, and keeps what go-oidc does not
// pass on: the key that signed, and the code of a failure.
type keySet struct {
	mirror  *mirror
	found   signed
	failure error
}

// VerifySignature returns the payload of a token that a published key signed.
func (k *keySet) VerifySignature(ctx context.Context, raw string) ([]byte, error) {
	k.failure = k.check(ctx, raw)
	return k.found.payload, k.failure
}

func (k *keySet) check(ctx context.Context, raw string) error {
	accepted := make([]jose.SignatureAlgorithm, len(algorithms))
	for i, name := range algorithms {
		accepted[i] = jose.SignatureAlgorithm(name)
	}
	token, err := jose.ParseSignedCompact(raw, accepted)
	if err != nil {
		return refuse("the token is malformed: %.200v", err)
	}

	known, err := k.mirror.current(ctx)
	if err != nil || k.try(known, token) {
		return err
	}
	later, err := k.mirror.after(ctx, known)
	if err != nil || later != nil && k.try(later, token) {
		return err
	}
	return refuse("the token's signature is not by a key that the identity provider lists")
}

func (k *keySet) try(pub *publication, token *jose.JSONWebSignature) bool {
	header := token.Signatures[0].Header
	for _, key := range pub.keys {
		if header.KeyID != "" && header.KeyID != key.KeyID || key.Algorithm != "" && key.Algorithm != header.Algorithm {
			continue
		}
		if payload, err := token.Verify(key.Key); err == nil {
			mediaType, _ := header.ExtraHeaders[jose.HeaderType].(string)
			k.found = signed{mediaType: mediaType, signer: key.thumbprint, payload: payload}
			return true
		}
	}
	return false
}
