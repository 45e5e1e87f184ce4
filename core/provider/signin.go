package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/mortise/mortise/core/fault"
)

const (
	// attemptLifetime is how long somebody may stay at the provider.
	attemptLifetime = 15 * time.Minute
	// maxTicketBytes leaves room for a name in the 4 KiB of a cookie.
	maxTicketBytes = 3900
)

// A Departure sends a browser to the provider.
type Departure struct {
	URL string
	// Ticket is for that browser alone to keep, and to show when it comes back
	// with State. Any node can open it, so none has to remember the attempt.
	State   string
	Ticket  string
	Expires time.Time
}

// An attempt is what a ticket holds.
type attempt struct {
	Nonce    string    `json:"nonce"`
	Verifier string    `json:"verifier"`
	Next     string    `json:"next"`
	Expires  time.Time `json:"expires"`
}

// Begin starts a sign-in that is to end at the path next.
func (p *Provider) Begin(ctx context.Context, next string) (Departure, error) {
	pub, err := p.mirror.current(ctx)
	if err != nil {
		return Departure{}, err
	}
	if !pub.offersSignIn() {
		return Departure{}, fault.New(fault.Unavailable, "the identity provider names no https page to sign in at")
	}

	state := rand.Text()
	begun := attempt{
		Nonce:    rand.Text(),
		Verifier: oauth2.GenerateVerifier(),
		Next:     next,
		Expires:  p.now().Add(attemptLifetime),
	}
	plain, err := json.Marshal(begun)
	ticket := p.box.Seal(plain, state)
	if err != nil || len(ticket) > maxTicketBytes {
		return Departure{}, fault.New(fault.InvalidArgument,
			"the address to come back to is malformed or too long; sign in first, and then open it again")
	}
	return Departure{
		URL:     p.flow(pub).AuthCodeURL(state, oidc.Nonce(begun.Nonce), oauth2.S256ChallengeOption(begun.Verifier)),
		State:   state,
		Ticket:  ticket,
		Expires: begun.Expires,
	}, nil
}

func (p *Provider) flow(pub *publication) *oauth2.Config {
	endpoint := pub.endpoints.Endpoint()
	// A public client has no secret to put in a header.
	endpoint.AuthStyle = oauth2.AuthStyleInParams
	scopes := []string{oidc.ScopeOpenID, "profile", "email"}
	// Some providers refuse a scope that they do not know.
	if len(p.allowed.groups) > 0 && slices.Contains(pub.scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return &oauth2.Config{
		ClientID:    p.options.ClientID,
		RedirectURL: p.options.CallbackURL,
		Endpoint:    endpoint,
		Scopes:      scopes,
	}
}

// An Arrival is somebody whom the provider has just signed in.
type Arrival struct {
	// OutsideID is the issuer and the subject, the only thing that identifies them.
	OutsideID string
	// Next is what Begin was given.
	Next string

	idToken   *signed
	grant     *oauth2.Token
	endpoints *oidc.Provider
}

// Finish checks the query with which the provider sent a browser back, against
// the ticket that the browser holds.
func (p *Provider) Finish(ctx context.Context, ticket string, query url.Values) (*Arrival, error) {
	begun, err := p.resume(ticket, query)
	if err != nil {
		return nil, err
	}
	pub, err := p.mirror.current(ctx)
	if err != nil {
		return nil, err
	}
	grant, err := p.flow(pub).Exchange(oidc.ClientContext(ctx, p.client), query.Get("code"),
		oauth2.VerifierOption(begun.Verifier))
	if err != nil {
		return nil, p.explain(err)
	}
	raw, _ := grant.Extra("id_token").(string)
	token, err := p.verifyID(ctx, raw, begun.Nonce)
	if err != nil {
		return nil, err
	}
	return &Arrival{
		OutsideID: p.options.Issuer + " " + token.Subject,
		Next:      begun.Next,
		idToken:   token,
		grant:     grant,
		endpoints: pub.endpoints,
	}, nil
}

// resume opens a ticket, which is sealed to its state.
func (p *Provider) resume(ticket string, query url.Values) (begun attempt, err error) {
	plain, err := p.box.Open(ticket, query.Get("state"))
	switch {
	case err != nil || json.Unmarshal(plain, &begun) != nil || p.now().After(begun.Expires):
		return begun, refuse("this sign-in was not started in this browser, is over, or took too long; start again")
	case query.Has("iss") && query.Get("iss") != p.options.Issuer:
		return begun, refuse("the answer comes from another issuer than %s", p.options.Issuer)
	case query.Has("error"):
		return begun, refuse("the identity provider did not sign you in: %.80q", query.Get("error"))
	case query.Get("code") == "":
		return begun, refuse("the identity provider sent no code")
	}
	return begun, nil
}

func (p *Provider) verifyID(ctx context.Context, raw, nonce string) (*signed, error) {
	if raw == "" {
		return nil, refuse("the identity provider sent no ID token")
	}
	token, err := p.verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	var claims struct {
		Party string `json:"azp"`
	}
	switch client, err := p.options.ClientID, token.read(&claims); {
	case err != nil:
		return nil, err
	case !slices.Contains(token.Audience, client) || claims.Party != "" && claims.Party != client:
		return nil, refuse("the ID token is for another client")
	case token.Nonce != nonce:
		return nil, refuse("the ID token does not have this sign-in's nonce")
	case strings.ContainsRune(token.Subject, 0):
		return nil, refuse("the ID token's subject holds a NUL character")
	}
	return token, nil
}

// explain tells a provider that refuses from one that is down.
func (p *Provider) explain(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	p.options.Log.Warn("a sign-in failed at the identity provider", "cause", fmt.Sprintf("%.300s", err))
	if answered && refusal.Response.StatusCode < http.StatusInternalServerError {
		return refuse("the identity provider refused to complete the sign-in: %.80q", refusal.ErrorCode)
	}
	return errDown
}
