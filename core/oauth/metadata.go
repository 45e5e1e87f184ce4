package oauth

import (
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/site"
)

// discoveryPath is the one place below a path prefix where clients look for a
// server's metadata. RFC 8414 allows plain OAuth metadata under this name.
const discoveryPath = "/.well-known/openid-configuration"

// All that any client may use.
var (
	grantTypes    = []string{grantCode, grantRefresh}
	responseTypes = []string{"code"}
	authMethods   = []string{noAuthentication}
)

const noAuthentication = "none"

// resourceMetadata is that of RFC 9728.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Issuers       []string `json:"authorization_servers"`
	Scopes        []string `json:"scopes_supported"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

// serverMetadata is that of RFC 8414.
type serverMetadata struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	RevocationEndpoint    string   `json:"revocation_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ResponseTypes         []string `json:"response_types_supported"`
	ResponseModes         []string `json:"response_modes_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	SendsIssuer           bool     `json:"authorization_response_iss_parameter_supported"`
	ReadsClientDocuments  bool     `json:"client_id_metadata_document_supported"`
}

// metadata returns the documents by their patterns. Under a path prefix each has
// two: the standard one, where the prefix follows the well-known name at the
// host's root, and one below the prefix, which the guard has stripped by now.
func metadata(s *site.Site, outsideIssuer string) map[string]any {
	documents := map[string]any{discoveryPath: describeServer(s)}
	for _, prefix := range []string{"", s.Path("")} {
		documents[site.ServerMetadataPath+prefix] = describeServer(s)
		for _, path := range site.ResourcePaths {
			// Clients insist that the resource is spelled as they were given it.
			documents[site.ResourceMetadataPath+prefix+path] = describeResource(s, path, outsideIssuer)
			documents[site.ResourceMetadataPath+prefix+path+"/{$}"] = describeResource(s, path+"/", outsideIssuer)
		}
	}
	return documents
}

func describeResource(s *site.Site, path, outsideIssuer string) resourceMetadata {
	// Ours is first, since most clients look no further.
	issuers := []string{s.Issuer()}
	if outsideIssuer != "" {
		issuers = append(issuers, outsideIssuer)
	}
	return resourceMetadata{
		Resource:      s.URL(path),
		Name:          "Mortise",
		Issuers:       issuers,
		Scopes:        identity.AllScopes,
		BearerMethods: []string{"header"},
	}
}

func describeServer(s *site.Site) serverMetadata {
	return serverMetadata{
		Issuer:                s.Issuer(),
		AuthorizationEndpoint: s.URL(site.AuthorizePath),
		TokenEndpoint:         s.URL(site.TokenPath),
		RegistrationEndpoint:  s.URL(site.RegisterPath),
		RevocationEndpoint:    s.URL(site.RevokePath),
		Scopes:                identity.AllScopes,
		ResponseTypes:         responseTypes,
		ResponseModes:         []string{"query"},
		GrantTypes:            grantTypes,
		TokenAuthMethods:      authMethods,
		RevocationAuthMethods: authMethods,
		ChallengeMethods:      []string{"S256"},
		SendsIssuer:           true,
		ReadsClientDocuments:  true,
	}
}
