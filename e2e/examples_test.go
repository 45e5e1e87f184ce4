package e2e

import (
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

var examplePool = testbed.Pool{Setup: func(t *testing.T, s *testbed.Server) {
	s.Install(testbed.Build(t, "examples/hello")).OK()
	s.Install(testbed.Build(t, "examples/notes")).OK()
}}

func TestHelloExampleGreets(t *testing.T) {
	examplePool.Each(t, func(_ *testing.T, s *testbed.Server) {
		agent := s.Agent()
		agent.Call("hello_greet_v1", testbed.Args{"name": "Ada"}).OK().
			Expect("greeting", "Hello, Ada, from "+agent.Username)
		agent.Call("hello.greet.v1", nil).Fails("invalid_argument", "name")
	})
}

func TestNotesExampleStoresAndSearches(t *testing.T) {
	examplePool.Each(t, func(_ *testing.T, s *testbed.Server) {
		channel := s.Channel()
		writer, viewer := s.Grant(channel, s.Agent(), "operator"), s.Grant(channel, s.Agent(), "viewer")
		note := testbed.Args{"channel": channel, "text": "Rotate the keys on Friday"}
		added := writer.Mutate("notes.add.v1", note).OK().Expect("scope", channel).Expect("author", writer.Username)
		writer.Mutate("notes.add.v1", note.With("text", "Order keys")).OK()
		viewer.Mutate("notes.add.v1", note).Fails("forbidden", "operator")

		query := testbed.Args{"query": "friday keys"}
		viewer.Call("notes.search.v1", query).OK().Expect("items.#", 1).Expect("items.0", added.Get("@this").Value())
		s.Agent().Call("notes.search.v1", query).OK().Expect("items", []any{})
	})
}
