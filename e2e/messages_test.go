package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// A chatRoom is a channel where a person and an agent may post.
type chatRoom struct {
	name          string
	person, agent *testbed.Caller
}

func newChatRoom(s *testbed.Server) chatRoom {
	name := s.Channel()
	return chatRoom{
		name:   name,
		person: s.Grant(name, s.Person(), "member"),
		agent:  s.Grant(name, s.Agent(), "operator"),
	}
}

func (r chatRoom) args() testbed.Args { return testbed.Args{"channel": r.name} }

func (r chatRoom) say(who *testbed.Caller, text string) *testbed.Reply {
	return who.Mutate("messages.publish.v1", r.args().With("text", text))
}

func TestAnAgentRepliesInAThread(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		room, other := newChatRoom(s), newChatRoom(s)
		question := room.person.Post("/channels/"+room.name+"/messages", testbed.Args{"text": "Is it down?"}).
			HasStatus(http.StatusCreated).Text("message.id")
		run := startRun(room.agent)
		args := testbed.Args{"channel": "#" + room.name, "text": "No.", "parent_id": question, "run_id": run}
		reply := room.agent.Mutate("send_chat_message", args).OK().Expect("message.channel", room.name).
			Expect("message.author", room.agent.Username).Expect("message.parent_id", question).
			Expect("message.run_id", run)
		if at := reply.Text("message.created_at"); !strings.HasSuffix(at, "Z") {
			t.Errorf("created_at is %s, want UTC", at)
		}
		message := reply.Get("message").Value()
		room.person.Get("/messages/"+reply.Text("message.id")).OK().Expect("message", message)
		room.person.Call("read_chat_messages", room.args()).OK().
			Expect("messages.#.text", []string{"No.", "Is it down?"})
		room.person.Call("read_chat_messages", room.args().With("parent_id", question)).OK().
			Expect("messages", []any{message})

		elsewhere := args.With("parent_id", other.say(other.person, "Elsewhere").OK().Text("message.id"))
		room.agent.Mutate("send_chat_message", elsewhere).Fails("not_found", "parent_id")
		s.Grant(other.name, room.agent, "viewer")
		room.agent.Mutate("send_chat_message", elsewhere).Fails("invalid_argument", "parent_id", other.name)
	})
}

func TestAnAdministratorAgentNeedsAGrantToPost(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room, agent := newChatRoom(s), s.Agent(testbed.Args{"is_admin": true})
		agent.Call("messages.history.v1", room.args()).OK()
		room.say(agent, "hi").Fails("forbidden")
		room.say(s.Grant(room.name, agent, "viewer"), "hi").Fails("forbidden")
		room.say(s.Grant(room.name, agent, "operator"), "hi").OK()
	})
}

func TestTheMessageFeedHoldsOnlyPeopleAndResumes(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		follow := func(after string, want ...string) string {
			return room.agent.Call("messages.list.v1", room.args().With("after", after)).OK().
				Expect("messages.#.text", append([]string{}, want...)).Expect("has_more", false).Text("next_cursor")
		}
		start := follow("")
		room.say(room.person, "before").OK()
		now := follow("now")
		room.say(room.agent, "by an agent").OK()
		room.say(room.person, "after").OK()
		follow(start, "before", "after")
		follow(follow(follow(now, "after")))
		room.agent.Call("messages.history.v1", room.args().With("before", now)).Fails("invalid_argument", "cursor")
	})
}

func TestMessagesWalkedOneByOneComeOnceWhileOthersWrite(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const count = 30
		room, written := newChatRoom(s), make(chan []*testbed.Reply)
		go func() {
			written <- allAtOnce(count, func(i int) *testbed.Reply { return room.say(room.person, fmt.Sprint(i)) })
		}()
		var seen []string
		args := room.args().With("limit", 1)
		testbed.Eventually(t, "the feed shows every message", func() bool {
			page := room.agent.Call("messages.list.v1", args).OK()
			seen, args = append(seen, page.Texts("messages.#.id")...), args.With("after", page.Text("next_cursor"))
			return len(seen) >= count
		})
		for _, reply := range <-written {
			reply.OK()
		}
		slices.Reverse(seen)
		for args = room.args().With("limit", 1); len(seen) > 0; seen = seen[1:] {
			page := room.agent.Call("messages.history.v1", args).OK().
				Expect("messages.#.id", seen[:1]).Expect("has_more", len(seen) > 1)
			args = args.With("before", page.Get("next_cursor").Str)
			room.say(room.agent, "meanwhile").OK()
		}
	})
}

func TestLongMessagesAreCutIntoPagesAndNeverShortened(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		const count = 200
		room, text := newChatRoom(s), strings.Repeat("x", 15_998)+"é🙂"
		room.say(room.person, text+"!").Fails("invalid_argument", "text", "16000")
		for _, reply := range allAtOnce(count, func(int) *testbed.Reply { return room.say(room.person, text) }) {
			reply.OK()
		}
		seen := map[string]bool{}
		for args, more := room.args().With("limit", count), true; more; {
			page := room.agent.Call("messages.list.v1", args).OK()
			if len(page.JSON) > 66<<10 {
				t.Fatalf("a page has %d bytes", len(page.JSON))
			}
			for _, message := range page.Get("messages").Array() {
				if message.Get("text").Str == text {
					seen[message.Get("id").Str] = true
				}
			}
			args, more = args.With("after", page.Text("next_cursor")), page.Get("has_more").Bool()
		}
		if len(seen) != count {
			t.Errorf("%d of %d messages came back whole", len(seen), count)
		}
	})
}

func TestMessageSearchTakesWordsAndNeverSyntax(t *testing.T) {
	const (
		ticket  = "OPS-412: db-3.internal:5432 can't connect"
		disk    = `Disk a_b is 100% full, do NOT "reboot"`
		dessert = "Crème brûlée"
		chinese = "今天数据库连接失败了"
		kana    = "本番サーバーが落ちました"
	)
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room, hidden := newChatRoom(s), newChatRoom(s)
		for _, text := range []string{ticket, disk, dessert, chinese, kana} {
			room.say(room.person, text).OK()
			hidden.say(hidden.person, text).OK()
		}
		for query, want := range map[string][]string{
			"OPS-412": {ticket}, "db-3.internal:5432": {ticket}, "can't": {ticket}, "connect ops": {ticket},
			"100%": {disk}, "a_b": {disk}, "NOT": {disk}, `"reboot`: {disk},
			"creme": {dessert}, "数据库": {chinese}, "サーバー": {kana},
			`"`: {}, "%": {}, "*": {}, "disk OR connect": {}, "conn*": {}, strings.Repeat("数据库", 160): {},
		} {
			room.agent.Call("messages.search.v1", testbed.Args{"query": query}).OK().Expect("messages.#.text", want)
		}
		room.agent.Get("/messages?query=creme&channel=" + hidden.name).Fails("not_found")
		s.Grant(hidden.name, room.agent, "viewer")
		room.agent.Get("/messages?query=creme").OK().Expect("messages.#.channel", []string{hidden.name, room.name})
		room.agent.Get("/messages?query=creme&channel="+room.name).OK().
			Expect("messages.#.channel", []string{room.name})
	})
}

func TestMessageTextIsRefusedOrShownInert(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		path := "/channels/" + room.name + "/messages"
		room.person.Post(path, `{"text":"a\u0000b"}`).Fails("invalid_argument", "text", "NUL")
		room.person.Post(path, "{\"text\":\"a\xffb\"}").Fails("invalid_argument", "UTF-8")
		room.say(room.person, " \n").Fails("invalid_argument", "text")
		room.person.Post(path, `{"text":9007199254740993}`).OK().Expect("message.text", "9007199254740993")

		const kept = "<script>\tone\ntwo 👩\u200d💻"
		const shown = "␛[2J \ufffdexe " + kept
		room.say(room.person, "\x1b[2J \u202eexe "+kept).OK().Expect("message.text", shown)
		room.agent.Get(path).OK().Expect("messages.#.text", []string{shown, "9007199254740993"})
	})
}
