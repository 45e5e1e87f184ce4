package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// A question asked with a limit that nobody has used lately cannot be answered
// from the cache, and has the same answer as long as the lists stay short.
func TestACachedAnswerEqualsAFreshOne(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		first := testbed.Start(t, testbed.Options{DatabaseURL: url})
		nodes := []*testbed.Server{first}
		if url != "" {
			nodes = append(nodes, first.SecondNode())
		}
		random := rand.New(rand.NewPCG(8, 2027))
		channels := []string{first.Channel(), first.Channel()}
		readers := []*testbed.Caller{first.Agent(), first.Person()}

		for step := range 90 {
			channel, reader := channels[random.IntN(2)], readers[random.IntN(2)]
			admin := first.Admin.On(nodes[random.IntN(len(nodes))])
			member := "/channels/" + channel + "/members/" + reader.Username
			text := testbed.Args{"channel": channel, "text": fmt.Sprint("word ", step)}
			switch random.IntN(6) {
			case 0:
				admin.Delete(member).OK()
			case 1, 2:
				admin.Put(member, testbed.Args{"role": []string{"viewer", "operator"}[random.IntN(2)]}).OK()
			case 3:
				admin.Call("notifications.publish.v1", text).OK()
			case 4:
				admin.Call("messages.publish.v1", text).OK()
			}

			asker := readers[random.IntN(2)].On(nodes[random.IntN(len(nodes))])
			for tool, args := range map[string]testbed.Args{
				"channels.list.v1":        {},
				"messages.history.v1":     {"channel": channels[0]},
				"messages.search.v1":      {"query": "word"},
				"notifications.search.v1": {},
			} {
				usual, fresh := asker.Call(tool, args), asker.Call(tool, args.With("limit", 100+step))
				if usual.Succeeded() != fresh.Succeeded() || usual.Get("@this").Raw != fresh.Get("@this").Raw {
					t.Fatalf("step %d:\n%s\n%s", step, usual, fresh)
				}
			}
		}
	})
}
