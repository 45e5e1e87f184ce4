package main

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/mortise/mortise/core"
	"github.com/mortise/mortise/core/identity"
)

// outsideSettings name the outside identity provider and what it may vouch for.
type outsideSettings struct {
	Issuer         string   `name:"oauth-issuer" env:"MORTISE_OAUTH_ISSUER" placeholder:"URL" help:"An OpenID provider whose access tokens stand for agents."`
	Resource       string   `name:"oauth-resource" env:"MORTISE_OAUTH_RESOURCE" placeholder:"URI" help:"The audience that those tokens need. Default: either MCP URL."`
	Scope          string   `name:"oauth-scope" env:"MORTISE_OAUTH_SCOPE" placeholder:"SCOPE" help:"The permission that those tokens need. Default: mortise:mcp."`
	GatewaySubject string   `name:"switchboard-oauth-subject" env:"MORTISE_SWITCHBOARD_OAUTH_SUBJECT" placeholder:"SUBJECT" help:"The one subject that may call on behalf of agents."`
	ClientID       string   `name:"oidc-client-id" env:"MORTISE_OIDC_CLIENT_ID" placeholder:"ID" help:"A public client at that provider, through which people sign in."`
	Allow          []string `name:"oidc-allow" env:"MORTISE_OIDC_ALLOW" placeholder:"WHO" help:"E-mail domains, group:NAME or * that get an account at first sign-in."`
}

func (s *outsideSettings) apply(config *core.Config) error {
	config.OAuthIssuer = s.Issuer
	config.OAuthResource = s.Resource
	config.OAuthScope = cmp.Or(s.Scope, identity.ScopeMCP)
	config.GatewaySubject = s.GatewaySubject
	config.OIDCClientID = s.ClientID
	config.OIDCAllow = trimmed(s.Allow)

	switch dependent := s.needingIssuer(); {
	case s.Issuer == "" && dependent != "":
		return badSetting(dependent, "needs MORTISE_OAUTH_ISSUER, the provider's URL")
	case s.ClientID == "" && config.OIDCAllow != nil:
		return badSetting("oidc-allow", "needs MORTISE_OIDC_CLIENT_ID, the client through which people sign in")
	case strings.ContainsFunc(s.Scope, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }):
		return badSetting("oauth-scope", "must be one scope, such as mortise:mcp, not %q", s.Scope)
	}
	if _, err := url.Parse(s.Resource); err != nil {
		return badSetting("oauth-resource", "must be a URI, not %q", s.Resource)
	}
	return nil
}

// needingIssuer returns a flag that is set and means nothing without an issuer, or "".
func (s *outsideSettings) needingIssuer() string {
	switch {
	case s.Resource != "":
		return "oauth-resource"
	case s.Scope != "":
		return "oauth-scope"
	case s.GatewaySubject != "":
		return "switchboard-oauth-subject"
	case s.ClientID != "":
		return "oidc-client-id"
	}
	return ""
}
