package site

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/fault"
)

// Guard refuses requests for another Host or from another Origin, which is how
// a hostile page would reach the server through somebody's browser. It hands
// the rest to next without the path prefix, whether or not a proxy left it on.
func (s *Site) Guard(next http.Handler) http.Handler {
	checked := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.admit(r); err != nil {
			s.WriteError(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
	if s.prefix == "" {
		return checked
	}

	stripped := http.StripPrefix(s.prefix, checked)
	root := s.Path("/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch escaped := r.URL.EscapedPath(); {
		case escaped == s.prefix:
			withSlash := r.Clone(r.Context())
			withSlash.URL.Path = root
			stripped.ServeHTTP(w, withSlash)
		case strings.HasPrefix(escaped, root):
			stripped.ServeHTTP(w, r)
		default:
			checked.ServeHTTP(w, r)
		}
	})
}

func (s *Site) admit(r *http.Request) error {
	// An orchestrator probes whatever address it gave the process.
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		return nil
	}
	// A router would redirect to the clean path, without the prefix, and an empty
	// segment is more often a variable that was left out than a slip.
	if escaped := r.URL.EscapedPath(); escaped != "/" && path.Clean(escaped) != strings.TrimSuffix(escaped, "/") {
		return fault.New(fault.NotFound, "the path has an empty segment, as from a doubled slash, or one of dots")
	}
	// Each node is scraped at its own address, and no cookie goes to another host.
	if !s.knowsHost(r.Host) && r.URL.Path != "/metrics" {
		return fault.New(fault.Forbidden,
			"this server is at %s and does not answer for the host %.100q; "+
				"to serve that name, set MORTISE_PUBLIC_URL to its URL", s.URL(""), r.Host)
	}
	if !s.knowsOrigin(r.Header) && !openToAnyOrigin(r.URL.Path) {
		return fault.New(fault.Forbidden,
			"requests from the origin %.100q are refused; open %s, or set MORTISE_PUBLIC_URL "+
				"to the URL that browsers use", r.Header.Get("Origin"), s.URL("/"))
	}
	return nil
}

func (s *Site) knowsHost(host string) bool {
	return slices.ContainsFunc(s.reachedAt, func(known origin) bool {
		return originAt(known.scheme, host) == known
	})
}

func (s *Site) knowsOrigin(header http.Header) bool {
	switch from := header.Get("Origin"); from {
	case "":
		return true
	case "null":
		// A browser hides the origin of our own forms under a strict referrer
		// policy. No page can forge the header that tells those from the rest.
		return header.Get("Sec-Fetch-Site") == "same-origin"
	default:
		return slices.Contains(s.pages, parseOrigin(from))
	}
}
