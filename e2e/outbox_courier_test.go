package e2e

import (
	"fmt"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

const courierDirectory = "e2e/testdata/courier"

// courierPool serves the courier beside the default plugins.
var courierPool = testbed.Pool{Setup: installCourier}

func installCourier(t *testing.T, s *testbed.Server) {
	t.Helper()
	s.Install(testbed.Build(t, courierDirectory)).OK()
}

// replaceCourier installs another program in the courier's place.
func replaceCourier(t *testing.T, s *testbed.Server) {
	t.Helper()
	s.Install(withTrailer(t, testbed.Build(t, courierDirectory), "replacement")).OK()
}

// courierNodes starts two nodes that serve the courier.
func courierNodes(t *testing.T) twoNodes {
	t.Helper()
	first := testbed.Start(t, testbed.Options{DatabaseURL: testdb.Postgres.Create(t)})
	installCourier(t, first)
	return twoNodes{first, first.SecondNode()}
}

// A depot is a channel, and an agent that is an operator there.
type depot struct {
	t       *testing.T
	server  *testbed.Server
	channel string
	agent   *testbed.Caller
}

func newDepot(t *testing.T, s *testbed.Server) *depot {
	t.Helper()
	channel := s.Channel()
	return &depot{t: t, server: s, channel: channel, agent: s.Grant(channel, s.Agent(), "operator")}
}

// add makes a note as the administrator, and returns its id.
func (d *depot) add(note testbed.Args) string {
	d.t.Helper()
	return d.server.Admin.Mutate("courier.add.v1", note.With("channel", d.channel)).OK().Text("id")
}

func (d *depot) notes() *testbed.Reply {
	d.t.Helper()
	return d.server.Admin.Call("courier.watch.v1", testbed.Args{"channel": d.channel, "limit": 200}).OK()
}

// awaitNotes returns the channel's notes once there are at least so many.
func (d *depot) awaitNotes(count int) (notes *testbed.Reply) {
	d.t.Helper()
	testbed.Eventually(d.t, fmt.Sprintf("there are %d notes", count), func() bool {
		notes = d.notes()
		return notes.Int("items.#") >= count
	})
	return notes
}

func (d *depot) dismiss(who *testbed.Caller) {
	d.t.Helper()
	d.server.Admin.Delete("/channels/" + d.channel + "/members/" + who.Username).OK()
}

// failedDelivery returns the row of the list of failed deliveries that has a
// member with a value. Its JSON is empty if there is none.
func (d *depot) failedDelivery(member, value string) *testbed.Reply {
	d.t.Helper()
	row := d.server.Admin.Get("/failed-deliveries?limit=200").OK()
	row.JSON = row.Get(fmt.Sprintf("deliveries.#(%s==%q)", member, value)).Raw
	return row
}

func (d *depot) awaitFailedDelivery(member, value string) (row *testbed.Reply) {
	d.t.Helper()
	testbed.Eventually(d.t, value+" is listed as failed", func() bool {
		row = d.failedDelivery(member, value)
		return row.JSON != ""
	})
	return row
}
