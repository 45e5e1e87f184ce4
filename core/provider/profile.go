package provider

import (
	"cmp"
	"context"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/mortise/mortise/core/identity"
)

// A profile is what an ID token or the UserInfo endpoint says of somebody.
type profile struct {
	Username string `json:"preferred_username"`
	Name     string `json:"name"`
	Email    string `json:"email"`
	// Providers send a boolean or a string here, and a list or a lone name below.
	EmailVerified any `json:"email_verified"`
	Groups        any `json:"groups"`
}

func (p profile) verifiedEmail() string {
	if p.EmailVerified == true || p.EmailVerified == "true" {
		return p.Email
	}
	return ""
}

func (p profile) groups() (names []string) {
	listed, isList := p.Groups.([]any)
	if !isList {
		listed = []any{p.Groups}
	}
	for _, item := range listed {
		if name, isName := item.(string); isName {
			names = append(names, name)
		}
	}
	return names
}

// Introduce describes somebody who has no account yet.
func (p *Provider) Introduce(ctx context.Context, arrival *Arrival) (identity.Newcomer, error) {
	var told, asked profile
	err := arrival.idToken.read(&told)
	if err != nil {
		return identity.Newcomer{}, err
	}
	// Some providers keep all but the subject out of the ID token. Half an answer
	// must not be the reason that somebody waits for an administrator.
	if admitted := p.allowed.admits(told.verifiedEmail(), told.groups()); !admitted || told.Email == "" {
		if asked, err = p.userInfo(ctx, arrival); err != nil && !admitted {
			return identity.Newcomer{}, err
		}
	}

	email := cmp.Or(told.verifiedEmail(), asked.verifiedEmail())
	return identity.Newcomer{
		OutsideID:     arrival.OutsideID,
		Names:         []string{told.Username, asked.Username, told.Email, asked.Email, told.Name, asked.Name},
		DisplayName:   cmp.Or(told.Name, asked.Name),
		VerifiedEmail: email,
		Admitted:      p.allowed.admits(email, append(told.groups(), asked.groups()...)),
	}, nil
}

func (p *Provider) userInfo(ctx context.Context, arrival *Arrival) (asked profile, err error) {
	if arrival.endpoints.UserInfoEndpoint() == "" {
		return asked, nil
	}
	info, err := arrival.endpoints.UserInfo(oidc.ClientContext(ctx, p.client), oauth2.StaticTokenSource(arrival.grant))
	if err == nil {
		err = info.Claims(&asked)
	}
	if err != nil {
		return profile{}, p.explain(err)
	}
	if info.Subject != arrival.idToken.Subject {
		return profile{}, refuse("the identity provider described somebody else than it signed in")
	}
	return asked, nil
}
