package mcp

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/schema"
)

// Members are drawn with repeats and in any order, so that some bodies try to
// replace flawed arguments, or the tool, after the strict parser has stopped.
var (
	paramsMembers = rapid.SampledFrom([]string{
		`"name":"a"`, `"name":"b"`, `"name":7`, `"_meta":{}`, `"_meta":[]`,
		`"arguments":{"n":9007199254740993}`, `"arguments":{"n":1,"n":2}`,
		"\"arguments\":{\"n\":\"\xff\"}", `"arguments":{"n":"\ud800"}`, `"arguments":{"n":}`,
	})
	otherMembers = rapid.SampledFrom([]string{
		`"id":1`, `"id":"a"`, `"id":null`, "\"id\":\"\xff\"", `"id":{}`,
		`"method":"tools/list"`, `"params":{"arguments":{}}`,
	})
)

func drawBody(t *rapid.T) []byte {
	params := rapid.SliceOfN(paramsMembers, 0, 3).Draw(t, "params")
	members := append(rapid.SliceOfN(otherMembers, 0, 2).Draw(t, "others"),
		`"jsonrpc":"2.0"`, `"method":"tools/call"`, `"params":{`+strings.Join(params, ",")+`}`)
	return []byte("{" + strings.Join(rapid.Permutation(members).Draw(t, "order"), ",") + "}")
}

func TestAmbiguousBodyNeverRunsATool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := drawBody(t)
		var m message
		if m.parse(body) != nil {
			return
		}
		if _, err := schema.Parse(m.Params.Arguments); err == nil && !jsontext.Value(body).IsValid() {
			t.Fatalf("%s would run with %s", body, m.Params.Arguments)
		}
	})
}

func TestEveryBadBodyGetsAWellFormedError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := drawBody(t)
		body = body[:len(body)-rapid.IntRange(0, len(body)).Draw(t, "cut")]
		var m message
		err := m.parse(body)
		if err == nil {
			return
		}
		refused, ok := errors.AsType[refusal](err)
		if !ok {
			t.Fatalf("%s is taken for the server's own failure: %v", body, err)
		}

		w := httptest.NewRecorder()
		writeRefusal(w, refused.status(false), m.ID, refused)
		var response struct {
			Error refusal `json:"error"`
		}
		if err := json.Unmarshal(w.Body.Bytes(), &response); err != nil || response.Error != refused {
			t.Fatalf("%s is answered with %s: %v", body, w.Body, err)
		}
	})
}
