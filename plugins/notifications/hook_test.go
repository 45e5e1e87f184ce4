package notifications

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/internal/infer"
	"github.com/mortise/mortise/plugins/notifications/payload"
)

const sealedWord = "s3cret"

// payloadShapes are senders' payloads, where ? is any value, * is many elements
// of the shape that follows, and # is a number that differs among them.
var payloadShapes = []string{
	`{"text":?,"username":?,"blocks":[*{"type":?,"text":?,"elements":?,"url":?}*]}`,
	`{"attachments":[{"title":?,"color":?,"text":?,"title_link":?,"blocks":?,"fields":[*{"title":?,"value":?}*]}]}`,
	`{"attachments":[{"title":"[FIRING:1] a","fields":[*{"title":"mortise_action_#","value":?}*,
		{"title":"mortise_action_1_context","value":"s3cret"}],"actions":[*{"text":?,"url":"https://a.example/#"}*]}]}`,
	`{"groupKey":?,"status":?,"title":?,"truncatedAlerts":?,"commonLabels":{*"l#":?*},"alerts":[*{"labels":{"a":?}}*]}`,
	`{"groupKey":?,"alerts":[{"labels":?,"values":{*"v#":?*},"generatorURL":?,"annotations":{"description":?,
		"mortise_action_a":?,"mortise_action_a_label":?,"mortise_action_a_context":"s3cret",
		"mortise_action_b_context":?,*"a#_url":?*}}]}`,
}

var anyValue = rapid.Custom(func(t *rapid.T) string {
	if rapid.IntRange(0, 3).Draw(t, "other") == 3 {
		return rapid.SampledFrom([]string{
			`null`, `true`, `-1`, `1e999`, `9223372036854775807`, `[]`, `{}`, `[[{"text":1}]]`, `"\ud800"`,
		}).Draw(t, "value")
	}
	word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"a", "é", "😀", "\x00", "\x01", "\n", "header", "link", "resolved", "#f00", "[RESOLVED]", "<@", "<!a|>",
		"<https://a.example|b>", "https://a.example/", `{"a":"\u0000"}`,
	})).Draw(t, "word")
	times := rapid.SampledFrom([]int{1, 1, 1, 201, 501, 2001, 16001}).Draw(t, "times")
	quoted, _ := jsontext.AppendQuote(nil, fmt.Sprintf("%.17000s", strings.Repeat(word, times)))
	return string(quoted)
})

func drawPayload(t *rapid.T) string {
	var body strings.Builder
	for i, part := range strings.Split(rapid.SampledFrom(payloadShapes).Draw(t, "shape"), "*") {
		copies := 1
		if i%2 == 1 {
			copies = rapid.SampledFrom([]int{1, 2, 21, 51}).Draw(t, "copies")
		}
		for n := range copies {
			if n > 0 {
				body.WriteString(",")
			}
			for j, fixed := range strings.Split(strings.ReplaceAll(part, "#", fmt.Sprint(n)), "?") {
				if j > 0 {
					body.WriteString(anyValue.Draw(t, "value"))
				}
				body.WriteString(fixed)
			}
		}
	}
	return body.String()
}

func TestAnyPayloadIsRefusedOrMakesAValidCard(t *testing.T) {
	published, err := infer.Schema(reflect.TypeFor[card](), true)
	if err != nil {
		t.Fatal(err)
	}
	limits, cards := schema.MustCompile(string(published)), 0
	rapid.Check(t, func(t *rapid.T) {
		body := drawPayload(t)
		// Half a payload must not panic either.
		_, _ = payload.Read(body[:rapid.IntRange(0, min(len(body), 500)).Draw(t, "cut")])
		message, err := payload.Read(body)
		if err != nil {
			return
		}
		cards++
		c := cardOf(message)
		encoded, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		arguments, err := schema.Parse(encoded)
		if err == nil {
			err = limits.Accept(arguments)
		}
		if err != nil {
			t.Fatal(err)
		}
		if strings.TrimSpace(c.Title+c.Summary) == "" {
			t.Error("the card has nothing to show")
		}
		if c.Actions = nil; strings.Contains(fmt.Sprint(c), sealedWord) {
			t.Error("the card shows an action's context")
		}
	})
	if cards == 0 {
		t.Error("every payload was refused")
	}
}
