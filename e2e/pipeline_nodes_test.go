package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// twoNodes are the servers of one installation on PostgreSQL.
type twoNodes [2]*testbed.Server

// either spreads a caller's requests over both nodes.
func (n twoNodes) either(who *testbed.Caller, i int) *testbed.Caller { return who.On(n[i%len(n)]) }

// The guarantees share one pair of servers, which is most of their cost.
func TestTwoNodesKeepTheGuaranteesOfOne(t *testing.T) {
	t.Parallel()
	first := testbed.Start(t, testbed.Options{DatabaseURL: testdb.Postgres.Create(t)})
	installProbe(t, first)
	nodes := twoNodes{first, first.SecondNode()}

	nodes.oneKeyHasOneEffect(t)
	nodes.readModifyWritesTakeTurns(t)
	nodes.readsSeeTheOtherNodesWrites(t)
	nodes.revocationIsImmediate(t)
	nodes.feedSkipsNothing(t)
}

func (n twoNodes) oneKeyHasOneEffect(t *testing.T) {
	org := newOrg(t, n[0])
	args := org.adding(titled("once"))
	expectOneEffect(t, allAtOnce(20, func(i int) *testbed.Reply {
		return n.either(org.owner, i).Call("probe.add.v1", args)
	}))
	org.holds("once")
}

func (n twoNodes) readModifyWritesTakeTurns(t *testing.T) {
	org := newOrg(t, n[0])
	expectConsecutiveRanks(t, allAtOnce(30, func(i int) *testbed.Reply {
		return n.either(org.owner, i).Call("probe.number.v1", org.args())
	}))
}

func (n twoNodes) readsSeeTheOtherNodesWrites(t *testing.T) {
	org := newOrg(t, n[0])
	for i := range 10 {
		n.either(org.owner, i).Call("probe.find.v1", nil).OK().Expect("items.#", i)
		n.either(org.owner, i+1).Call("probe.add.v1", org.adding(titled("news"))).OK()
		n.either(org.owner, i).Call("probe.find.v1", nil).OK().Expect("items.#", i+1)
	}
}

func (n twoNodes) revocationIsImmediate(t *testing.T) {
	org := newOrg(t, n[0])
	agent := org.agent("member")
	far := agent.On(n[1])
	far.Call("probe.org.v1", testbed.Args{"org": org.name}).OK()
	resume := holdCall(t, far, "probe.add.v1", org.adding(titled("too late")))

	revokeRole(org.owner, org.id, agent).OK()
	resume().Fails("not_found")
	far.Call("probe.org.v1", testbed.Args{"org": org.name}).Fails("not_found")
	org.holds()

	n[0].Admin.Post("/agents/"+agent.Name+"/revoke", nil).OK()
	far.RPC("tools/list", nil).Fails("unauthenticated")
}

func (n twoNodes) feedSkipsNothing(t *testing.T) {
	org := newOrg(t, n[0])
	written, read := followWhileWriting(t, org, 40, func(i int) *testbed.Reply {
		return n.either(org.owner, i).Call("probe.add.v1", org.adding(titled(fmt.Sprint(i))))
	})
	if !slices.Equal(written, read) {
		t.Errorf("written: %v\nread: %v", written, read)
	}
}
