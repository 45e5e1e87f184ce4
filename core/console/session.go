package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

// nextField holds the page to go on to after signing in, without the site's prefix.
const nextField = "next"

// signedIn wraps a handler that needs a person. Anyone else is sent to sign in.
func (c *console) signedIn(next func(http.ResponseWriter, *http.Request, *identity.Caller)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := c.authenticate(r)
		switch {
		case fault.Is(err, fault.Unauthenticated):
			c.redirect(w, r, signInAndReturn(r))
		case err != nil:
			c.fail(w, r, err)
		default:
			next(w, r, caller)
		}
	}
}

func signInAndReturn(r *http.Request) string {
	if r.URL.Path == signOutPath {
		return signInPath
	}
	return withNext(signInPath, r.URL.RequestURI())
}

func withNext(path, next string) string {
	if next == homePath {
		return path
	}
	return path + "?" + url.Values{nextField: {next}}.Encode()
}

// safeNext returns next if no browser can take it for an address outside the
// site, and otherwise the home page.
func safeNext(next string) string {
	// A redirect tidies all that precedes the query as a path, a fragment too.
	parsed, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || parsed.Fragment != "" ||
		strings.Contains(parsed.Path, `\`) || slices.Contains(strings.Split(parsed.Path, "/"), "..") {
		return homePath
	}
	return next
}

func (c *console) providerLink(next string) string {
	return c.site.Path(withNext(OIDCPath+"start", next))
}

func (c *console) authenticate(r *http.Request) (*identity.Caller, error) {
	return c.pipeline.Authenticate(r.Context(), c.site.Present(r, identity.DoorConsole))
}

func (c *console) showSignIn(w http.ResponseWriter, r *http.Request) {
	next := safeNext(r.Form.Get(nextField))
	if _, err := c.authenticate(r); err == nil {
		c.redirect(w, r, next)
		return
	}
	c.render(w, r, http.StatusOK, c.signInPage("", next, ""))
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	username := strings.TrimSpace(r.PostForm.Get("username"))
	session, err := c.pipeline.SignIn(r.Context(), username, r.PostForm.Get("password"), c.site.ClientIP(r))
	if err != nil {
		c.refuse(w, r, err, func(problem string) templ.Component {
			return c.signInPage(username, safeNext(r.Form.Get(nextField)), problem)
		})
		return
	}
	c.enter(w, r, session)
}

// enter hands the browser its session and sends it where it was going.
func (c *console) enter(w http.ResponseWriter, r *http.Request, session call.Session) {
	c.site.SetSession(w, session.Secret, session.Expires)
	c.redirect(w, r, safeNext(r.Form.Get(nextField)))
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request, caller *identity.Caller) {
	if err := c.pipeline.SignOut(r.Context(), caller); err != nil {
		c.fail(w, r, err)
		return
	}
	c.site.ClearSession(w)
	c.redirect(w, r, signInPath)
}
