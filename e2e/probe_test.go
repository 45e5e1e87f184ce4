package e2e

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

const probeDirectory = "e2e/testdata/probe"

// probePool serves the probe beside the default plugins.
var probePool = testbed.Pool{Setup: installProbe}

func installProbe(t *testing.T, s *testbed.Server) {
	t.Helper()
	s.Install(testbed.Build(t, probeDirectory)).OK()
}

// probeVariant returns a program that runs the probe as another plugin.
func probeVariant(t *testing.T, variant string) string {
	t.Helper()
	return withTrailer(t, testbed.Build(t, probeDirectory), "variant="+variant)
}

// withTrailer returns a copy of a program that has another checksum, and a last
// line that it can read even in its sandbox.
func withTrailer(t *testing.T, program, line string) string {
	t.Helper()
	content, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), filepath.Base(program))
	if err := os.WriteFile(path, append(content, "\n"+line...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// sharedWith returns a new directory that a plugin can reach too, on the node
// that a caller calls.
func sharedWith(t *testing.T, who *testbed.Caller, plugin string) string {
	t.Helper()
	path := filepath.Join(who.PluginDirectory(plugin), testbed.Name("shared"))
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// A probeOrg is a scope of the probe's kind "org", whose roles are guest,
// member, manager and owner. Its cast are agents, which cost no password hash.
type probeOrg struct {
	t      *testing.T
	server *testbed.Server
	id     string
	name   string
	owner  *testbed.Caller
}

func newOrg(t *testing.T, s *testbed.Server) *probeOrg {
	t.Helper()
	return newOrgOf(t, s, s.Agent())
}

func newOrgOf(t *testing.T, s *testbed.Server, owner *testbed.Caller) *probeOrg {
	t.Helper()
	name := testbed.Name("org")
	id := owner.Mutate("probe.create_scope.v1", testbed.Args{"kind": "org", "name": name}).OK().Text("id")
	return &probeOrg{t: t, server: s, id: id, name: name, owner: owner}
}

// agent returns a new agent with a role in the org.
func (o *probeOrg) agent(role string) *testbed.Caller {
	o.t.Helper()
	agent := o.server.Agent()
	grantRole(o.owner, o.id, agent, role).OK()
	return agent
}

// args returns arguments that name the org, with a new idempotency key.
func (o *probeOrg) args() testbed.Args {
	return testbed.Args{"org": o.name, "idempotency_key": testbed.Name("key")}
}

// adding returns the arguments of probe.add.v1.
func (o *probeOrg) adding(records ...testbed.Args) testbed.Args {
	return o.args().With("records", records)
}

// add inserts items as the owner and returns their ids.
func (o *probeOrg) add(records ...testbed.Args) []string {
	o.t.Helper()
	return o.owner.Call("probe.add.v1", o.adding(records...)).OK().Texts("items.#.id")
}

func (o *probeOrg) replace(who *testbed.Caller, collection, id string, record testbed.Args) *testbed.Reply {
	args := testbed.Args{"org": o.name, "collection": collection, "id": id, "record": record}
	return who.Mutate("probe.replace.v1", args)
}

func (o *probeOrg) remove(who *testbed.Caller, collection, id string) *testbed.Reply {
	args := testbed.Args{"org": o.name, "collection": collection, "id": id, "confirm": true}
	return who.Mutate("probe.remove.v1", args)
}

// find reads a range of the org as its owner.
func (o *probeOrg) find(selection testbed.Args) *testbed.Reply {
	return o.owner.Call("probe.find.v1", selection.With("scope_id", o.id))
}

// holds checks the titles of all the org's items, in order of creation.
func (o *probeOrg) holds(titles ...string) {
	o.t.Helper()
	o.find(nil).OK().Expect("items.#.title", titles).Expect("items.#", len(titles))
}

func titled(title string) testbed.Args { return testbed.Args{"title": title} }

func grantRole(giver *testbed.Caller, scopeID string, to *testbed.Caller, role string) *testbed.Reply {
	return giver.Mutate("probe.grant.v1", testbed.Args{"id": scopeID, "username": to.Username, "role": role})
}

func revokeRole(taker *testbed.Caller, scopeID string, from *testbed.Caller) *testbed.Reply {
	return taker.Mutate("probe.revoke.v1", testbed.Args{"id": scopeID, "username": from.Username})
}

// holdCall starts a call to a tool of the probe, and returns once its handler
// has made its reads. The handler then waits until resume is called.
func holdCall(t *testing.T, who *testbed.Caller, tool string, args testbed.Args) (resume func() *testbed.Reply) {
	t.Helper()
	gate := sharedWith(t, who, "probe")
	answer := make(chan *testbed.Reply, 1)
	go func() { answer <- who.Call(tool, args.With("gate", gate)) }()
	testbed.Eventually(t, "the handler runs", func() bool {
		if len(answer) > 0 {
			t.Fatalf("the call ended before its gate; %v", <-answer)
		}
		_, err := os.Stat(filepath.Join(gate, "reached"))
		return err == nil
	})
	return func() *testbed.Reply {
		t.Helper()
		if err := os.WriteFile(filepath.Join(gate, "open"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		return <-answer
	}
}

// allAtOnce sends count requests together and returns their replies in order.
func allAtOnce(count int, send func(i int) *testbed.Reply) []*testbed.Reply {
	replies := make([]*testbed.Reply, count)
	var senders sync.WaitGroup
	for i := range replies {
		senders.Go(func() { replies[i] = send(i) })
	}
	senders.Wait()
	return replies
}

// walkPages follows a list's cursors to its end, and returns what lies at path
// in each page. The cursor argument is "after" or "before".
func walkPages(t *testing.T, who *testbed.Caller, tool string, args testbed.Args, cursor, path string) []string {
	t.Helper()
	all := []string{}
	for {
		page := who.Call(tool, args).OK()
		all = append(all, page.Texts(path)...)
		if !page.Get("has_more").Bool() {
			return all
		}
		args = args.With(cursor, page.Text("next_cursor"))
	}
}
