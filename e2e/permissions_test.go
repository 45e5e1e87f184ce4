package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testbed"
)

// A permissionWorld is a private channel with something of everything in it.
type permissionWorld struct {
	t      *testing.T
	server *testbed.Server

	channel, message, notification string
	somePerson, someRun, pluginSum string
	someAgent                      *testbed.Caller

	callers []permissionCaller
}

// A permissionCaller is a principal with one of its credentials.
type permissionCaller struct {
	*testbed.Caller
	label string
	// column is the principal's place in a permissionRule.
	column int
	// self has all of the principal's rights, to prepare what a call needs.
	self *testbed.Caller
	// These say how the credential itself is refused, if it is.
	atMCP, readingREST, writingREST fault.Code
}

func newPermissionWorld(t *testing.T, s *testbed.Server) *permissionWorld {
	channel, publisher := s.ChannelWithPublisher()
	w := &permissionWorld{t: t, server: s, channel: channel, someAgent: s.Agent()}
	text := testbed.Args{"channel": channel, "text": "hello"}
	w.message = s.Admin.Call("messages.publish.v1", text).OK().Text("message.id")
	w.notification = s.Admin.Call("notifications.publish.v1", text).OK().Text("notification.id")
	w.somePerson = s.Admin.Post("/users", testbed.Args{"username": "somebody"}).OK().Text("user.username")
	w.someRun = startRun(w.someAgent)

	plugin := probeVariant(t, "dishonest-results")
	s.Install(plugin).OK()
	s.Admin.Post("/plugins/unruly/disable", nil).OK()
	content, err := os.ReadFile(plugin)
	if err != nil {
		t.Fatal(err)
	}
	w.pluginSum = fmt.Sprintf("%x", sha256.Sum256(content))

	w.addPrincipals("agent", s.Agent, "viewer", "operator", "channel_admin")
	w.addPrincipals("person", s.Person, "viewer", "member", "operator", "channel_admin")
	w.addOtherCredentials(publisher)
	return w
}

// addPrincipals adds one with no role, one with each role, and an administrator.
func (w *permissionWorld) addPrincipals(kind string, create func(...testbed.Args) *testbed.Caller, roles ...string) {
	add := func(label string, who *testbed.Caller) {
		caller := permissionCaller{Caller: who, self: who, label: kind + " " + label, column: len(w.callers)}
		w.callers = append(w.callers, caller)
	}
	add("with no role", create())
	for _, role := range roles {
		add(role, w.server.Grant(w.channel, create(), role))
	}
	add("administrator", create(testbed.Args{"is_admin": true}))
}

// addOtherCredentials gives the limited credentials to administrators, so that
// nothing but the credential stands in their way.
func (w *permissionWorld) addOtherCredentials(publisher *testbed.Caller) {
	const unknown, lacking = fault.Unauthenticated, fault.Forbidden
	s, admin := w.server, w.callers[len(w.callers)-1]
	// Its own person, since changing a password ends the other sign-ins.
	browser := s.SignIn(s.Person(testbed.Args{"is_admin": true}).Username, testbed.Password)
	revoked := s.Agent(testbed.Args{"is_admin": true})
	s.Admin.Post("/agents/"+revoked.Name+"/revoke", nil).OK()

	w.callers = append(w.callers,
		permissionCaller{label: "publishing token", Caller: publisher, self: admin.self,
			column: admin.column + 1, atMCP: unknown},
		permissionCaller{label: "cookie", Caller: browser, self: browser, column: admin.column, atMCP: unknown},
	)
	for _, limited := range []permissionCaller{
		{label: "mortise:mcp", Caller: admin.NewToken("mortise:mcp"), readingREST: lacking, writingREST: lacking},
		{label: "repo:read", Caller: admin.NewToken("repo:read"), atMCP: lacking, writingREST: lacking},
		{label: "repo:write", Caller: admin.NewToken("repo:write"), atMCP: lacking},
		{label: "no credential", Caller: s.Nobody(), atMCP: unknown, readingREST: unknown, writingREST: unknown},
		{label: "revoked agent", Caller: revoked, atMCP: unknown, readingREST: unknown, writingREST: unknown},
	} {
		limited.self, limited.column = admin.self, admin.column
		w.callers = append(w.callers, limited)
	}
}

func freshName(*testbed.Caller) string { return testbed.Name("fresh") }

func ownRun(self *testbed.Caller) string {
	keyed := self.WithKey(testbed.Name("key"))
	return keyed.Post("/tools/start_run", testbed.Args{"purpose": "try"}).OK().Text("run_id")
}

// ownToken is a made-up id for an agent, which can have none.
func ownToken(self *testbed.Caller) string {
	if self.Name != "" {
		return "none"
	}
	return self.Post("/tokens", testbed.Args{"name": "spare"}).OK().Text("id")
}

func (row permissionRow) argsFor(who permissionCaller) testbed.Args {
	args := testbed.Args{}
	for name, value := range row.args {
		if makeValue, dynamic := value.(func(*testbed.Caller) string); dynamic {
			value = makeValue(who.self)
		}
		args[name] = value
	}
	return args
}

func (row permissionRow) outcome(who permissionCaller) byte {
	return strings.ReplaceAll(string(row.rule), " ", "")[who.column]
}

// want returns the code that a call should end with at a door, given what that
// door answers for a hidden tool.
func (row permissionRow) want(who permissionCaller, credential, hidden fault.Code) fault.Code {
	if credential != "" {
		return credential
	}
	return map[byte]fault.Code{'h': hidden, 'n': fault.NotFound, 'f': fault.Forbidden}[row.outcome(who)]
}

// fillVariables moves arguments into a pattern's variables.
func fillVariables(pattern string, args testbed.Args) string {
	for name, value := range args {
		if variable := "{" + name + "}"; strings.Contains(pattern, variable) {
			pattern = strings.ReplaceAll(pattern, variable, fmt.Sprint(value))
			delete(args, name)
		}
	}
	return pattern
}

func (w *permissionWorld) expect(who permissionCaller, reply *testbed.Reply, want fault.Code) {
	if reply.Err != nil || reply.Code != want {
		w.t.Errorf("as %s, want the code %q; %v", who.label, want, reply)
	}
}

func (w *permissionWorld) tryMCP(row permissionRow, who permissionCaller) {
	args := row.argsFor(who)
	if row.mutates {
		args["idempotency_key"] = testbed.Name("key")
	}
	want := row.want(who, who.atMCP, testbed.UnknownTool)
	if row.unlisted && who.atMCP == "" {
		want = testbed.UnknownTool
	}
	w.expect(who, who.Call(row.tool, args), want)

	if row.resource != "" {
		want := row.want(who, who.atMCP, "")
		if want == fault.NotFound {
			want = "-32002"
		}
		w.expect(who, who.RPC("resources/read", testbed.Args{"uri": fillVariables(row.resource, args)}), want)
	}
}

func (w *permissionWorld) tryREST(row permissionRow, who permissionCaller) {
	sender := func() *testbed.Caller { return who.WithKey(testbed.Name("key")) }
	credential := who.readingREST
	if row.mutates {
		credential = who.writingREST
	}
	if row.mints && who.label == "repo:write" {
		credential = fault.Forbidden
	}
	byName := row.want(who, credential, fault.NotFound)
	if who.label == "publishing token" {
		byName = fault.NotFound
	}
	w.expect(who, sender().Post("/tools/"+row.tool, row.argsFor(who)), byName)
	if row.route == "" {
		return
	}

	args := row.argsFor(who)
	method, path, _ := strings.Cut(fillVariables(row.route, args), " ")
	var body any = args
	if method == http.MethodGet || method == http.MethodDelete {
		query := url.Values{}
		for name, value := range args {
			query.Set(name, fmt.Sprint(value))
		}
		path, body = path+"?"+query.Encode(), nil
	}
	w.expect(who, sender().REST(method, path, body), row.want(who, credential, fault.Forbidden))
}

// checkLists holds what a caller is shown to the table. Between them the
// callers are shown everything, so whatever has no row fails here.
func (w *permissionWorld) checkLists(rows []permissionRow, who permissionCaller) {
	// The door's own routes. The tests of signing in cover the first two.
	routes := []string{"POST /session", "DELETE /session", "GET /tools"}
	var tools, resources []string
	for _, row := range rows {
		if row.outcome(who) == 'h' {
			continue
		}
		if !row.unlisted {
			tools, routes = append(tools, row.tool), append(routes, "POST /tools/"+row.tool)
		}
		routes, resources = append(routes, row.route), append(resources, row.resource)
	}

	if list := who.RPC("tools/list", nil); who.atMCP != "" {
		w.expect(who, list, who.atMCP)
	} else {
		w.sameNames(who, "tools/list", list.OK().Texts("tools.#.name"), tools)
		w.sameNames(who, "the resources", slices.Concat(
			who.RPC("resources/list", nil).OK().Texts("resources.#.uri"),
			who.RPC("resources/templates/list", nil).OK().Texts("resourceTemplates.#.uriTemplate")), resources)
	}

	// These two describe the API and hold no data, so they need no token scope.
	if list, document := who.Get("/tools"), who.Get("/openapi.json"); who.readingREST == fault.Unauthenticated {
		w.expect(who, list, who.readingREST)
		w.expect(who, document, who.readingREST)
	} else {
		w.sameNames(who, "GET /tools", list.OK().Texts("tools.#.name"), tools)
		w.sameNames(who, "openapi.json", documentedRoutes(document.OK()), routes)
	}
}

func documentedRoutes(document *testbed.Reply) (routes []string) {
	for path, operations := range document.Get("paths").Map() {
		for method := range operations.Map() {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

func (w *permissionWorld) sameNames(who permissionCaller, list string, shown, table []string) {
	for _, name := range shown {
		if !slices.Contains(table, name) {
			w.t.Errorf("as %s, %s has %s, which no row of the table allows", who.label, list, name)
		}
	}
	for _, name := range table {
		if name != "" && !slices.Contains(shown, name) {
			w.t.Errorf("as %s, %s lacks %s", who.label, list, name)
		}
	}
}

func TestEveryToolAndRouteAsEveryKindOfCaller(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		w := newPermissionWorld(t, s)
		rows := w.table()
		for _, who := range w.callers {
			w.checkLists(rows, who)
		}
		for _, row := range rows {
			for _, who := range w.callers {
				w.tryMCP(row, who)
				w.tryREST(row, who)
			}
		}
	})
}
