package site

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// An origin is in lower case and always has a port, so that equal origins
// compare equal however they were spelled.
type origin struct {
	scheme string
	host   string
	port   string
}

// originAt returns the origin of a host with an optional port.
func originAt(scheme, authority string) origin {
	parts := url.URL{Host: authority}
	return origin{
		scheme: scheme,
		host:   strings.ToLower(parts.Hostname()),
		port:   cmp.Or(parts.Port(), defaultPorts[scheme]),
	}
}

// parseOrigin reads an Origin header. What is malformed equals no real origin.
func parseOrigin(header string) origin {
	scheme, authority, _ := strings.Cut(header, "://")
	return originAt(strings.ToLower(scheme), authority)
}

// String spells the origin as a browser does.
func (o origin) String() string {
	authority := net.JoinHostPort(o.host, o.port)
	return o.scheme + "://" + strings.TrimSuffix(authority, ":"+defaultPorts[o.scheme])
}
