package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func getRecord(who *testbed.Caller, collection, id string) *testbed.Reply {
	return who.Call("probe.get.v1", testbed.Args{"collection": collection, "id": id})
}

// addTo inserts one record into a collection and returns its id.
func (o *probeOrg) addTo(who *testbed.Caller, collection string, record testbed.Args) string {
	o.t.Helper()
	return who.Call("probe.add.v1", o.adding(record).With("collection", collection)).OK().Text("items.0.id")
}

func TestRecordComesBackAsItWasWritten(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		written := testbed.Args{
			"title":  `Crème "brûlée" \ 100% ? $1 '; -- 日本語 🙂`,
			"labels": []string{"b", "", "a,c"},
			"rank":   int64(9007199254740993),
			"votes":  int64(math.MinInt64 + 1),
			"weight": 0.1,
			"pinned": true,
			"due":    "1969-07-20T20:17:40.123456Z",
			"extra":  testbed.Args{"deep": []any{int64(9007199254740993), "x", testbed.Args{}}},
		}
		id := org.add(written)[0]
		stored := getRecord(org.owner, "items", id).OK()
		for field, value := range written {
			stored.Expect("item."+field, value)
		}
		stored.Expect("item.author", org.owner.Username).Expect("item.scope", org.name).Expect("version", 1)

		org.replace(org.agent("member"), "items", id, testbed.Args{"due": "2030-01-02T03:04:05+02:00"}).OK()
		changed := getRecord(org.owner, "items", id).OK().Expect("version", 2)
		changed.Expect("item.due", "2030-01-02T01:04:05Z").Expect("item.title", nil).Expect("item.labels", nil)
		changed.Expect("item.author", org.owner.Username).Expect("item.created_at", stored.Text("item.created_at"))
	})
}

func TestUniqueKeysHoldInTheirScopeOrEverywhere(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org, other := newOrg(t, s), newOrg(t, s)
		serial := testbed.Name("serial")
		ids := org.add(testbed.Args{"slug": "a", "serial": serial}, testbed.Args{"slug": "A"}, nil, nil)

		org.owner.Call("probe.add.v1", org.adding(nil, testbed.Args{"slug": "a"})).Fails("conflict", "slug")
		org.replace(org.owner, "items", ids[1], testbed.Args{"slug": "a"}).Fails("conflict", "slug")
		other.owner.Call("probe.add.v1", other.adding(testbed.Args{"serial": serial})).Fails("conflict", "serial")
		other.add(testbed.Args{"slug": "a"})
		org.find(nil).OK().Expect("items.#.id", ids)

		bySlug := testbed.Args{"scope_id": org.id, "key": "slug", "value": "a"}
		bySerial := testbed.Args{"key": "serial", "value": serial}
		for _, key := range []testbed.Args{bySlug, bySerial} {
			org.owner.Call("probe.lookup.v1", key).OK().Expect("item.id", ids[0])
			other.owner.Call("probe.lookup.v1", key).OK().Expect("item", nil)
		}

		org.replace(org.owner, "items", ids[0], testbed.Args{"serial": serial}).OK()
		org.replace(org.owner, "items", ids[1], testbed.Args{"slug": "a"}).OK()
		org.owner.Call("probe.lookup.v1", bySlug).OK().Expect("item.id", ids[1])
		org.remove(org.owner, "items", ids[0]).OK()
		other.add(testbed.Args{"serial": serial})
	})
}

func TestConcurrentIncrementsAllCount(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		guest := org.agent("guest")
		id := org.add(testbed.Args{"slug": "old", "votes": 100})[0]
		for _, reply := range allAtOnce(40, func(i int) *testbed.Reply {
			if i%2 == 0 {
				return guest.Mutate("probe.vote.v1", testbed.Args{"id": id, "by": -2})
			}
			return guest.Call("probe.tally.v1", org.args().With("slug", "new"))
		}) {
			reply.OK()
		}
		org.find(nil).OK().Expect("items.#.slug", []string{"old", "new"}).Expect("items.#.votes", []int{60, 20})

		s.Agent().Mutate("probe.vote.v1", testbed.Args{"id": id, "by": 1}).Fails("not_found")
		for _, field := range []string{"title", "position", "absent"} {
			guest.Mutate("probe.vote.v1", testbed.Args{"id": id, "field": field, "by": 1}).Fails("internal")
		}
	})
}

func TestIncrementStopsAtTheBoundsOfAnInteger(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		for bound, by := range map[int64]int64{math.MaxInt64: 5, math.MinInt64: -5} {
			id := org.add(testbed.Args{"votes": bound - by - by/5})[0]
			vote := testbed.Args{"id": id, "by": by}
			org.owner.Mutate("probe.vote.v1", vote).OK()
			getRecord(org.owner, "items", id).OK().Expect("item.votes", bound-by/5)
			org.owner.Mutate("probe.vote.v1", vote).OK()
			getRecord(org.owner, "items", id).OK().Expect("item.votes", bound)
		}
	})
}

func TestOwnedRecordIsChangedOnlyByItsAuthorOrAHigherRole(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		author, peer, manager := org.agent("member"), org.agent("member"), org.agent("manager")
		id := org.addTo(author, "comments", titled("mine"))

		org.replace(peer, "comments", id, titled("defaced")).Fails("forbidden", "author")
		org.remove(peer, "comments", id).Fails("forbidden", "author")
		org.remove(peer, "items", id).Fails("not_found")
		getRecord(peer, "comments", id).OK().Expect("item.title", "mine")

		org.replace(manager, "comments", id, titled("moderated")).OK()
		org.replace(author, "comments", id, titled("still mine")).OK()
		org.remove(manager, "comments", id).OK()
	})
}

func TestRecordsAreShownOnlyToTheirReaders(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		author, recipient, manager := org.agent("member"), org.agent("guest"), org.agent("manager")
		record := titled("confidential").With("to", recipient.Call("probe.whoami.v1", nil).OK().Text("id"))
		everybody := []*testbed.Caller{author, recipient, manager, s.Agent(), s.Admin}

		for collection, readers := range map[string][]*testbed.Caller{
			"items":   {author, recipient, manager},
			"minutes": {manager},
			"drafts":  {author},
			"notices": {recipient},
		} {
			id := org.addTo(author, collection, record)
			for _, who := range everybody {
				expectVisible(t, who, org, collection, id, slices.Contains(readers, who))
			}
		}
	})
}

// expectVisible tries every way of reading a collection's only record.
func expectVisible(t *testing.T, who *testbed.Caller, org *probeOrg, collection, id string, visible bool) {
	t.Helper()
	want := 0
	if visible {
		want = 1
	}
	if reply := getRecord(who, collection, id); reply.Succeeded() != visible {
		t.Errorf("%s in %s: visible should be %t; %v", who.Username, collection, visible, reply)
	}
	inOrg := testbed.Args{"collection": collection, "scope_id": org.id}
	anywhere := testbed.Args{"collection": collection, "words": "confidential", "where": where("id", "=", id)}
	for _, selection := range []testbed.Args{inOrg, anywhere} {
		who.Call("probe.find.v1", selection).OK().Expect("items.#", want)
		who.Call("probe.count.v1", selection.With("up_to", 10)).OK().Expect("count", want)
	}
}

func TestGuardAuthorizesWritesInItsOwnScopeAlone(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		mine, theirs := newOrg(t, s), newOrg(t, s)
		id := theirs.add(titled("theirs"))[0]
		reachOver := func() []*testbed.Reply {
			return []*testbed.Reply{
				mine.owner.Call("probe.add.v1", mine.adding(titled("added")).With("scope_id", theirs.id)),
				mine.replace(mine.owner, "items", id, titled("replaced")),
				mine.remove(mine.owner, "items", id),
			}
		}
		for _, reply := range reachOver() {
			reply.Fails("not_found")
		}
		grantRole(theirs.owner, theirs.id, mine.owner, "member").OK()
		for _, reply := range reachOver() {
			reply.Fails("forbidden", "manager")
		}
		theirs.holds("theirs")
		grantRole(theirs.owner, theirs.id, mine.owner, "manager").OK()
		for _, reply := range reachOver() {
			reply.OK()
		}
		theirs.holds("added")
	})
}

func TestExpandBringsOnlyWhatTheCallerMayRead(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org, other := newOrg(t, s), newOrg(t, s)
		near, far := org.add(titled("near"))[0], other.add(titled("far"))[0]
		children := org.add(testbed.Args{"parent_id": near}, testbed.Args{"parent_id": far})

		getRecord(org.owner, "items", children[0]).OK().Expect("parent.title", "near")
		getRecord(org.owner, "items", children[1]).OK().Expect("parent", nil)
		org.owner.Call("probe.parents.v1", testbed.Args{"org": org.name}).OK().Expect("items.#.title", []string{"near"})
		grantRole(other.owner, other.id, org.owner, "guest").OK()
		getRecord(org.owner, "items", children[1]).OK().Expect("parent.author", other.owner.Username)
		other.remove(other.owner, "items", far).OK()
		getRecord(org.owner, "items", children[1]).OK().Expect("parent", nil)
	})
}

func TestWritesPastALimitAreRefusedWhole(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		org.owner.Call("probe.add.v1", org.adding(make([]testbed.Args, 1001)...)).Fails("too_large", "1000")
		longKey := testbed.Args{"slug": strings.Repeat("é", 257)}
		if reply := org.owner.Call("probe.add.v1", org.adding(nil, longKey)); !strings.Contains(reply.Message, "512") {
			t.Errorf("want a refusal that names the limit; %v", reply)
		}
		org.holds()

		org.add(make([]testbed.Args, 1000)...)
		org.owner.Call("probe.count.v1", testbed.Args{"up_to": 10000}).OK().Expect("count", 1000)
		org.owner.Call("probe.count.v1", testbed.Args{"up_to": 99}).OK().Expect("count", 99)
		org.owner.Call("probe.count.v1", testbed.Args{"up_to": 10001}).Fails("too_large", "10000")
	})
}

func TestPluginReadsOnlyExportedCollectionsAndWritesNone(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		s.Install(probeVariant(t, "peek")).OK()
		org := newOrg(t, s)
		org.add(titled("exported"))
		org.addTo(org.owner, "comments", titled("private"))

		items := testbed.Args{"collection": "items"}
		org.owner.Call("peek.find.v1", items).OK().Expect("items.#.title", []string{"exported"})
		s.Agent().Call("peek.find.v1", items).OK().Expect("items.#", 0)
		org.owner.Call("peek.find.v1", testbed.Args{"collection": "comments"}).Fails("internal")
		org.owner.Call("peek.add.v1", org.args()).Fails("internal")
		org.holds("exported")
	})
}

func TestCollectionGrowsInPlaceAndNeverLosesData(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		reader := s.Agent()
		shelved := func(args testbed.Args) *testbed.Reply { return reader.Call("shelf.find.v1", args).OK() }
		s.Install(probeVariant(t, "shelf")).OK()
		reader.Mutate("shelf.add.v1", titled("Moby Dick")).OK()
		reader.Mutate("shelf.add.v1", titled("Moby Dick")).OK()
		s.Agent().Call("shelf.find.v1", nil).OK().Expect("items.#", 0)

		s.Install(probeVariant(t, "shelf-retyped")).Fails("conflict", "shelf", "title", "lose data")
		s.Install(probeVariant(t, "shelf-unique")).Fails("conflict", "shelf", "index")
		shelved(nil).Expect("items.#", 2)

		s.Install(probeVariant(t, "shelf-grown")).OK()
		reader.Mutate("shelf.add.v1", titled("Emma").With("pages", 474)).OK()
		shelved(testbed.Args{"index": "by_pages"}).Expect("items.#.pages", []int{0, 0, 474})
		shelved(testbed.Args{"words": "moby"}).Expect("items.#", 2)

		s.Install(probeVariant(t, "shelf")).Fails("conflict", "shelf", "pages", "lose data")
		s.Admin.Post("/plugins/shelf/disable", nil).OK()
		reader.Call("shelf.find.v1", nil).Fails(testbed.UnknownTool)
		s.Admin.Post("/plugins/shelf/enable", nil).OK()
		shelved(nil).Expect("items.#.pages", []int{0, 0, 474})
	})
}
