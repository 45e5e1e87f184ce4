package console

import (
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/fault"
)

func (c *console) render(w http.ResponseWriter, r *http.Request, status int, page templ.Component) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	if err := page.Render(r.Context(), w); err != nil {
		c.log.Debug("a page was not delivered", "path", r.URL.Path, "error", err)
	}
}

// refuse answers with the error's status, and a page that is given its message.
func (c *console) refuse(w http.ResponseWriter, r *http.Request, err error, page func(problem string) templ.Component) {
	failure := fault.From(err)
	if failure.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(failure.RetryAfterSeconds))
	}
	c.render(w, r, failure.Code.Status(), page(sentence(failure.Message)))
}

// fail answers with a page that holds nothing but the error.
func (c *console) fail(w http.ResponseWriter, r *http.Request, err error) {
	c.refuse(w, r, err, func(problem string) templ.Component {
		return c.failurePage(failureTitle(err), problem)
	})
}

func failureTitle(err error) string { return http.StatusText(fault.From(err).Code.Status()) }

func (c *console) redirect(w http.ResponseWriter, r *http.Request, path string) {
	http.Redirect(w, r, c.site.Path(path), http.StatusSeeOther)
}
