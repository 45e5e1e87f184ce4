package testbed

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core/fault"
)

// UnknownTool is the Code of an MCP call to a tool outside the caller's list.
const UnknownTool fault.Code = "-32602"

// shownBodyBytes is how much of a body a failure shows.
const shownBodyBytes = 2000

// A Reply is the answer to a request, through whichever door.
//
// Paths are those of gjson: "message.id", "messages.0.text", "messages.#" for
// a length, "messages.#.text" for a member of every element, and
// `plugins.#(name=="admin").pid` for a search. The methods that fail the test
// belong on its own goroutine.
type Reply struct {
	// Err is set if no answer came.
	Err     error
	Status  int
	Header  http.Header
	Cookies []*http.Cookie
	// Body is the whole HTTP body, and JSON the part that paths start at.
	Body string
	JSON string
	// Code is empty on success. For a failure that has no code of the contract,
	// it is the number of the JSON-RPC error or else of the HTTP status.
	Code    fault.Code
	Message string
	// Replayed is set if the result is that of an earlier call.
	Replayed bool

	t       testing.TB
	request string
}

func (r *Reply) fill(response *http.Response, body string) {
	r.Status, r.Header, r.Cookies = response.StatusCode, response.Header, response.Cookies()
	r.Body, r.JSON = body, body
	r.Replayed = r.Header.Get("Mortise-Replayed") == "true"
	if r.Status >= http.StatusBadRequest || r.Status == http.StatusAccepted && r.Get("error").Exists() {
		r.Code = fault.Code(fmt.Sprint(r.Status))
		r.takeFailure(r.Get("error"))
	}
}

func (r *Reply) unwrapRPC() {
	r.takeFailure(r.Get("error"))
	if r.Succeeded() {
		r.JSON = r.Get("result").Raw
	}
}

func (r *Reply) unwrapToolResult() {
	if !r.Succeeded() {
		return
	}
	r.Replayed = r.Get("_meta.mortise/replayed").Bool()
	if r.Get("isError").Bool() {
		r.Code = "isError"
		r.takeFailure(r.Get("_meta.mortise/error"))
		return
	}
	r.JSON = r.Get("structuredContent").Raw
}

// takeFailure leaves a failure's members, such as retry_after_seconds, under
// the path "error" at every door.
func (r *Reply) takeFailure(failure gjson.Result) {
	if code := failure.Get("code"); code.Exists() {
		r.Code, r.Message = fault.Code(code.String()), failure.Get("message").String()
		r.JSON = `{"error":` + failure.Raw + `}`
	}
}

// Succeeded reports whether an answer came and is not a failure.
func (r *Reply) Succeeded() bool { return r.Err == nil && r.Code == "" }

// String describes the exchange for a failure message.
func (r *Reply) String() string {
	if r.Err != nil {
		return fmt.Sprintf("%s: %v", r.request, r.Err)
	}
	return fmt.Sprintf("%s: %d %.*s", r.request, r.Status, shownBodyBytes, r.Body)
}

// OK ends the test unless the request succeeded.
func (r *Reply) OK() *Reply {
	r.t.Helper()
	if !r.Succeeded() {
		r.t.Fatalf("want success; %v", r)
	}
	return r
}

// Fails checks that the request failed with this code, and with a message that
// holds each of the words.
func (r *Reply) Fails(code fault.Code, words ...string) *Reply {
	r.t.Helper()
	if r.Code != code {
		r.t.Errorf("want %s; %v", code, r)
		return r
	}
	for _, word := range words {
		if !strings.Contains(r.Message, word) {
			r.t.Errorf("want a message with %q; %v", word, r)
		}
	}
	return r
}

// HasStatus checks the HTTP status.
func (r *Reply) HasStatus(status int) *Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Errorf("want status %d; %v", status, r)
	}
	return r
}

// Expect checks that the value at path is the same JSON as want. A nil want
// stands for absent or null.
func (r *Reply) Expect(path string, want any) *Reply {
	r.t.Helper()
	wanted, err := json.Marshal(want)
	if err != nil {
		r.t.Fatal(err)
	}
	if got := canonical(r.Get(path).Raw); got != canonical(string(wanted)) {
		r.t.Errorf("%s is %.*s, want %s; %v", path, shownBodyBytes, got, wanted, r)
	}
	return r
}

// canonical keeps every digit of an integer, which RFC 8785 alone would round.
func canonical(raw string) string {
	if raw == "" {
		return "null"
	}
	value := jsontext.Value(raw)
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return raw
	}
	return string(value)
}

// Get returns the value at path, which may not exist.
func (r *Reply) Get(path string) gjson.Result { return gjson.Get(r.JSON, path) }

// Text returns the value at path as text, and ends the test if there is none.
func (r *Reply) Text(path string) string {
	r.t.Helper()
	return r.require(path).String()
}

// Int returns the integer at path, and ends the test if there is none.
func (r *Reply) Int(path string) int {
	r.t.Helper()
	return int(r.require(path).Int())
}

// Texts returns the elements of the array at path as text, and ends the test
// if there is none.
func (r *Reply) Texts(path string) []string {
	r.t.Helper()
	texts := []string{}
	for _, element := range r.require(path).Array() {
		texts = append(texts, element.String())
	}
	return texts
}

func (r *Reply) require(path string) gjson.Result {
	r.t.Helper()
	value := r.Get(path)
	if !value.Exists() {
		r.t.Fatalf("want a value at %s; %v", path, r)
	}
	return value
}
