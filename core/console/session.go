package console

import (
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

// signedIn wraps a handler that needs a person. Anyone else is sent to sign in.
func (c *console) signedIn(next func(http.ResponseWriter, *http.Request, *identity.Caller)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := c.authenticate(r)
		switch {
		case fault.Is(err, fault.Unauthenticated):
			c.redirect(w, r, signInPath)
		case err != nil:
			c.fail(w, r, err)
		default:
			next(w, r, caller)
		}
	}
}

func (c *console) authenticate(r *http.Request) (*identity.Caller, error) {
	return c.pipeline.Authenticate(r.Context(), c.site.Present(r, identity.DoorConsole))
}

func (c *console) showSignIn(w http.ResponseWriter, r *http.Request) {
	if _, err := c.authenticate(r); err == nil {
		c.redirect(w, r, homePath)
		return
	}
	c.render(w, r, http.StatusOK, c.signInPage("", ""))
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	username := strings.TrimSpace(r.PostForm.Get("username"))
	session, err := c.pipeline.SignIn(r.Context(), username, r.PostForm.Get("password"), c.site.ClientIP(r))
	if err != nil {
		c.refuse(w, r, err, func(problem string) templ.Component {
			return c.signInPage(username, problem)
		})
		return
	}
	c.enter(w, r, session)
}

// enter hands the browser its session and sends it to the home page.
func (c *console) enter(w http.ResponseWriter, r *http.Request, session call.Session) {
	c.site.SetSession(w, session.Secret, session.Expires)
	c.redirect(w, r, homePath)
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request, caller *identity.Caller) {
	if err := c.pipeline.SignOut(r.Context(), caller); err != nil {
		c.fail(w, r, err)
		return
	}
	c.site.ClearSession(w)
	c.redirect(w, r, signInPath)
}
