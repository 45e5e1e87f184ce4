package mcp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
)

type toolResult struct {
	Content    []mcpgo.TextContent `json:"content"`
	Structured jsontext.Value      `json:"structuredContent"`
	IsError    bool                `json:"isError"`
	ResultType string              `json:"resultType"`
	Meta       struct {
		Replayed bool                 `json:"mortise/replayed"`
		Error    fault.Error          `json:"mortise/error"`
		Server   mcpgo.Implementation `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`
}

// sendAndRead writes a tool's result in either era, and parses it strictly.
func sendAndRead(t *rapid.T, answer result) toolResult {
	modern, version := rapid.Bool().Draw(t, "modern"), rapid.String().Draw(t, "version")
	d := &door{serverInfo: serverInfoMember(version)}
	w := httptest.NewRecorder()
	d.writeResult(w, &request{message: message{ID: jsontext.Value("1")}, modern: modern}, answer)

	var response struct {
		Result toolResult `json:"result"`
	}
	if err := json.Unmarshal(w.Body.Bytes(), &response); err != nil {
		t.Fatalf("%s: %v", w.Body, err)
	}
	got := response.Result
	if modern != (got.ResultType == "complete") || modern && got.Meta.Server.Version != version {
		t.Fatalf("modern is %v, but the answer is %s", modern, w.Body)
	}
	return got
}

func TestResultIsTheSameJSONAsTextAndAsStructure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object, err := json.Marshal(rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "object"))
		if err != nil {
			t.Fatal(err)
		}
		done := call.Result{JSON: object, Replayed: rapid.Bool().Draw(t, "replayed")}
		answer, err := toolSuccess(done)
		if err != nil {
			t.Fatal(err)
		}
		got := sendAndRead(t, answer)
		if got.Content[0].Text != string(object) || string(got.Structured) != string(object) ||
			got.Meta.Replayed != done.Replayed || got.IsError {
			t.Fatalf("%s became %+v", object, got)
		}
	})
}

func TestFailureSurvivesAnyBytesInItsMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		message := string(rapid.SliceOf(rapid.Byte()).Draw(t, "message"))
		answer, err := toolFailure(fault.New(fault.Conflict, "%s", message))
		if err != nil {
			t.Fatal(err)
		}
		got, mended := sendAndRead(t, answer), string([]rune(message))
		if !got.IsError || got.Structured != nil || got.Meta.Error.Code != fault.Conflict ||
			!strings.Contains(got.Content[0].Text, mended) {
			t.Fatalf("%q became %+v", message, got)
		}
	})
}

// BenchmarkToolsCall measures the protocol's share of a modern publish, as the
// door does it and through the dispatcher of mcp-go.
func BenchmarkToolsCall(b *testing.B) {
	text := strings.Repeat("word ", 20)
	body := []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t",` +
		`"arguments":{"channel":"ops","idempotency_key":"k","text":"` + text + `"},` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{}}}}`)
	header := http.Header{
		"Mcp-Protocol-Version": {"2026-07-28"},
		"Mcp-Method":           {"tools/call"},
		"Mcp-Name":             {"t"},
	}
	item := `{"id":"01j9","channel":"ops","author":"agent-triage","text":"` + text + `"}`
	answer := []byte(`{"message":` + item + `}`)
	w := &httptest.ResponseRecorder{}

	b.Run("door", func(b *testing.B) {
		d := &door{serverInfo: serverInfoMember("1")}
		for b.Loop() {
			req := &request{modern: true}
			if err := req.parse(body); err != nil {
				b.Fatal(err)
			}
			if err := checkVersion(header, &req.message); err != nil {
				b.Fatal(err)
			}
			success, err := toolSuccess(call.Result{JSON: answer})
			if err != nil {
				b.Fatal(err)
			}
			d.writeResult(w, req, success)
		}
	})

	b.Run("dispatcher", func(b *testing.B) {
		s := server.NewMCPServer(serverName, "1")
		s.AddTool(mcpgo.NewTool("t"), func(context.Context, mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
			return mcpgo.NewToolResultStructured(jsontext.Value(answer), string(answer)), nil
		})
		for b.Loop() {
			reply, ok := s.HandleMessage(b.Context(), body).(mcpgo.JSONRPCResponse)
			encoded, err := jsonv1.Marshal(reply)
			if !ok || err != nil {
				b.Fatal(ok, err)
			}
			writeJSON(w, http.StatusOK, encoded)
		}
	})
}

func TestLeavingOutAMemberKeepsTheOthersAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.OneOf(rapid.String(), rapid.Just("content"))
		members := rapid.MapOf(names, rapid.MapOf(names, rapid.Int64())).Draw(t, "members")
		whole, wholeErr := json.Marshal(members, json.Deterministic(true))
		delete(members, "content")
		want, wantErr := json.Marshal(members, json.Deterministic(true))
		if got := without(whole, "content"); string(got) != string(want) || wholeErr != nil || wantErr != nil {
			t.Fatalf("%s became %s, want %s", whole, got, want)
		}
	})
}
