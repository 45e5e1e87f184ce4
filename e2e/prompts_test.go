package e2e

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/internal/testbed"
)

const invalidParams = "-32602"

func getPrompt(caller *testbed.Caller, name string, arguments testbed.Args) *testbed.Reply {
	return caller.RPC("prompts/get", testbed.Args{"name": name, "arguments": arguments})
}

func TestPromptsAreListedForTheirAudienceAndAreNotTools(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		channel, agent := galleryOperator(s)
		agent.RPC("prompts/list", nil).OK().Expect("prompts", jsontext.Value(`[{
			"name":"gallery.review.v1","description":"Review the pictures.","arguments":[
				{"name":"channel","description":"Whose pictures","required":true},
				{"name":"tone"},{"name":"answers"}]}]`))
		s.Admin.Do("POST", "/api/mcp", testbed.Args{"jsonrpc": "2.0", "id": 1, "method": "prompts/list"}).OK().
			Expect("result.prompts.#.name", []string{"gallery_curate_v1", "review_pictures"})

		arguments := testbed.Args{"channel": channel}
		getPrompt(s.Admin, "gallery.curate.v1", arguments).OK()
		getPrompt(agent, "gallery.curate.v1", arguments).Fails(invalidParams, "unknown prompt")
		getPrompt(agent, "gallery.hang.v1", arguments).Fails(invalidParams, "unknown prompt")
		getPrompt(agent.With("X-MCP-Toolsets", "channels"), "review_pictures", arguments).
			Fails(invalidParams, "unknown prompt")
		agent.Call("gallery.review.v1", arguments).Fails(testbed.UnknownTool)
	})
}

func TestPromptIsValidatedAndAuthorizedLikeAQuery(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		channel, agent := galleryOperator(s)
		agent.Mutate("gallery.hang.v1", testbed.Args{"channel": channel, "caption": "dawn\a"}).OK()

		// The protocol carries every argument as a string.
		arguments := testbed.Args{"channel": channel, "tone": "kind", "answers": "1"}
		getPrompt(agent, "review_pictures", arguments).OK().Expect("messages", jsontext.Value(`[
			{"role":"user","content":{"type":"text","text":"Be kind about: dawn␇"}},
			{"role":"assistant","content":{"type":"text","text":"Gladly."}}]`))

		getPrompt(agent, "review_pictures", nil).Fails(invalidParams, "channel")
		getPrompt(agent, "review_pictures", arguments.With("tone", "rude")).Fails(invalidParams, "tone")
		getPrompt(s.Agent(), "review_pictures", arguments).Fails(invalidParams).
			Expect("error.data.mortise/error.code", "not_found")
	})
}

func TestCompletionOffersTheWordsThatAnArgumentAllows(t *testing.T) {
	galleryPool.Each(t, func(t *testing.T, s *testbed.Server) {
		agent := s.Agent()
		complete := func(ref testbed.Args, name, value string) *testbed.Reply {
			argument := testbed.Args{"name": name, "value": value}
			return agent.RPC("completion/complete", testbed.Args{"ref": ref, "argument": argument})
		}
		prompt := testbed.Args{"type": "ref/prompt", "name": "review_pictures"}
		template := testbed.Args{"type": "ref/resource", "uri": "gallery://swatches/{color}"}

		complete(prompt, "tone", "K").OK().
			Expect("completion", testbed.Args{"values": []string{"kind", "keen"}, "total": 2, "hasMore": false})
		complete(template, "color", "gre").OK().Expect("completion.values", []string{"grey", "green"})
		complete(prompt, "channel", "").OK().Expect("completion.values", []string{})

		complete(prompt, "mood", "").Fails(invalidParams, "mood")
		complete(prompt.With("name", "gallery.curate.v1"), "tone", "").Fails(invalidParams, "unknown prompt")
		complete(template.With("uri", "gallery://other"), "color", "").Fails(invalidParams, "unknown template")
		complete(prompt.With("type", "ref/tool"), "tone", "").Fails(invalidParams, "ref/prompt")
		agent.RPC("completion/complete", nil).Fails(invalidParams, "ref")
	})
}
