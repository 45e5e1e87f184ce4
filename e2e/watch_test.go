package e2e

import (
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

// inBackground sends a request while the test goes on.
func inBackground(send func() *testbed.Reply) <-chan *testbed.Reply {
	answered := make(chan *testbed.Reply, 1)
	go func() { answered <- send() }()
	return answered
}

// parkFeed starts a wait at the end of a feed. The function that it returns
// fails the test unless the wait ends long before its time.
func parkFeed(t *testing.T, who *testbed.Caller, tool string, args testbed.Args) func() *testbed.Reply {
	t.Helper()
	cursor := who.Call(tool, args.With("after", "now")).OK().Text("next_cursor")
	answered := inBackground(func() *testbed.Reply {
		return who.Call(tool, args.With("after", cursor).With("wait_seconds", 50))
	})
	select {
	case reply := <-answered:
		t.Fatalf("the call did not wait; %v", reply)
	case <-time.After(300 * time.Millisecond):
	}
	return func() *testbed.Reply {
		t.Helper()
		select {
		case reply := <-answered:
			return reply
		case <-time.After(20 * time.Second):
			t.Fatal("the wait did not end")
			return nil
		}
	}
}

func TestAWaitForMessagesEndsWhenAPersonSpeaks(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		woken := parkFeed(t, room.agent, "messages.list.v1", room.args())
		room.say(room.agent, "thinking aloud").OK()
		room.say(room.person, "hello").OK()
		cursor := woken().OK().Expect("messages.#.text", []string{"hello"}).Text("next_cursor")
		room.agent.Call("messages.list.v1", room.args().With("after", cursor).With("wait_seconds", 1)).OK().
			Expect("messages", []any{}).Expect("next_cursor", cursor)
		room.agent.Call("messages.list.v1", room.args().With("wait_seconds", 51)).Fails("invalid_argument")
	})
}

func TestWatchingGivesNewAndChangedNotificationsOfOnesOwnChannels(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, other := newChatRoom(s), newChatRoom(s)
		card := testbed.Args{"title": "Disk", "key": "disk"}
		woken := parkFeed(t, room.agent, "watch_notifications", nil)
		other.notify(card, "firing").OK()
		id := room.notify(card, "firing").OK().Text("notification.id")
		woken().OK().Expect("notifications.#.id", []string{id})

		later := room.notify(testbed.Args{"title": "Load"}, "").OK().Text("notification.id")
		woken = parkFeed(t, room.person, "notifications.watch.v1", room.args())
		room.notify(card, "firing").OK()
		room.moveTo(id, "acknowledged").OK()
		woken().OK().Expect("notifications.#.state", []string{"acknowledged"})
		room.person.Get("/notifications/watch?wait_seconds=50").OK().Expect("notifications.#.id", []string{later, id})
		room.person.Get("/notifications/"+id).OK().
			Expect("activity.#.event", []string{"published", "repeated", "state_changed"})
	})
}

func TestWatchingEndsWithTheRightToRead(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		removed := parkFeed(t, room.person, "watch_notifications", room.args())
		revoked := parkFeed(t, room.agent, "watch_notifications", nil)
		s.Admin.Delete("/channels/" + room.name + "/members/" + room.person.Username).OK()
		s.Admin.Post("/agents/"+room.agent.Name+"/revoke", nil).OK()
		removed().Fails("not_found")
		revoked().Fails("unauthenticated")
	})
}

func TestWatchingEndsAtShutdown(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		ended := parkFeed(t, s.Admin, "watch_notifications", nil)
		s.Stop()
		ended().OK().Expect("notifications", []any{})
	}, pluginsForActions)
}
