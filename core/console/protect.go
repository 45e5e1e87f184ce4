package console

import (
	"errors"
	"net/http"

	"github.com/mortise/mortise/core/fault"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

const maxFormBytes = 64 << 10

// restrictBrowser tells the browser to load only the console's own assets, and
// neither to frame a page, store it, nor tell anyone its address.
func restrictBrowser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// A password link's secret is in the query, which this policy never
		// sends. Under "no-referrer" a browser posts forms with the origin
		// "null", which the site refuses.
		header.Set("Referrer-Policy", "strict-origin")
		next.ServeHTTP(w, r)
	})
}

func (c *console) refuseCrossOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.fail(w, r, fault.New(fault.Forbidden, "this form was sent from another site, so nothing was done"))
	}))
	return protection.Handler(next)
}

// readForm fills in the request's form, so that a handler never takes one that
// is broken or too large for one that is empty.
func (c *console) readForm(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		err := r.ParseForm()
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			c.fail(w, r, fault.New(fault.TooLarge, "a form may hold at most %d KiB", maxFormBytes>>10))
			return
		}
		if err != nil {
			c.fail(w, r, fault.New(fault.InvalidArgument, "the address or the form is malformed: %v", err))
			return
		}
		next.ServeHTTP(w, r)
	})
}
