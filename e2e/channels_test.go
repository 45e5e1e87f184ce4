package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

// readPluginResource returns the result behind a resource's URI.
func readPluginResource(who *testbed.Caller, uri string) *testbed.Reply {
	reply := who.RPC("resources/read", testbed.Args{"uri": uri}).OK()
	reply.JSON = reply.Text("contents.0.text")
	return reply
}

func TestANewChannelIsPrivateAndItsCreatorRunsIt(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		creator, name := s.Person(), testbed.Name("ops")
		args := testbed.Args{"name": "#" + strings.ToUpper(name), "description": "On call", "idempotency_key": "k"}
		created := creator.Call("create_chat_channel", args).OK().Expect("channel.name", name).
			Expect("channel.visibility", "private").Expect("channel.role", "channel_admin")
		if token := created.Text("publishing_token"); !strings.HasPrefix(token, "mtc_") {
			t.Errorf("the publishing token is %q", token)
		}
		channel := created.Get("channel").Value()
		creator.Call("create_chat_channel", args).OK().Expect("channel", channel).Expect("publishing_token", nil)
		readPluginResource(creator, "mortise://channels/"+name).Expect("channel", channel)
		readPluginResource(creator, "mortise://channels").Expect(`channels.#(name=="`+name+`")`, channel)
		s.Person().Get("/channels/" + name + "/members").Fails("not_found")
	})
}

func TestAChannelNeedsAFreeAndProperName(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		s.Admin.Post("/channels", testbed.Args{"name": s.Channel()}).Fails("conflict", "taken")
		for _, name := range []string{"", "#", "two words", "a/b", strings.Repeat("x", 65)} {
			s.Admin.Post("/channels", testbed.Args{"name": name}).Fails("invalid_argument", "name")
		}
		s.Admin.Post("/channels", testbed.Args{"name": "x", "visibility": "open"}).Fails("invalid_argument", "public")
	})
}

func TestOnlyAdministratorAgentsCreateChannels(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		args := testbed.Args{"name": testbed.Name("made")}
		s.Agent().Mutate("channels.create.v1", args).Fails(testbed.UnknownTool)
		s.Agent(testbed.Args{"is_admin": true}).WithKey("k").Post("/channels", args).HasStatus(http.StatusCreated)
	})
}

func TestAPublicChannelIsOpenToPeopleAndNotToAgents(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel, person, agent := s.Channel(testbed.Args{"visibility": "public"}), s.Person(), s.Agent()
		readPluginResource(person, "mortise://channels/"+channel).Expect("channel.role", "viewer")
		person.Post("/channels/"+channel+"/messages", testbed.Args{"text": "hi"}).Fails("forbidden", "member")
		agent.Call("channels.list.v1", nil).OK().Expect("channels", []any{}).Expect("has_more", false)
		agent.Get("/channels/" + channel + "/messages").Fails("not_found")
	})
}

func TestChannelsAreListedByNameInPages(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		agent, prefix := s.Agent(), testbed.Name("paged")
		for _, suffix := range []string{"c", "a", "b"} {
			s.Grant(s.Channel(testbed.Args{"name": prefix + suffix}), agent, "viewer")
		}
		first := agent.Get("/channels?limit=2").OK().
			Expect("channels.#.name", []string{prefix + "a", prefix + "b"}).Expect("has_more", true)
		agent.Call("channels.list.v1", testbed.Args{"after": first.Text("next_cursor")}).OK().
			Expect("channels.#.name", []string{prefix + "c"}).Expect("has_more", false)
	})
}

func TestAChannelAdminSetsAndRemovesMembers(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		channel, agent := s.Channel(), s.Agent()
		owner, person := s.Grant(channel, s.Person(), "channel_admin"), s.Grant(channel, s.Person(), "operator")
		members := "/channels/" + channel + "/members"
		ofAgent, asViewer := members+"/"+agent.Username, testbed.Args{"role": "viewer"}
		agentRole := `members.#(username=="` + agent.Username + `").role`

		person.Put(ofAgent, asViewer).Fails("forbidden", "channel_admin")
		owner.Put(ofAgent, testbed.Args{"role": "member"}).Fails("invalid_argument", "people only")
		owner.Put(members+"/"+agent.Name, asViewer).Fails("not_found", "agent-<name>")
		owner.Put(ofAgent, asViewer).OK().Expect("member.kind", "agent").Expect("channel", channel)
		agent.Get(members).OK().Expect(agentRole, "viewer")

		person.Delete(ofAgent).Fails("forbidden")
		owner.Delete(ofAgent).OK()
		person.Get(members).OK().Expect(agentRole, nil)
		agent.Get(members).Fails("not_found")

		person.Delete(members + "/" + person.Username).OK()
		person.Get(members).Fails("not_found")
	})
}
