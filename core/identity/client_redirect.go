package identity

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const maxURI = 1000

var (
	// plainURI admits only what RFC 3986 does, less a fragment, so that every
	// parser finds the same host.
	plainURI = regexp.MustCompile(`^[\w.~:/?@!$&'()*+,;=%\[\]-]+$`)
	// escapedHost finds a host that could be shown as another's look-alike, since
	// its escapes decode to letters outside ASCII.
	escapedHost = regexp.MustCompile(`^[^/?]*//[^/?]*%`)
	// loopbackURI captures what comes before the port, and what comes after.
	loopbackURI = regexp.MustCompile(`^(http://(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d{1,5})?([/?].*)?$`)
)

// browserSchemes are those that a browser acts on itself, and so no client's own.
var browserSchemes = []string{
	"about", "blob", "chrome", "data", "file", "filesystem", "ftp", "intent", "jar",
	"javascript", "mailto", "vbscript", "view-source", "ws", "wss",
}

func isPlain(uri string) bool { return plainURI.MatchString(uri) && !escapedHost.MatchString(uri) }

// redirectProblem says why no client may use a redirect URI, or returns "".
func redirectProblem(uri string) string {
	parsed, err := url.Parse(uri)
	switch {
	case len(uri) > maxURI:
		return "is too long"
	case err != nil || !isPlain(uri) || parsed.Scheme == "":
		return "must be an absolute URI in ASCII, with no fragment and no escape in its host"
	case parsed.User != nil:
		return "must not hold a username or password"
	case parsed.Scheme == "https" && parsed.Hostname() == "":
		return "has no host"
	case parsed.Scheme == "http" && !loopbackURI.MatchString(uri):
		return "must use HTTPS, unless its host is localhost, 127.0.0.1 or [::1]"
	case slices.Contains(browserSchemes, parsed.Scheme):
		return "must use HTTPS or a scheme of the application's own"
	}
	return ""
}

// withoutLoopbackPort drops the port that a program on the person's own machine
// picks anew each time.
func withoutLoopbackPort(uri string) string { return loopbackURI.ReplaceAllString(uri, "${1}${2}") }

// RedirectHost says, for a person to read, where a checked redirect URI leads.
// An application's own scheme decides that, and so is part of it.
func RedirectHost(uri string) string {
	parsed, err := url.Parse(uri)
	switch {
	case err != nil:
		return uri
	case parsed.Scheme == "http" || parsed.Scheme == "https":
		return parsed.Hostname()
	}
	return parsed.Scheme + "://" + parsed.Hostname()
}

// RedirectsToLoopback reports whether a checked redirect URI leads to a web server
// on the person's own device.
func RedirectsToLoopback(uri string) bool { return loopbackURI.MatchString(uri) }

// RedirectsLocally reports whether a checked redirect URI leads to a program on
// the person's own device, where any program may be listening.
func RedirectsLocally(uri string) bool { return !strings.HasPrefix(strings.ToLower(uri), "https:") }
