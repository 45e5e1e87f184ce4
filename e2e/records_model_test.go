package e2e

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testbed"
)

// A modelItem is what the probe's collection should hold.
type modelItem struct {
	Title  string   `json:"title"`
	Slug   string   `json:"slug"`
	State  string   `json:"state"`
	Labels []string `json:"labels"`
	Rank   int      `json:"rank"`
	Votes  int      `json:"votes"`

	id string
	// changed is the number of the step that last wrote it.
	changed int
}

// The values are few, so that keys collide and filters match.
var (
	someWord  = rapid.SampledFrom([]string{"red", "green", "blue"})
	someSlug  = rapid.SampledFrom([]string{"", "", "a", "B", "c", "é"})
	someState = rapid.SampledFrom([]string{"", "open", "done"})
	someRank  = rapid.IntRange(-2, 2)
	someItem  = rapid.Custom(func(t *rapid.T) modelItem {
		return modelItem{
			Title:  strings.Join(rapid.SliceOfN(someWord, 0, 2).Draw(t, "words"), " "),
			Slug:   someSlug.Draw(t, "slug"),
			State:  someState.Draw(t, "state"),
			Labels: rapid.SliceOfN(someWord, 0, 2).Draw(t, "labels"),
			Rank:   someRank.Draw(t, "rank"),
		}
	})
)

// A modelRead is a selection for the probe, and the same selection in Go.
type modelRead struct {
	args  testbed.Args
	keep  func(modelItem) bool
	order func(a, b modelItem) int
}

var someRead = rapid.Custom(func(t *rapid.T) modelRead {
	word, state, rank := someWord.Draw(t, "word"), someState.Draw(t, "state"), someRank.Draw(t, "rank")
	all := func(modelItem) bool { return true }
	created := func(_, _ modelItem) int { return 0 }
	byRank := func(a, b modelItem) int { return cmp.Compare(a.Rank, b.Rank) }
	reads := []modelRead{
		{testbed.Args{}, all, created},
		{testbed.Args{"index": "by_rank"}, all, byRank},
		{testbed.Args{"index": "by_slug"}, all, func(a, b modelItem) int { return cmp.Compare(a.Slug, b.Slug) }},
		{testbed.Args{"changes": true}, all, func(a, b modelItem) int { return cmp.Compare(a.changed, b.changed) }},
		{testbed.Args{"index": "by_state", "equal": []string{state}},
			func(i modelItem) bool { return i.State == state }, byRank},
		{testbed.Args{"words": word},
			func(i modelItem) bool { return slices.Contains(strings.Fields(i.Title), word) }, created},
		{testbed.Args{"where": where("labels", "has", word)},
			func(i modelItem) bool { return slices.Contains(i.Labels, word) }, created},
		{testbed.Args{"index": "by_rank", "where": where("votes", ">", rank)},
			func(i modelItem) bool { return i.Votes > rank }, byRank},
	}
	return reads[rapid.IntRange(0, len(reads)-1).Draw(t, "read")]
})

// A recordModel applies each step both to an org and to a slice.
type recordModel struct {
	t     *testing.T
	org   *probeOrg
	items []modelItem
	step  int
}

// The seeds are fixed, so that a failure is the same at every run.
func TestRecordsBehaveLikeASliceInMemory(t *testing.T) {
	probePool.Each(t, func(t *testing.T, s *testbed.Server) {
		m := &recordModel{t: t, org: newOrg(t, s)}
		m.insert(modelItem{}, 0)
		writes := []func(modelItem, int){m.insert, m.insert, m.replace, m.replace, m.tally, m.remove}
		random := rand.New(rand.NewPCG(1, 2))
		for m.step = 1; m.step <= 100 && !t.Failed(); m.step++ {
			write := writes[random.IntN(len(writes))]
			write(someItem.Example(m.step), random.Int())
			m.check(someRead.Example(m.step), 2+random.IntN(12), random.IntN(2) == 0)
		}
	})
}

// slugHolder returns the place of the item with a slug, or -1.
func (m *recordModel) slugHolder(slug string) int {
	return slices.IndexFunc(m.items, func(i modelItem) bool { return slug != "" && i.Slug == slug })
}

// agrees checks a write's outcome, and reports whether it took effect.
func (m *recordModel) agrees(reply *testbed.Reply, want fault.Code) bool {
	if reply.Err != nil || reply.Code != want {
		m.t.Fatalf("step %d: want the code %q; %v", m.step, want, reply)
	}
	return want == ""
}

// keyOutcome is how writing a slug to the item at a place should end.
func (m *recordModel) keyOutcome(slug string, place int) fault.Code {
	if holder := m.slugHolder(slug); holder >= 0 && holder != place {
		return fault.Conflict
	}
	return ""
}

func (m *recordModel) insert(item modelItem, _ int) {
	reply := m.org.owner.Call("probe.add.v1", m.org.args().With("records", []modelItem{item}))
	if m.agrees(reply, m.keyOutcome(item.Slug, -1)) {
		item.id, item.changed = reply.Text("items.0.id"), m.step
		m.items = append(m.items, item)
	}
}

func (m *recordModel) replace(item modelItem, choice int) {
	place := choice % len(m.items)
	item.id, item.changed = m.items[place].id, m.step
	reply := m.org.owner.Call("probe.replace.v1", m.org.args().With("id", item.id).With("record", item))
	if m.agrees(reply, m.keyOutcome(item.Slug, place)) {
		m.items[place] = item
	}
}

func (m *recordModel) tally(item modelItem, _ int) {
	slug := cmp.Or(item.Slug, "z")
	m.agrees(m.org.owner.Call("probe.tally.v1", m.org.args().With("slug", slug)), "")
	if m.slugHolder(slug) < 0 {
		created := m.org.owner.Call("probe.lookup.v1", testbed.Args{"scope_id": m.org.id, "key": "slug", "value": slug})
		m.items = append(m.items, modelItem{Slug: slug, id: created.OK().Text("item.id")})
	}
	counted := &m.items[m.slugHolder(slug)]
	counted.Votes, counted.changed = counted.Votes+1, m.step
}

func (m *recordModel) remove(_ modelItem, choice int) {
	if len(m.items) > 1 {
		place := choice % len(m.items)
		m.agrees(m.org.remove(m.org.owner, "items", m.items[place].id), "")
		m.items = slices.Delete(m.items, place, place+1)
	}
}

func (m *recordModel) check(read modelRead, limit int, descending bool) {
	kept := slices.DeleteFunc(slices.Clone(m.items), func(i modelItem) bool { return !read.keep(i) })
	slices.SortStableFunc(kept, read.order)
	want := []string{}
	for _, item := range kept {
		want = append(want, item.id)
	}
	if descending {
		slices.Reverse(want)
	}
	args := read.args.With("descending", descending)
	got := walkPages(m.t, m.org.owner, "probe.find.v1", args.With("limit", limit), "after", "items.#.id")
	if !slices.Equal(got, want) {
		m.t.Errorf("step %d: %v gives %v, want %v", m.step, args, got, want)
	}
	m.org.owner.Call("probe.count.v1", args.With("up_to", limit)).OK().Expect("count", min(len(want), limit))
}
