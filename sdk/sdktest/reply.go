package sdktest

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/workbench"
	"github.com/mortise/mortise/sdk"
)

// A Reply is a result or a failure. Its methods belong on the test's goroutine.
//
// A path into the result is one of package gjson: "note.id", "items.0.text",
// "items.#" for a length, or "items.#.text" for a member of every element.
type Reply struct {
	// JSON is the result, unless Err is set.
	JSON string
	// Err is an *sdk.Error if the server refused the call.
	Err error
	// Replayed says that the result is that of an earlier call with the same key.
	Replayed bool

	t       testing.TB
	request string
	cookies []*http.Cookie
}

func (s *Server) send(request workbench.Request) *Reply {
	answer, err := s.bench.Send(s.t.Context(), request)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		err = &sdk.Error{Code: sdk.Code(refusal.Code), Message: refusal.Message}
	}
	return &Reply{
		JSON:     string(answer.JSON),
		Err:      err,
		Replayed: answer.Replayed,
		t:        s.t,
		request:  request.Method + " " + request.Path,
		cookies:  answer.Cookies,
	}
}

// OK ends the test unless the call succeeded. So does each method that reads the result.
func (r *Reply) OK() *Reply {
	r.t.Helper()
	if r.Err != nil {
		r.t.Fatalf("%s gave %s, want success", r.request, r.outcome())
	}
	return r
}

// Fails checks that the call failed with a code, and with a message that holds
// each of the words. The core's own codes, such as "outcome_unknown", count too.
func (r *Reply) Fails(code sdk.Code, words ...string) {
	r.t.Helper()
	if !sdk.Is(r.Err, code) {
		r.t.Errorf("%s gave %s, want %s", r.request, r.outcome(), code)
		return
	}
	for _, word := range words {
		if !strings.Contains(r.Err.Error(), word) {
			r.t.Errorf("%s gave %s, want a message with %q", r.request, r.outcome(), word)
		}
	}
}

func (r *Reply) outcome() string {
	if refusal, ok := errors.AsType[*sdk.Error](r.Err); ok {
		return string(refusal.Code) + " (" + refusal.Message + ")"
	}
	if r.Err != nil {
		return r.Err.Error()
	}
	return r.JSON
}

// Expect checks that the value at a path is the same JSON as want.
func (r *Reply) Expect(path string, want any) *Reply {
	r.t.Helper()
	wanted, err := json.Marshal(want)
	if err != nil {
		r.t.Fatal(err)
	}
	if got := canonical(r.at(path).Raw); got != canonical(string(wanted)) {
		r.t.Errorf("%s gave %s at %s, want %s", r.request, got, path, wanted)
	}
	return r
}

// canonical keeps every digit of an integer, which RFC 8785 alone would round.
func canonical(raw string) string {
	value := jsontext.Value(raw)
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return raw
	}
	return string(value)
}

// Text returns the value at a path as text.
func (r *Reply) Text(path string) string {
	r.t.Helper()
	return r.at(path).String()
}

// Int returns the integer at a path.
func (r *Reply) Int(path string) int {
	r.t.Helper()
	return int(r.at(path).Int())
}

func (r *Reply) at(path string) gjson.Result {
	r.t.Helper()
	value := gjson.Get(r.OK().JSON, path)
	if !value.Exists() {
		r.t.Fatalf("%s gave nothing at %s: %s", r.request, path, r.JSON)
	}
	return value
}
