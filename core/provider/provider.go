// Package provider believes an outside OpenID provider: its access tokens,
// which stand for agents, and its sign-ins, which stand for people.
//
// Nothing is asked of the provider until one of its tokens or sign-ins comes,
// so one that is down holds up nothing else. However many tokens come, and
// whatever they say, it is asked for its keys at a bounded rate.
package provider

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mortise/mortise/core/seal"
)

// rememberedTokens bounds the access tokens that need no second signature check.
const rememberedTokens = 16384

// Options are the settings that concern a provider.
type Options struct {
	Issuer string
	// An access token needs one of the Resources in its audience, and the Scope.
	Resources []string
	Scope     string
	// GatewaySubject, unless it is empty, may call on behalf of agents.
	GatewaySubject string

	// ClientID and CallbackURL are as the provider has registered them.
	ClientID    string
	CallbackURL string
	// Allow says who gets an enabled account at first sign-in.
	Allow []string
	// SealKey protects a sign-in under way, which the browser keeps.
	SealKey []byte

	Log hclog.Logger
}

// A Provider checks what one issuer has signed.
type Provider struct {
	options  Options
	name     string
	client   *http.Client
	box      *seal.Box
	allowed  allowList
	verified *lru.Cache[digest, accessToken]
	mirror   *mirror
	now      func() time.Time
}

// New checks the options, and does not contact the provider.
func New(options Options) (*Provider, error) {
	issuer, err := url.Parse(options.Issuer)
	if err != nil || !private(issuer) || issuer.User != nil || strings.ContainsAny(options.Issuer, "?# ") {
		return nil, errors.New("MORTISE_OAUTH_ISSUER must be an https URL with no user name, query or fragment, " +
			"such as https://id.example.com; http is only for loopback")
	}
	p := &Provider{options: options, name: issuer.Hostname(), client: newClient(issuer), now: time.Now}
	if p.allowed, err = parseAllowList(options.Allow); err != nil {
		return nil, fmt.Errorf("MORTISE_OIDC_ALLOW %w", err)
	}
	if p.box, err = seal.New(options.SealKey); err != nil {
		return nil, err
	}
	p.mirror = newMirror(p.download, func() time.Time { return p.now() }, options.Log)
	p.verified, err = lru.New[digest, accessToken](rememberedTokens)
	return p, err
}

// Name returns what people are told that the provider is called.
func (p *Provider) Name() string { return p.name }
