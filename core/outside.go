package core

import (
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/console"
	"github.com/mortise/mortise/core/provider"
)

// trustProvider has a pipeline with these options take the tokens of the
// outside provider, if there is one. That provider need not be up.
func (s *Server) trustProvider(options *call.Options, sealKey []byte) (err error) {
	if s.config.OAuthIssuer == "" {
		return nil
	}
	resources := []string{s.site.URL("/mcp"), s.site.URL("/api/mcp")}
	if s.config.OAuthResource != "" {
		resources = []string{s.config.OAuthResource}
	}
	s.provider, err = provider.New(provider.Options{
		Issuer:         s.config.OAuthIssuer,
		Resources:      resources,
		Scope:          s.config.OAuthScope,
		GatewaySubject: s.config.GatewaySubject,
		ClientID:       s.config.OIDCClientID,
		CallbackURL:    s.site.URL(console.OIDCCallbackPath),
		Allow:          s.config.OIDCAllow,
		SealKey:        sealKey,
		Log:            s.config.Log,
	})
	if err != nil {
		return err
	}
	options.VerifyOutside = s.provider.VerifyAccess
	if s.config.OIDCClientID != "" {
		s.site = s.site.WithProvider(s.provider.Name())
	}
	return nil
}

// outsideSignIn returns nil if people cannot sign in through a provider.
func (s *Server) outsideSignIn() *call.OutsideSignIn {
	if s.config.OIDCClientID == "" {
		return nil
	}
	return call.NewOutsideSignIn(s.pipeline, s.provider)
}
