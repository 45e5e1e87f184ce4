package identity

import (
	"net/url"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// uriParts are a URI's scheme, user, host, port, path and the rest.
type uriParts [6]string

var partChoices = [len(uriParts{})][]string{
	{"http://", "https://", "app://", "HTTP://", "javascript://"},
	{"", "localhost@", "localhost:80@", `localhost\@`},
	{"localhost", "127.0.0.1", "[::1]", "app.example", "localhost.app.example", "127.0.0.1.example", "127.0.0.10"},
	{"", ":80", ":8787", ":33418"},
	{"", "/", "/cb", "/cb/", "/cb/../x", "/CB", "/cb%2f", "/cb x"},
	{"", "?a=1", "?a=1&b", "#f", "\n"},
}

func (p uriParts) String() string { return p[0] + p[1] + p[2] + p[3] + p[4] + p[5] }

func (p uriParts) loopback() bool {
	return p[0] == "http://" && slices.Contains(partChoices[2][:3], p[2])
}

// varied returns the parts with some of them drawn anew.
func (p uriParts) varied(t *rapid.T) uriParts {
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(p)-1), 0, 3).Draw(t, "parts") {
		p[i] = rapid.SampledFrom(partChoices[i]).Draw(t, "part")
	}
	return p
}

func TestRedirectMatchesOnlyItselfOrAnotherLoopbackPort(t *testing.T) {
	starts := []uriParts{{"http://", "", "localhost", "", "/cb"}, {"https://", "", "app.example", "", "/cb"}}
	rapid.Check(t, func(t *rapid.T) {
		registered := rapid.SampledFrom(starts).Draw(t, "start").varied(t)
		client, err := NewClient("", []string{registered.String()})
		if err != nil {
			return
		}
		parsed, err := url.Parse(registered.String())
		if err != nil || parsed.User != nil || parsed.Fragment != "" || parsed.Scheme == "javascript" ||
			parsed.Scheme == "http" && !registered.loopback() {
			t.Fatalf("%q was registered", registered)
		}
		for range 20 {
			requested, allowed := registered.varied(t), registered
			if registered.loopback() {
				allowed[3] = requested[3]
			}
			uri, matched := client.Redirect(requested.String())
			if matched != (requested == allowed) || matched && uri != requested.String() {
				t.Fatalf("with %q registered, %q gives %q, %t", registered, requested, uri, matched)
			}
		}
	})
}
