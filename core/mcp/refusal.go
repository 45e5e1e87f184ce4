package mcp

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/mortise/mortise/core/fault"
)

// A refusal is a JSON-RPC error. A tool that fails is not one: that is a result.
type refusal mcpgo.JSONRPCErrorDetails

func refuse(code int, format string, args ...any) refusal {
	return refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r refusal) Error() string { return r.Message }

// status returns the refusal's HTTP status. Legacy clients read a 404 as a lost
// session, and look for a method's own errors only in a 200.
func (r refusal) status(modern bool) int {
	switch r.Code {
	case mcpgo.PARSE_ERROR, mcpgo.INVALID_REQUEST,
		mcpgo.HEADER_MISMATCH, mcpgo.UNSUPPORTED_PROTOCOL_VERSION:
		return http.StatusBadRequest
	case mcpgo.INVALID_PARAMS:
		if modern {
			return http.StatusBadRequest
		}
	case mcpgo.METHOD_NOT_FOUND:
		if modern {
			return http.StatusNotFound
		}
	}
	return http.StatusOK
}

// readFailure makes a JSON-RPC error of a failure, since resources and prompts
// have no isError. One that the protocol has no code for takes its HTTP status.
func readFailure(req *request, failure *fault.Error) error {
	if needsChallenge(failure) {
		return failure
	}

	code := failure.Code.Status()
	switch {
	case failure.Code == fault.NotFound && !req.modern && req.Method == mcpgo.MethodResourcesRead:
		code = mcpgo.RESOURCE_NOT_FOUND
	case failure.Code == fault.NotFound, failure.Code == fault.InvalidArgument:
		code = mcpgo.INVALID_PARAMS
	case failure.Code == fault.Internal:
		code = mcpgo.INTERNAL_ERROR
	}

	data := struct {
		URI   string       `json:"uri,omitzero"`
		Error *fault.Error `json:"mortise/error"`
	}{URI: req.Params.URI, Error: failure}
	return refusal{Code: code, Message: failure.Message, Data: data}
}

// writeError answers a refusal in JSON-RPC, and any other error as every door does.
func (d *door) writeError(w http.ResponseWriter, req *request, err error) {
	if refused, ok := errors.AsType[refusal](err); ok {
		writeRefusal(w, refused.status(req.modern), req.ID, refused)
		return
	}
	if _, known := errors.AsType[*fault.Error](err); !known {
		d.log.Error("an MCP request failed", "method", req.Method, "error", err)
	}
	d.site.WriteErrorAt(w, req.path, err)
}

func refuseMethod(w http.ResponseWriter) {
	w.Header().Set("Allow", http.MethodPost)
	writeRefusal(w, http.StatusMethodNotAllowed, nil,
		refuse(mcpgo.INVALID_REQUEST, "send requests by POST; there are no streams or sessions"))
}

func writeRefusal(w http.ResponseWriter, status int, id jsontext.Value, refused refusal) {
	response := struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   refusal        `json:"error"`
	}{JSONRPC: mcpgo.JSONRPC_VERSION, ID: id, Error: refused}
	writeJSON(w, status, append(encodeError(response), '\n'))
}

// encodeError encodes a value made of strings, numbers and checked JSON. That
// cannot fail once it may mend the broken UTF-8 that a message might quote.
func encodeError(value any) []byte {
	encoded, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsonv1.OmitEmptyWithLegacySemantics(true))
	return encoded
}
