package site

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/identity"
)

// The paths of the OAuth server.
const (
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	ServerMetadataPath   = "/.well-known/oauth-authorization-server"
	RegisterPath         = "/oauth/register"
	AuthorizePath        = "/oauth/authorize"
	TokenPath            = "/oauth/token"
	RevokePath           = "/oauth/revoke"
)

// ResourcePaths are what our tokens are for: the whole server, or an MCP endpoint.
var ResourcePaths = []string{"", "/mcp", "/api/mcp"}

// Issuer returns the OAuth server's name, which clients compare exactly.
func (s *Site) Issuer() string { return s.URL("") }

// CheckOAuthParameters refuses a repeated parameter, and a resource that is not ours.
func (s *Site) CheckOAuthParameters(parameters url.Values) *identity.OAuthError {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return identity.RefuseOAuth("invalid_request", "the parameter %.40q is repeated", name)
		}
	}
	for _, indicator := range parameters["resource"] {
		if indicator != "" && !s.isResource(indicator) {
			return identity.RefuseOAuth("invalid_target", "resource must be %s or %s", s.URL("/api/mcp"), s.URL("/mcp"))
		}
	}
	return nil
}

// isResource reports whether a resource indicator names this server. Case, a
// default port and a slash at the end make no difference.
func (s *Site) isResource(indicator string) bool {
	scheme, rest, _ := strings.Cut(indicator, "://")
	authority, path, _ := strings.Cut(rest, "/")
	path = strings.TrimSuffix("/"+path, "/")
	return originAt(strings.ToLower(scheme), authority) == s.public &&
		slices.ContainsFunc(ResourcePaths, func(own string) bool { return strings.EqualFold(path, s.Path(own)) })
}

// challenge points below the path prefix, which any proxy forwards.
func (s *Site) challenge(resourcePath string, scopes ...string) string {
	return fmt.Sprintf(`Bearer realm="mortise", resource_metadata=%q, scope=%q`,
		s.URL(ResourceMetadataPath+resourcePath), strings.Join(scopes, " "))
}

// openToAnyOrigin reports whether a path serves OAuth clients that run in a
// page. None of these reads a cookie, so a hostile page gains nothing there.
func openToAnyOrigin(path string) bool {
	return strings.HasPrefix(path, "/.well-known/") || path == RegisterPath || path == TokenPath || path == RevokePath
}
