// Package site knows the address at which the server is reached, and holds
// what every door shares because of it: links, the allowed Host and Origin,
// the session cookie, the client's address and the form of an HTTP error.
package site

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Site is the server as the outside sees it. It never changes.
type Site struct {
	// public is the origin of every link, and prefix the path below it, with no
	// slash at the end.
	public origin
	prefix string
	// reachedAt lists the origins that a Host header may name, and pages those
	// that an Origin header may.
	reachedAt []origin
	pages     []origin
	trusted   []netip.Prefix
	provider  string
}

// New returns the site at publicURL, which may be empty only if listen is a
// loopback address. It believes X-Forwarded-For from the trusted networks.
func New(publicURL string, listen net.Addr, trusted []netip.Prefix) (*Site, error) {
	listener, err := netip.ParseAddrPort(listen.String())
	if err != nil {
		return nil, fmt.Errorf("listen address %q: %w", listen, err)
	}
	direct := directOrigins(listener)

	if publicURL == "" {
		if !listener.Addr().IsLoopback() {
			return nil, fmt.Errorf("%s is not a loopback address, so set MORTISE_PUBLIC_URL "+
				"to the URL at which clients reach this server", listen)
		}
		return &Site{public: direct[0], reachedAt: direct, pages: direct, trusted: trusted}, nil
	}

	public, prefix, err := parsePublicURL(publicURL)
	if err != nil {
		return nil, fmt.Errorf("MORTISE_PUBLIC_URL %w", err)
	}
	return &Site{
		public:    public,
		prefix:    prefix,
		reachedAt: append([]origin{public}, direct...),
		// To a remote browser, a page on localhost is somebody else's program.
		pages:   []origin{public},
		trusted: trusted,
	}, nil
}

// URL returns the public URL of a path such as "/mcp".
func (s *Site) URL(path string) string { return s.public.String() + s.Path(path) }

// Path returns a path such as "/mcp" as a browser must ask for it.
func (s *Site) Path(path string) string { return s.prefix + path }

// Secure reports whether clients reach the site over HTTPS.
func (s *Site) Secure() bool { return s.public.scheme == "https" }

// directOrigins lists the names that reach the listener with no proxy and no
// DNS, which is why a rebinding page cannot have them. Its address is first.
func directOrigins(listener netip.AddrPort) []origin {
	address := listener.Addr().Unmap()
	hosts := []string{address.String()}
	if address.IsLoopback() || address.IsUnspecified() {
		hosts = append(hosts, "localhost", "127.0.0.1", "::1")
	}

	port := strconv.Itoa(int(listener.Port()))
	origins := make([]origin, len(hosts))
	for i, host := range hosts {
		origins[i] = origin{scheme: "http", host: host, port: port}
	}
	return origins
}

// plainPath matches paths that read the same in a URL, a cookie and a page.
var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

// ownPaths cannot be a prefix: a request that a proxy has already stripped
// would lose its first segment again.
var ownPaths = []string{"/mcp", "/api", "/api/mcp", "/api/v1", "/oauth"}

func parsePublicURL(raw string) (public origin, prefix string, err error) {
	parsed, err := url.Parse(raw)
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" {
		return origin{}, "", errors.New(
			"must be an http or https URL, such as https://example.com/agents")
	}

	public = originAt(parsed.Scheme, parsed.Host)
	prefix = strings.TrimRight(parsed.EscapedPath(), "/")
	switch {
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		err = errors.New("must have no user name, query or fragment")
	case !validPort(public.port):
		err = fmt.Errorf("has the port %s, which is not from 1 to 65535", public.port)
	case !plainPath.MatchString(prefix):
		err = fmt.Errorf("has the path %q; use only letters, digits and ._~- in it", prefix)
	case slices.Contains(ownPaths, prefix):
		err = fmt.Errorf("ends in %s, which the server adds itself; "+
			"leave that out or choose another path", prefix)
	}
	return public, prefix, err
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}
