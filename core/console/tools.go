package console

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/console/connect"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/internal/inert"
)

const toolsPath = "/tools"

// otherArguments is for a tool that takes more than its schema lists. No
// argument has its name, since that is not valid text.
var otherArguments = property{name: "\x00", label: "Other arguments", hint: "An object"}

func toolPages() []page {
	return []page{{
		path: toolsPath,
		tool: "me.get.v1",
		menu: menuEntry{label: "Tools", icon: toolIcon},
		show: showTools,
	}, {
		path: toolsPath + "/{name}",
		tool: "me.get.v1",
		show: showTool,
		post: tryTool,
	}}
}

// showTools also lists the tools that have only a REST route.
func showTools(v *visit) (templ.Component, error) {
	tools := slices.Clone(v.tools.Tools)
	for _, route := range v.tools.Routes {
		tools = append(tools, route.Tool)
	}
	slices.SortFunc(tools, func(a, b *catalog.Tool) int {
		return cmp.Or(strings.Compare(a.Plugin, b.Plugin), strings.Compare(a.Name, b.Name))
	})
	wanted := strings.ToLower(v.query("query"))
	tools = slices.DeleteFunc(slices.Compact(tools), func(t *catalog.Tool) bool {
		words := strings.Join([]string{t.Name, t.Portable, t.Title, t.Description}, " ")
		return !strings.Contains(strings.ToLower(words), wanted)
	})
	return v.toolsPage(byPlugin(tools)), nil
}

func titleOf(tool *catalog.Tool) string { return headline(inert.Text(cmp.Or(tool.Title, tool.Name))) }

// A trial is a tool's form, and what came of sending it.
type trial struct {
	tool  *catalog.Tool
	sheet sheet
	curl  string

	sent    bool
	result  call.Result
	failure *fault.Error
}

func (v *visit) newTrial() (*trial, error) {
	tool := v.tools.Find(v.param("name"))
	if tool == nil {
		return nil, errNoPage
	}
	t := &trial{tool: tool}
	for _, p := range propertiesOf(tool.Input) {
		if tool.Mutates && p.name == catalog.KeyArgument || tool.Destructive && p.name == catalog.ConfirmArgument {
			continue
		}
		p.secret = p.isText() && secretName.MatchString(p.name)
		t.sheet = append(t.sheet, p)
	}
	if others := gjson.GetBytes(tool.Input.JSON(), "additionalProperties"); others.Raw != "false" {
		t.sheet = append(t.sheet, otherArguments)
	}
	t.curl = v.curlLine(t, schema.Arguments{}, rand.Text())
	return t, nil
}

func showTool(v *visit) (templ.Component, error) {
	t, err := v.newTrial()
	return v.toolPage(t), err
}

// tryTool answers in place, for a query too, so that neither an argument nor a
// result is ever in an address.
func tryTool(v *visit) {
	t, err := v.newTrial()
	if err == nil && v.r.PostForm.Get(catalog.KeyArgument) == "" {
		err = errStrayForm
	}
	if err != nil {
		v.showFailure(err)
		return
	}
	t.sent = true
	status := http.StatusOK
	if t.result, err = v.send(t); err != nil {
		t.failure = fault.From(err)
		status = t.failure.Code.Status()
	}
	v.render(v.w, v.r, status, v.toolPage(t))
}

func (v *visit) send(t *trial) (call.Result, error) {
	arguments, err := t.arguments(v.r.PostForm)
	if err = cmp.Or(checkText(v.r.PostForm), err); err != nil {
		return call.Result{}, err
	}
	key := v.r.PostForm.Get(catalog.KeyArgument)
	t.curl = v.curlLine(t, arguments, key)
	if t.tool.Mutates {
		arguments[catalog.KeyArgument] = key
	}
	return v.call(t.tool.Name, nil, arguments)
}

func (t *trial) arguments(form url.Values) (schema.Arguments, error) {
	arguments, err := t.sheet.values(form)
	if err != nil {
		return nil, err
	}
	if given, found := arguments[otherArguments.name]; found {
		others, isObject := given.(map[string]any)
		if !isObject {
			return nil, fault.New(fault.InvalidArgument, "the other arguments must be a JSON object")
		}
		delete(arguments, otherArguments.name)
		maps.Copy(others, arguments)
		arguments = others
	}
	if t.tool.Destructive {
		arguments[catalog.ConfirmArgument] = form.Has(confirmedField)
	}
	return arguments, nil
}

// curlLine returns the same call over REST, without its secrets.
func (v *visit) curlLine(t *trial, arguments schema.Arguments, key string) string {
	shown := maps.Clone(arguments)
	for _, p := range t.sheet {
		if p.secret && shown[p.name] != nil {
			shown[p.name] = "(secret)"
		}
	}
	lines := []string{
		connect.Command("curl", v.site.URL("/api/v1/tools/"+t.tool.Name)),
		`-H "Authorization: Bearer $MORTISE_TOKEN"`,
		connect.Command("-H", "Content-Type: application/json"),
	}
	if t.tool.Mutates {
		lines = append(lines, connect.Command("-H", "Idempotency-Key: "+inert.Text(key)))
	}
	lines = append(lines, connect.Command("-d", inert.Escape(string(shown.JSON()))))
	return strings.Join(lines, " \\\n  ")
}

// shownResult has an escape for each character that is active or invisible.
func (t *trial) shownResult() string {
	lines := strings.Split(indented(string(t.result.JSON)), "\n")
	for i, line := range lines {
		lines[i] = inert.Escape(line)
	}
	return strings.Join(lines, "\n")
}
