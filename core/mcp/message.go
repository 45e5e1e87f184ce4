package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// A message holds all that the door needs of a JSON-RPC message, so that one
// pass over the body serves every check. The id and the arguments stay raw,
// which keeps their numbers exact.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      jsontext.Value  `json:"id"`
	Method  mcpgo.MCPMethod `json:"method"`
	Params  params          `json:"params"`
}

type params struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	URI       string         `json:"uri"`
	Cursor    string         `json:"cursor"`
	Ref       *reference     `json:"ref"`
	Argument  *typedArgument `json:"argument"`
	Meta      requestMeta    `json:"_meta"`
}

type requestMeta struct {
	Version string `json:"io.modelcontextprotocol/protocolVersion"`
	// Capabilities is required, though the server asks nothing of a client.
	Capabilities *struct{} `json:"io.modelcontextprotocol/clientCapabilities"`
	// A trace context of the wrong type is ignored, like any malformed one.
	Traceparent any `json:"traceparent"`
	Tracestate  any `json:"tracestate"`
}

const (
	argumentsPointer jsontext.Pointer = "/params/arguments"
	// maxDepth is the public limit on nesting. Arguments past it still parse
	// here, up to the parser's own limit, and are refused as arguments.
	maxDepth = 64
)

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parse fills the message from a body. After a failure, ID is either fit to
// send back or nil.
func (m *message) parse(body []byte) error {
	err := json.Unmarshal(body, m)
	if err != nil && !m.parseAroundArguments(body, err) {
		m.ID = salvageID(body)
		return explainUnreadable(body, err)
	}

	switch {
	case m.ID != nil && !validID(m.ID):
		m.ID = nil
		return refuse(mcpgo.INVALID_REQUEST, `"id" must be a string or a number`)
	case m.JSONRPC != mcpgo.JSONRPC_VERSION:
		return refuse(mcpgo.INVALID_REQUEST, `"jsonrpc" must be "2.0"`)
	case m.Method == "":
		return refuse(mcpgo.INVALID_REQUEST, `"method" is missing`)
	case m.isNotification() && !strings.HasPrefix(string(m.Method), "notifications/"):
		// A 202 would let the sender believe that the work was done.
		return refuse(mcpgo.INVALID_REQUEST, `a %.100q request needs an "id"`, m.Method)
	}
	return nil
}

func (m *message) isNotification() bool { return m.ID == nil }

// parseAroundArguments reads a message whose arguments hold a repeated key or
// broken UTF-8. That is a mistake for a model to hear of in a tool result, and
// not one of protocol. It succeeds only while the mistake stays in Arguments,
// so such a message never runs a tool.
func (m *message) parseAroundArguments(body []byte, strict error) bool {
	flaw, ok := errors.AsType[*jsontext.SyntacticError](strict)
	if !ok || !argumentsPointer.Contains(flaw.JSONPointer) {
		return false
	}
	return json.Unmarshal(body, m, lenient) == nil &&
		m.Method == mcpgo.MethodToolsCall &&
		!m.Params.Arguments.IsValid() &&
		m.ID.IsValid()
}

func validID(id jsontext.Value) bool {
	return id.Kind() == '"' || id.Kind() == '0'
}

// salvageID finds the id of an unreadable message, if it precedes the damage or
// the damage is slight, so that a client can match the error to its request.
func salvageID(body []byte) jsontext.Value {
	var found struct {
		ID jsontext.Value `json:"id"`
	}
	_ = json.Unmarshal(body, &found, lenient)
	if !validID(found.ID) || !found.ID.IsValid() {
		return nil
	}
	return found.ID
}

func explainUnreadable(body []byte, err error) error {
	if flaw, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case errors.Is(flaw, jsontext.ErrDuplicateName):
			return refuse(mcpgo.INVALID_REQUEST, "the member %.100q is repeated", flaw.JSONPointer)
		case strings.Count(string(flaw.JSONPointer), "/") > maxDepth:
			return refuse(mcpgo.PARSE_ERROR, "the JSON is nested deeper than %d levels", maxDepth)
		default:
			return refuse(mcpgo.PARSE_ERROR,
				"the body is not valid JSON: %v at byte %d", flaw.Err, flaw.ByteOffset)
		}
	}

	mistyped, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return refuse(mcpgo.INVALID_REQUEST, "batches are not supported; send one request in each POST")
	}
	code := mcpgo.INVALID_REQUEST
	if jsontext.Pointer("/params").Contains(mistyped.JSONPointer) {
		code = mcpgo.INVALID_PARAMS
	}
	wanted := "an object"
	if mistyped.GoType.Kind() == reflect.String {
		wanted = "a string"
	}
	return refuse(code, "%s must be %s", cmp.Or(mistyped.JSONPointer, "the body"), wanted)
}
