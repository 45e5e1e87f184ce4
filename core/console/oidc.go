package console

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"
	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/site"
)

// The paths of signing in through the outside provider.
const (
	OIDCPath         = "/api/v1/auth/oidc/"
	OIDCCallbackPath = OIDCPath + "callback"
)

// Each sign-in under way has a cookie of its own, named for its state, so that
// a second tab does not spoil the first.
const (
	oidcCookiePrefix = "mortise_oidc_"
	maxOIDCCookies   = 3
)

type oidcDoor struct {
	*console
	outside *call.OutsideSignIn
}

// NewOIDC returns the handler of OIDCPath. If outside is nil, it says that
// there is no such way to sign in.
func NewOIDC(outside *call.OutsideSignIn, s *site.Site, log hclog.Logger) http.Handler {
	d := &oidcDoor{console: &console{site: s, log: log}, outside: outside}

	router := chi.NewRouter()
	router.Use(restrictBrowser)
	if outside == nil {
		router.HandleFunc("/*", d.notSetUp)
		return router
	}
	router.NotFound(d.notFound)
	router.Get(OIDCPath+"start", d.start)
	router.Get(OIDCCallbackPath, d.callback)
	return router
}

func (d *oidcDoor) notSetUp(w http.ResponseWriter, r *http.Request) {
	d.fail(w, r, fault.New(fault.NotFound, "this server has no identity provider to sign in through; "+
		"its operator can set MORTISE_OIDC_CLIENT_ID"))
}

func (d *oidcDoor) start(w http.ResponseWriter, r *http.Request) {
	departure, err := d.outside.Begin(r.Context(), safeNext(r.URL.Query().Get(nextField)))
	if err != nil {
		d.turnAway(w, r, err)
		return
	}
	// A browser lists its oldest cookies first.
	held := slices.DeleteFunc(r.Cookies(), func(c *http.Cookie) bool {
		return !strings.HasPrefix(c.Name, oidcCookiePrefix)
	})
	for _, old := range held[:max(0, len(held)+1-maxOIDCCookies)] {
		d.setTicket(w, old.Name, "", time.Unix(0, 0))
	}
	d.setTicket(w, oidcCookiePrefix+departure.State, departure.Ticket, departure.Expires)
	http.Redirect(w, r, departure.URL, http.StatusFound)
}

func (d *oidcDoor) callback(w http.ResponseWriter, r *http.Request) {
	query, ticket := r.URL.Query(), ""
	if held := r.CookiesNamed(oidcCookiePrefix + query.Get("state")); len(held) > 0 {
		ticket = held[0].Value
		d.setTicket(w, held[0].Name, "", time.Unix(0, 0))
	}
	session, next, err := d.outside.Finish(r.Context(), ticket, query, d.site.ClientIP(r))
	if err != nil {
		d.turnAway(w, r, err)
		return
	}
	d.site.SetSession(w, session.Secret, session.Expires)
	d.redirect(w, r, next)
}

func (d *oidcDoor) setTicket(w http.ResponseWriter, name, ticket string, expires time.Time) {
	http.SetCookie(w, &http.Cookie{
		Name:     name,
		Value:    ticket,
		Path:     d.site.Path(OIDCPath),
		Expires:  expires,
		Secure:   d.site.Secure(),
		HttpOnly: true,
		// Under Strict the browser would hold it back on its way from the provider.
		SameSite: http.SameSiteLaxMode,
	})
}

// turnAway shows why somebody is not signed in.
func (d *oidcDoor) turnAway(w http.ResponseWriter, r *http.Request, err error) {
	title := "You are not signed in"
	if fault.Is(err, fault.Forbidden) {
		title = "An administrator must let you in"
	}
	d.refuse(w, r, err, func(problem string) templ.Component { return d.failurePage(title, problem) })
}
