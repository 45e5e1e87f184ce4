package testbed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// client uses no proxy and follows no redirect, so a test sees the server's own answer.
var client = &http.Client{
	Timeout:       patience,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var errDown = errors.New("the server is down")

// Args are a tool's arguments or a request's JSON body.
type Args map[string]any

// With returns a copy that also has this member.
func (a Args) With(name string, value any) Args { return merge(a, Args{name: value}) }

// A Caller sends requests with one credential. Sending never fails the test,
// so any goroutine may do it; the checks of [Reply] do.
//
// A body or a tool's arguments may be nil, a string that is sent as it stands,
// or a value to encode as JSON. Only the string can carry broken UTF-8.
type Caller struct {
	// Username is a person's, or "agent-" and an agent's Name.
	Username string
	// Name is set for agents.
	Name    string
	Token   string
	Cookies []*http.Cookie

	server *Server
	header http.Header
	ctx    context.Context
}

// With returns a copy that also sends this header, which may be Host. An empty
// value leaves the header out.
func (c *Caller) With(header, value string) *Caller {
	changed := *c
	changed.header = http.Header{}
	maps.Copy(changed.header, c.header)
	changed.header.Set(header, value)
	return &changed
}

// PluginDirectory returns the lasting directory of a plugin that has one, on
// the node that the caller calls.
func (c *Caller) PluginDirectory(plugin string) string {
	return filepath.Join(c.server.Options().DataDir, "plugin-data", plugin)
}

// WithKey returns a copy whose REST requests carry this idempotency key.
func (c *Caller) WithKey(key string) *Caller { return c.With("Idempotency-Key", key) }

// WithContext returns a copy that hangs up when ctx ends.
func (c *Caller) WithContext(ctx context.Context) *Caller {
	changed := *c
	changed.ctx = ctx
	return &changed
}

// On returns a copy that talks to another node of the same installation.
func (c *Caller) On(s *Server) *Caller {
	changed := *c
	changed.server = s
	return &changed
}

// Call calls a tool at /mcp. The reply's paths start at the structured result.
func (c *Caller) Call(tool string, arguments any) *Reply {
	params := Args{"name": tool}
	if text, raw := arguments.(string); raw {
		params["arguments"] = jsontext.Value(text)
	} else if arguments != nil {
		params["arguments"] = arguments
	}
	reply := c.RPC("tools/call", params)
	reply.request = tool
	reply.unwrapToolResult()
	return reply
}

// Mutate is Call with a new idempotency key, unless the arguments have one.
func (c *Caller) Mutate(tool string, arguments Args) *Reply {
	return c.Call(tool, merge(Args{"idempotency_key": Name("key")}, arguments))
}

// RPC sends one JSON-RPC request to /mcp, with no handshake. The reply's paths
// start at its result.
func (c *Caller) RPC(method string, params Args) *Reply {
	request := Args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
	reply := c.Do(http.MethodPost, "/mcp", request)
	reply.request = method
	reply.unwrapRPC()
	return reply
}

// Get sends GET to a path below /api/v1.
func (c *Caller) Get(path string) *Reply { return c.REST(http.MethodGet, path, nil) }

// Post sends POST to a path below /api/v1.
func (c *Caller) Post(path string, body any) *Reply { return c.REST(http.MethodPost, path, body) }

// Put sends PUT to a path below /api/v1.
func (c *Caller) Put(path string, body any) *Reply { return c.REST(http.MethodPut, path, body) }

// Patch sends PATCH to a path below /api/v1.
func (c *Caller) Patch(path string, body any) *Reply { return c.REST(http.MethodPatch, path, body) }

// Delete sends DELETE to a path below /api/v1.
func (c *Caller) Delete(path string) *Reply { return c.REST(http.MethodDelete, path, nil) }

// REST sends a request to a path below /api/v1.
func (c *Caller) REST(method, path string, body any) *Reply {
	return c.Do(method, "/api/v1"+path, body)
}

// Do sends a request to any path of the server.
func (c *Caller) Do(method, path string, body any) *Reply {
	reply := &Reply{t: c.server.t, request: method + " " + path}
	reply.Err = c.exchange(method, path, body, reply)
	return reply
}

func (c *Caller) exchange(method, path string, body any, reply *Reply) error {
	request, err := c.newRequest(method, path, body)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	reply.fill(response, string(content))
	return nil
}

func (c *Caller) newRequest(method, path string, body any) (*http.Request, error) {
	base := c.server.URL()
	if base == "" {
		return nil, errDown
	}
	content, err := encode(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(c.ctx, method, base+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for _, cookie := range c.Cookies {
		request.AddCookie(cookie)
	}
	maps.Copy(request.Header, c.header)
	maps.DeleteFunc(request.Header, func(_ string, values []string) bool { return values[0] == "" })
	request.Host = request.Header.Get("Host")
	return request, nil
}

// encode lets through what the server must refuse, so that tests can send it.
func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	default:
		return json.Marshal(body, json.Deterministic(true), jsontext.PreserveRawStrings(true),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
}
