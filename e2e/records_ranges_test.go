package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// where returns the argument of probe.find.v1 for one filter.
func where(field, operator string, value any) []testbed.Args {
	return []testbed.Args{{"field": field, "operator": operator, "value": value}}
}

func TestRangesSelectAndOrderTheSameOnEveryDatabase(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		parent := org.add(testbed.Args{"title": "A", "slug": "b", "state": "open", "rank": 2, "weight": 1.5,
			"labels": []string{"bug", "good first issue"}})[0]
		org.add(
			testbed.Args{"title": "B", "slug": "B", "state": "open", "rank": -1, "due": "2030-01-01T00:00:00Z",
				"labels": []string{"Bug"}, "parent_id": parent},
			testbed.Args{"title": "C", "slug": "é", "state": "done", "rank": 2, "pinned": true,
				"labels": []string{"bug", "good"}},
			testbed.Args{"title": "D", "slug": "a-z", "state": "open", "rank": 10, "due": "2020-01-01T00:00:00Z"},
		)
		ownerID := org.owner.Call("probe.whoami.v1", nil).OK().Text("id")
		bothLabels := append(where("labels", "has", "bug"), where("labels", "has", "good")...)

		for _, c := range []struct {
			want      string
			selection testbed.Args
		}{
			{"DCBA", testbed.Args{"descending": true}},
			{"BACD", testbed.Args{"index": "by_rank"}},
			{"DCAB", testbed.Args{"index": "by_rank", "descending": true}},
			{"BDAC", testbed.Args{"index": "by_slug"}},
			{"CBAD", testbed.Args{"index": "by_state"}},
			{"BAD", testbed.Args{"index": "by_state", "equal": []any{"open"}}},
			{"A", testbed.Args{"index": "by_state", "equal": []any{"open", 2}}},
			{"B", testbed.Args{"index": "by_parent"}},
			{"B", testbed.Args{"index": "by_parent", "equal": []any{parent}}},
			{"ABCD", testbed.Args{"index": "by_author", "equal": []any{ownerID}}},
			{"AC", testbed.Args{"where": where("labels", "has", "bug")}},
			{"C", testbed.Args{"where": bothLabels}},
			{"A", testbed.Args{"where": where("labels", "has", "good first issue")}},
			{"A", testbed.Args{"where": where("labels", "has", "bug"), "words": "a"}},
			{"C", testbed.Args{"where": where("state", "!=", "open")}},
			{"B", testbed.Args{"where": where("rank", "<", 2)}},
			{"ABC", testbed.Args{"where": where("rank", "<=", 2)}},
			{"A", testbed.Args{"where": where("weight", ">", 1.25)}},
			{"B", testbed.Args{"where": where("due", ">=", "2030-01-01T01:00:00+01:00")}},
			{"C", testbed.Args{"where": where("pinned", "=", true)}},
			{"BD", testbed.Args{"where": where("slug", "<", "b")}},
			{"BD", testbed.Args{"where": where("rank", "in", []int{10, -1, 3})}},
			{"", testbed.Args{"where": where("rank", "in", []int{})}},
			{"BCD", testbed.Args{"where": where("id", "!=", parent)}},
		} {
			for _, limit := range []int{1, 50} {
				args := c.selection.With("limit", limit)
				got := walkPages(t, org.owner, "probe.find.v1", args, "after", "items.#.title")
				if strings.Join(got, "") != c.want {
					t.Errorf("%v gives %v, want %s", args, got, c.want)
				}
			}
		}
	})
}

func TestReadThatNoIndexServesIsRefused(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		unserved := []testbed.Args{
			{"index": "by_title"},
			{"index": "slug"},
			{"index": "by_rank", "equal": []int{1, 2}},
			{"index": "by_parent", "equal": []string{""}},
			{"index": "by_rank", "words": "word"},
			{"index": "by_rank", "where": where("labels", "has", "bug")},
			{"changes": true, "collection": "comments"},
			{"changes": true, "words": "word"},
			{"where": where("extra", "=", 1)},
			{"where": where("title", "has", "word")},
			{"where": where("colour", "=", "red")},
		}
		// The mistake is the plugin's, so its cause is for the log.
		for _, selection := range unserved {
			org.find(selection).Fails("internal")
		}
		if logged := strings.Count(s.Log(), "no index serves"); logged < len(unserved) {
			t.Errorf("the log gives the cause of %d refusals, want %d", logged, len(unserved))
		}
	})
}

func TestCursorWorksOnlyForItsOwnQueryAndGivesNoRights(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		org.add(titled("one word"), titled("another word"))
		cursor := org.find(testbed.Args{"limit": 1}).OK().Text("next_cursor")
		resumed := testbed.Args{"scope_id": org.id, "after": cursor}
		org.owner.Call("probe.find.v1", resumed).OK().Expect("items.#.title", []string{"another word"})
		s.Agent().Call("probe.find.v1", resumed).OK().Expect("items.#", 0)

		for _, misused := range []testbed.Args{
			resumed.With("collection", "comments"),
			resumed.With("scope_id", newOrgOf(t, s, org.owner).id),
			resumed.With("descending", true),
			resumed.With("changes", true),
			resumed.With("words", "word"),
			resumed.With("index", "by_rank"),
			resumed.With("where", where("rank", "=", 0)),
			resumed.With("after", cursor[:len(cursor)-2]),
			resumed.With("after", "not a cursor"),
			resumed.With("after", "now").With("descending", true),
		} {
			org.owner.Call("probe.find.v1", misused).Fails("invalid_argument", "cursor")
		}
	})
}

func TestEditResurfacesInTheFeedOfChangesAndNotInAList(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		ids := org.add(titled("edited"), titled("counted"), titled("untouched"))
		list := testbed.Args{"after": org.find(nil).OK().Text("next_cursor")}
		feed := testbed.Args{"changes": true}
		feed["after"] = org.find(feed.With("after", "now")).OK().Expect("items.#", 0).Text("next_cursor")

		org.owner.Mutate("probe.vote.v1", testbed.Args{"id": ids[1], "by": 1}).OK()
		org.add(titled("new"))
		org.replace(org.owner, "items", ids[0], titled("edited")).OK()

		org.find(list).OK().Expect("items.#.title", []string{"new"})
		org.find(feed).OK().Expect("items.#.title", []string{"counted", "new", "edited"})
		org.holds("edited", "counted", "untouched", "new")
	})
}

// followWhileWriting reads an org's changes in small pages while count calls of
// probe.add.v1 race each other. It returns the ids from both sides, sorted.
func followWhileWriting(t *testing.T, org *probeOrg, count int, add func(int) *testbed.Reply) (written, read []string) {
	t.Helper()
	finished := make(chan []*testbed.Reply, 1)
	go func() { finished <- allAtOnce(count, add) }()

	feed := testbed.Args{"changes": true, "limit": 3}
	for more := true; more; {
		writing := len(finished) == 0
		page := org.find(feed).OK()
		read = append(read, page.Texts("items.#.id")...)
		feed["after"], more = page.Text("next_cursor"), writing || page.Get("has_more").Bool()
	}
	for _, reply := range <-finished {
		written = append(written, reply.OK().Texts("items.#.id")...)
	}
	return slices.Sorted(slices.Values(written)), slices.Sorted(slices.Values(read))
}

func TestFeedSkipsNothingWhileOthersWrite(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		written, read := followWhileWriting(t, org, 40, func(int) *testbed.Reply {
			return org.owner.Call("probe.add.v1", org.adding(titled("one of"), titled("a pair")))
		})
		if !slices.Equal(written, read) {
			t.Errorf("written: %v\nread: %v", written, read)
		}
	})
}

func TestReadsOfOneRoundTripShareASnapshotOfWholeCommits(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org := newOrg(t, s)
		for i, reply := range allAtOnce(40, func(i int) *testbed.Reply {
			if i%2 == 0 {
				return org.owner.Call("probe.add.v1", org.adding(titled("one of"), titled("a pair")))
			}
			return org.owner.Call("probe.recount.v1", testbed.Args{"scope_id": org.id, "up_to": 1000})
		}) {
			if reply.OK(); i%2 == 0 {
				continue
			}
			if len(slices.Compact(reply.Texts("counts"))) != 1 || reply.Int("counts.0")%2 != 0 {
				t.Errorf("want one even count; %v", reply)
			}
		}
	})
}

// With so many scopes, the core plans a read differently.
func TestReadAcrossManyScopesKeepsToThoseOfTheCaller(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		org, foreign := newOrg(t, s), newOrg(t, s)
		projects := allAtOnce(130, func(i int) *testbed.Reply {
			return org.createProject(org.owner, fmt.Sprint("p", i))
		})
		foreignProject := foreign.createProject(foreign.owner, "p").OK().Text("id")
		search := testbed.Args{"collection": "tasks", "words": "paint", "limit": 1}

		var want []string
		for _, i := range []int{129, 0, 64} {
			foreign.addTask(foreign.owner, foreignProject, "paint").OK()
			want = append(want, org.addTask(org.owner, projects[i].OK().Text("id"), "paint").OK().Text("items.0.id"))
			findTasks(org.owner).OK().Expect("items.#.id", want)
		}
		if got := walkPages(t, org.owner, "probe.find.v1", search, "after", "items.#.id"); !slices.Equal(got, want) {
			t.Errorf("the search finds %v, want %v", got, want)
		}
	})
}
