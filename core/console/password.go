package console

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/fault"
)

// A passwordLink lets one person set a password, once. Opening it does not use
// it up, so a mail scanner or a link preview does no harm.
type passwordLink struct {
	secret   string
	username string
}

func (c *console) showSetPassword(w http.ResponseWriter, r *http.Request) {
	if link, ok := c.openLink(w, r); ok {
		c.render(w, r, http.StatusOK, c.setPasswordPage(link, ""))
	}
}

func (c *console) setPassword(w http.ResponseWriter, r *http.Request) {
	link, ok := c.openLink(w, r)
	if !ok {
		return
	}
	form := func(problem string) templ.Component { return c.setPasswordPage(link, problem) }

	password := r.PostForm.Get("password")
	if err := checkRepeated(password, r.PostForm.Get("confirmation")); err != nil {
		c.refuse(w, r, err, form)
		return
	}
	session, err := c.pipeline.SetPassword(r.Context(), link.secret, password)
	if err != nil {
		c.refuse(w, r, err, form)
		return
	}
	c.enter(w, r, session)
}

// openLink returns the request's link. If that is of no use, it answers why.
func (c *console) openLink(w http.ResponseWriter, r *http.Request) (passwordLink, bool) {
	secret := r.Form.Get("token")
	username, err := c.pipeline.LinkHolder(r.Context(), secret)
	switch {
	case err == nil:
		return passwordLink{secret: secret, username: username}, true
	case fault.Is(err, fault.Unauthenticated):
		c.render(w, r, http.StatusGone, c.spentLinkPage())
	default:
		c.fail(w, r, err)
	}
	return passwordLink{}, false
}

func checkRepeated(password, again string) error {
	if password != again {
		return fault.New(fault.InvalidArgument, "the two passwords differ")
	}
	return nil
}
