package console

import (
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/internal/inert"
)

var errNoPage = fault.New(fault.NotFound, "there is no page at this address")

// A page is an address for people who have signed in.
type page struct {
	// path is a route's pattern.
	path string
	// tool must be in a person's list for the page to exist for them.
	tool string
	// menu is zero for a page that is reached from another.
	menu menuEntry
	// show reads what the page needs.
	show func(*visit) (templ.Component, error)
	// actions are the forms that post to this address.
	actions []*action
	// post, if set, answers the page's form instead, when no one tool is behind it.
	post func(*visit)
}

// A visit is one request for a page.
type visit struct {
	*console
	w      http.ResponseWriter
	r      *http.Request
	caller *identity.Caller
	tools  *catalog.List

	// notice says what the last form did.
	notice string
	// refused is the action whose form is shown again, and problem says why.
	refused *action
	problem string
}

func (c *console) serve(p page) http.HandlerFunc {
	return c.signedIn(func(w http.ResponseWriter, r *http.Request, caller *identity.Caller) {
		v := &visit{console: c, w: w, r: r, caller: caller, tools: c.pipeline.List(caller, catalog.Narrowing{})}
		switch {
		case !v.has(p.tool):
			v.showFailure(errNoPage)
		case r.Method == http.MethodPost && p.post != nil:
			p.post(v)
		case r.Method == http.MethodPost:
			v.submit(p)
		default:
			v.notice = v.takeNotice()
			content, err := p.show(v)
			v.answer(http.StatusOK, content, err)
		}
	})
}

// answer sends a page, or else the error that kept it from being made.
func (v *visit) answer(status int, content templ.Component, err error) {
	if err != nil {
		v.showFailure(err)
		return
	}
	v.render(v.w, v.r, status, content)
}

func (v *visit) showFailure(err error) {
	v.refuse(v.w, v.r, err, func(problem string) templ.Component {
		return v.problemPage(failureTitle(err), problem)
	})
}

// has reports whether a tool is in the person's list.
func (v *visit) has(tool string) bool { return v.tools.Find(tool) != nil }

// param returns a variable of the page's path.
func (v *visit) param(name string) string {
	value := chi.URLParam(v.r, name)
	// The router leaves the escapes in a path that is spelled in an unusual way.
	if unescaped, err := url.PathUnescape(value); err == nil && v.r.URL.RawPath != "" {
		return unescaped
	}
	return value
}

// query returns a parameter of the page's address.
func (v *visit) query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }

// link returns the address of a page that is below path, such as one agent's.
func (v *visit) link(path, name string) string { return v.site.Path(path + "/" + url.PathEscape(name)) }

// filtered returns the address of a list with one filter set.
func (v *visit) filtered(path, name, value string) string {
	return v.site.Path(path) + "?" + url.Values{name: {value}}.Encode()
}

// here returns the page's own address, with no query.
func (v *visit) here() string { return v.site.Path(v.r.URL.EscapedPath()) }

// view returns the page's path, without the site's prefix, with its filters and cursor.
func (v *visit) view() string {
	return strings.TrimSuffix(v.r.URL.EscapedPath()+"?"+v.r.URL.Query().Encode(), "?")
}

// texts are arguments as an address or a form has them. The pipeline turns
// "true" and "5" into what the tool's schema asks for.
type texts map[string]string

// read calls a query and decodes its result. An empty argument is absent.
func read[Result any](v *visit, tool string, given texts) (result Result, err error) {
	form := url.Values{}
	for name, text := range given {
		if text != "" {
			form.Set(name, text)
		}
	}
	answer, err := v.call(tool, form, nil)
	if err == nil {
		err = decode(answer, &result)
	}
	return result, err
}

// call runs a tool as the person, with a form's fields and more as its arguments.
// A field whose name ends in [] is a list, and one that starts with _ is left out.
func (v *visit) call(tool string, form url.Values, more schema.Arguments) (call.Result, error) {
	request := call.Request{Caller: v.caller, Tool: tool, Arguments: schema.Arguments{}, Unreadable: checkText(form)}
	for name, values := range form {
		if list, isList := strings.CutSuffix(name, "[]"); isList {
			request.Arguments[list] = listOf(values)
		} else if !strings.HasPrefix(name, "_") {
			request.Arguments[name] = values[0]
		}
	}
	maps.Copy(request.Arguments, more)
	return v.pipeline.Call(v.r.Context(), request)
}

func checkText(form url.Values) error {
	for name, values := range form {
		if err := schema.CheckText(name, strings.Join(values, " ")); err != nil {
			return err
		}
	}
	return nil
}

func listOf(values []string) []any {
	items := []any{}
	for _, value := range values {
		if value != "" {
			items = append(items, value)
		}
	}
	return items
}

// decode makes a result's text inert, whichever plugin wrote it.
func decode(answer call.Result, result any) error {
	safe, err := inert.JSON(answer.JSON)
	if err != nil {
		return err
	}
	return json.Unmarshal(safe, result)
}
