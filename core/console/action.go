package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
)

// The fields of a form that are the console's own, and no tool's arguments.
const (
	actionField    = "_action"
	subjectField   = "_subject"
	confirmedField = "_confirmed"
	// anchorField holds the id of the element to come back to.
	anchorField = "_anchor"
)

const noticeCookie = "mortise_notice"

var errStrayForm = fault.New(fault.InvalidArgument, "this is not one of the page's forms; load the page again")

// An action is a form that calls a mutation. The form's fields are the tool's
// arguments, with an idempotency key that is new each time the form is drawn.
type action struct {
	// name is unique in the console.
	name string
	tool string
	// check, if set, refuses a slip that the tool cannot see.
	check func(form url.Values) error
	// arguments, if set, gives those that come from a sheet.
	arguments func(*visit) (schema.Arguments, error)
	// ask, if set, is put to the person first.
	ask *question

	// done is the notice on the next page: the one at next, or else the form's own.
	done string
	next string
	// reveal, if set, answers with a page instead, for a result that no address
	// leads to, such as a secret.
	reveal revelation
	// unsure, if set, answers a call whose outcome is unknown, which is no refusal.
	unsure func(v *visit, why string) templ.Component
}

type revelation func(*visit, call.Result) (templ.Component, error)

// A question stands between a person and a change that is hard to undo.
type question struct {
	// title has %s where the form's subject goes.
	title       string
	consequence string
	button      string
}

// revealing adapts a page that shows a tool's result to action.reveal.
func revealing[Result any](draw func(*visit, Result) templ.Component) revelation {
	return func(v *visit, answer call.Result) (templ.Component, error) {
		var result Result
		err := decode(answer, &result)
		return draw(v, result), err
	}
}

func (p page) action(name string) *action {
	if i := slices.IndexFunc(p.actions, func(a *action) bool { return a.name == name }); i >= 0 {
		return p.actions[i]
	}
	return nil
}

func (v *visit) submit(p page) {
	form := v.r.PostForm
	a := p.action(form.Get(actionField))
	if a == nil || form.Get(catalog.KeyArgument) == "" {
		v.showFailure(errStrayForm)
		return
	}
	if a.ask != nil && !form.Has(confirmedField) {
		v.render(v.w, v.r, http.StatusOK, v.questionPage(a.ask))
		return
	}
	answer, err := v.perform(a, form)
	switch {
	case a.unsure != nil && fault.Is(err, fault.OutcomeUnknown):
		v.render(v.w, v.r, http.StatusOK, a.unsure(v, sentence(fault.From(err).Message)))
	case err != nil:
		v.showRefusal(p, a, fault.From(err))
	case a.reveal != nil:
		content, err := a.reveal(v, answer)
		v.answer(http.StatusOK, content, err)
	default:
		v.setNotice(a.name, noticeSeconds)
		v.redirect(v.w, v.r, cmp.Or(a.next, v.origin()))
	}
}

// origin returns the place where the form was sent from.
func (v *visit) origin() string {
	if anchor := v.r.PostForm.Get(anchorField); anchor != "" {
		return v.view() + "#" + url.PathEscape(anchor)
	}
	return v.view()
}

func (v *visit) perform(a *action, form url.Values) (call.Result, error) {
	if a.check != nil {
		if err := a.check(form); err != nil {
			return call.Result{}, err
		}
	}
	if a.arguments == nil {
		return v.call(a.tool, form, nil)
	}
	more, err := a.arguments(v)
	if err != nil {
		return call.Result{}, err
	}
	return v.call(a.tool, form, more)
}

// showRefusal shows the form's page again, with what was typed.
func (v *visit) showRefusal(p page, a *action, failure *fault.Error) {
	message := failure.Message
	if first, rest, _ := strings.Cut(message, " "); v.r.PostForm.Has(first) {
		message = strings.ReplaceAll(first, "_", " ") + " " + rest
	}
	v.refused, v.problem = a, sentence(message)
	content, err := p.show(v)
	v.answer(failure.Code.Status(), content, err)
}

// noticeSeconds is long enough to follow a redirect.
const noticeSeconds = 30

// setNotice carries an action's name across the redirect. Unlike a query, a
// cookie neither survives a reload nor can be put into a link.
func (v *visit) setNotice(name string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name:     noticeCookie,
		Value:    name,
		Path:     v.site.Path(homePath),
		MaxAge:   seconds,
		Secure:   v.site.Secure(),
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
	})
}

func (v *visit) takeNotice() string {
	cookie, err := v.r.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	v.setNotice("", -1)
	for _, p := range v.pages {
		if a := p.action(cookie.Value); a != nil {
			return a.done
		}
	}
	return ""
}
