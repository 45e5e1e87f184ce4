package e2e

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/testbed"
)

var galleryPool = testbed.Pool{Setup: func(t *testing.T, s *testbed.Server) {
	s.Install(testbed.Build(t, "e2e/testdata/gallery")).OK()
}}

// galleryOperator returns a new channel, and an agent that may hang pictures there.
func galleryOperator(s *testbed.Server) (string, *testbed.Caller) {
	channel := s.Channel()
	return channel, s.Grant(channel, s.Agent(), "operator")
}

func TestEveryTypeOfContentReachesBothDoorsWithItsTextInert(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		agent.RPC("tools/call", testbed.Args{"name": "gallery.sampler.v1"}).OK().
			Expect("structuredContent", testbed.Args{}).
			Expect("content", jsontext.Value(`[
				{"type":"text","text":"red␛[31m"},
				{"type":"image","mimeType":"image/png","data":"G/8="},
				{"type":"audio","mimeType":"audio/wav","data":"d2F2"},
				{"type":"resource","resource":{"uri":"gallery://a","mimeType":"text/markdown","text":"# \ufffdA"}},
				{"type":"resource","resource":{"uri":"gallery://b","mimeType":"application/zip","blob":""}},
				{"type":"resource_link","uri":"gallery://c","name":"C"}]`))

		agent.Post("/tools/gallery.sampler.v1", nil).OK().
			Expect("content.#", 6).
			Expect("content.0.text", "red␛[31m").
			Expect("content.1", testbed.Args{"type": "image", "mime_type": "image/png", "data": "G/8="})
	})
}

func TestContentStandsBesideTheStructureAndSurvivesReplay(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		channel, agent := galleryOperator(s)
		params := testbed.Args{"name": "gallery.hang.v1", "arguments": testbed.Args{
			"channel": channel, "caption": "dawn", "bytes": 3, "idempotency_key": "once",
		}}
		first := agent.RPC("tools/call", params).OK()
		structure := `{"id":"` + first.Text("structuredContent.id") + `","serial":9007199254740993}`
		again := agent.RPC("tools/call", params).OK().Expect("_meta.mortise/replayed", true)
		for _, reply := range []*testbed.Reply{first, again} {
			reply.Expect("structuredContent", jsontext.Value(structure)).
				Expect("content.#.type", []string{"text", "image"}).
				Expect("content.0.text", structure).
				Expect("content.1.data", "AAAA")
		}

		agent.RPC("tools/list", nil).OK().
			Expect(`tools.#(name=="gallery.hang.v1").outputSchema.properties.@keys`, []string{"id", "serial"})
	})
}

func TestContentThatNoClientCouldTakeFailsBeforeTheCommit(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		channel, agent := galleryOperator(s)
		hang := func(caption, name string, value any) *testbed.Reply {
			return agent.Mutate("gallery.hang.v1", testbed.Args{"channel": channel, "caption": caption, name: value})
		}
		line := []testbed.Args{{"type": "text", "text": "a"}}
		hang("most", "items", slices.Repeat(line, 100)).OK()
		hang("many", "items", slices.Repeat(line, 101)).Fails(fault.TooLarge, "100 items")
		hang("huge", "bytes", 6<<20).Fails(fault.TooLarge, "8 MiB")
		for _, item := range []testbed.Args{
			{"type": "video"},
			{"type": "text", "data": "AAAA"},
			{"type": "image", "mime_type": "text/html", "data": "AAAA"},
			{"type": "audio", "mime_type": "audio/wav"},
			{"type": "resource", "uri": "relative", "text": "a"},
			{"type": "resource", "uri": "gallery://a", "text": "a", "data": "AAAA"},
			{"type": "resource", "uri": "gallery://a", "mime_type": "plain"},
			{"type": "resource_link", "uri": "gallery://a"},
		} {
			hang("bad", "items", []testbed.Args{item}).Fails(fault.Internal)
		}
		agent.Post("/tools/gallery.captions.v1", testbed.Args{"channel": channel}).OK().Expect("content.0.text", "most")
	})
}

func TestResourceWithItsOwnTypeHoldsTextOrBytes(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		channel, agent := galleryOperator(s)
		agent.Mutate("gallery.hang.v1", testbed.Args{"channel": channel, "caption": "dawn"}).OK()
		captions := testbed.Args{"uri": "gallery://captions/" + channel}
		swatch := testbed.Args{"uri": "gallery://swatches/red"}

		agent.RPC("resources/templates/list", nil).OK().
			Expect(`resourceTemplates.#(name=="Swatch").mimeType`, "image/png")
		agent.RPC("resources/read", captions).OK().
			Expect("contents", []testbed.Args{captions.With("mimeType", "text/plain").With("text", "dawn")})
		agent.RPC("resources/read", swatch).OK().
			Expect("contents", []testbed.Args{swatch.With("mimeType", "image/png").With("blob", "cmVk")})
		s.Agent().RPC("resources/read", captions).Fails("-32002")
	})
}
