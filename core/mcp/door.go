// Package mcp is the door for the Model Context Protocol: one sessionless
// Streamable HTTP endpoint that answers POST with JSON. It translates and
// decides nothing; the pipeline lists, validates, limits and audits.
//
// The protocol's types, header rules and handshake come from mcp-go, but not
// its HTTP transport or its registry of tools. The transport shares one table
// of request ids among all callers and admits versions that we do not speak.
// The registry holds one list for everybody, and refuses unknown tools and bad
// arguments before the pipeline could count them.
package mcp

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/site"
)

const (
	// portablePath lists tools by their portable names.
	portablePath = "/api/mcp"
	// maxToolsets bounds a header that cached lists keep alive.
	maxToolsets = 1024
)

type door struct {
	pipeline  *call.Pipeline
	site      *site.Site
	log       hclog.Logger
	handshake *server.MCPServer
	listings  *listings
	// serverInfo is the member that every modern result has in its _meta.
	serverInfo string
}

// New returns the handler for /mcp and /api/mcp. It belongs behind site.Guard,
// which checks Host and Origin.
func New(pipeline *call.Pipeline, s *site.Site, version string, log hclog.Logger) http.Handler {
	return &door{
		pipeline:   pipeline,
		site:       s,
		log:        log,
		handshake:  newHandshake(version),
		listings:   newListings(),
		serverInfo: serverInfoMember(version),
	}
}

// A request is a checked message, with what HTTP says about it.
type request struct {
	message
	path      string
	body      []byte
	caller    *identity.Caller
	narrowing catalog.Narrowing
	// modern is set for protocol version 2026-07-28.
	modern bool
	// portable is set where tools are listed by their portable names. A client
	// that signed in through the browser is a model's host, at either path.
	portable bool
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller, err := d.pipeline.Authenticate(r.Context(), d.site.Present(r, identity.DoorMCP))
	if err != nil {
		d.site.WriteErrorAt(w, r.URL.Path, err)
		return
	}
	// This follows authentication since some clients look for the challenge by GET.
	if r.Method != http.MethodPost {
		refuseMethod(w)
		return
	}

	req := &request{
		caller:   caller,
		modern:   mcpgo.IsModernProtocol(r.Header.Get(mcpgo.HeaderProtocolVersion)),
		path:     r.URL.Path,
		portable: strings.HasPrefix(r.URL.Path, portablePath) || caller.Credential.Class == identity.ClassOAuth,
	}
	if err := req.read(w, r); err != nil {
		d.writeError(w, req, err)
		return
	}
	// Notifications go no further, so no caller's request id can touch
	// another's call. A client cancels a call by hanging up.
	if req.isNotification() {
		w.WriteHeader(http.StatusAccepted)
		return
	}

	traceparent, _ := req.Params.Meta.Traceparent.(string)
	tracestate, _ := req.Params.Meta.Tracestate.(string)
	answer, err := d.answer(d.pipeline.ContinueTrace(r.Context(), traceparent, tracestate), req)
	if err != nil {
		d.writeError(w, req, err)
		return
	}
	d.writeResult(w, req, answer)
}

func (req *request) read(w http.ResponseWriter, r *http.Request) (err error) {
	if req.body, err = site.ReadBody(w, r); err != nil {
		return err
	}
	if err = req.parse(req.body); err != nil {
		return err
	}
	if err = checkVersion(r.Header, &req.message); err != nil {
		return err
	}
	req.narrowing, err = readNarrowing(r.Header)
	return err
}

func (d *door) answer(ctx context.Context, req *request) (result, error) {
	switch req.Method {
	case mcpgo.MethodToolsCall:
		return d.callTool(ctx, req)
	case mcpgo.MethodResourcesRead:
		return d.readResource(ctx, req)
	case mcpgo.MethodPromptsGet:
		return d.getPrompt(ctx, req)
	case mcpgo.MethodCompletionComplete:
		return d.complete(req)
	case mcpgo.MethodToolsList, mcpgo.MethodPromptsList, mcpgo.MethodResourcesList, mcpgo.MethodResourcesTemplatesList:
		return d.list(req)
	case mcpgo.MethodInitialize, mcpgo.MethodServerDiscover, mcpgo.MethodPing:
		return d.greet(ctx, req)
	default:
		return result{}, refuse(mcpgo.METHOD_NOT_FOUND,
			"the method %.100q is not offered; this server has tools, prompts and resources", req.Method)
	}
}

func readNarrowing(header http.Header) (catalog.Narrowing, error) {
	narrowing := catalog.Narrowing{Toolsets: strings.Join(header.Values("X-Mcp-Toolsets"), ",")}
	if len(narrowing.Toolsets) > maxToolsets {
		return narrowing, refuse(mcpgo.INVALID_REQUEST,
			"the header X-MCP-Toolsets is longer than %d bytes", maxToolsets)
	}
	for _, value := range header.Values("X-Mcp-Readonly") {
		// A misspelling must not leave writes on for somebody who meant them off.
		readOnly, err := strconv.ParseBool(value)
		if err != nil {
			return narrowing, refuse(mcpgo.INVALID_REQUEST,
				"the header X-MCP-Readonly must be true or false, not %.100q", value)
		}
		narrowing.ReadOnly = narrowing.ReadOnly || readOnly
	}
	return narrowing, nil
}

// needsChallenge reports whether the cure for a failure is another token, which
// clients learn only from the HTTP status and WWW-Authenticate.
func needsChallenge(failure *fault.Error) bool {
	return failure.Code == fault.Unauthenticated || failure.MissingScope != ""
}
