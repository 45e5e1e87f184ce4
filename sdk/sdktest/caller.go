package sdktest

import (
	"crypto/rand"
	"net/http"
	"net/url"

	"github.com/mortise/mortise/internal/workbench"
)

// Args are a tool's arguments, or a request's body.
type Args map[string]any

// A Caller is a person, an agent or a publisher. Any goroutine may call with it.
type Caller struct {
	// Username is a person's, or "agent-" and an agent's name.
	Username string
	Token    string

	server *Server
	key    string
}

// Agent registers an agent, which has no grants.
func (s *Server) Agent(name string) *Caller {
	s.t.Helper()
	return s.register(Args{"name": name})
}

// AdminAgent registers an agent that is an administrator.
func (s *Server) AdminAgent(name string) *Caller {
	s.t.Helper()
	return s.register(Args{"name": name, "is_admin": true})
}

func (s *Server) register(agent Args) *Caller {
	s.t.Helper()
	made := s.Admin.Request(http.MethodPost, "/agents", agent)
	return &Caller{Username: made.Text("agent.username"), Token: made.Text("access_token"), server: s}
}

// Person makes a person, who has no grants.
func (s *Server) Person(username string) *Caller {
	s.t.Helper()
	account := Args{"username": username, "password": rand.Text()}
	s.Admin.Request(http.MethodPost, "/users", account).OK()
	session := s.send(workbench.Request{Method: http.MethodPost, Path: "/session", Body: account}).OK()
	minted := s.send(workbench.Request{
		Method:  http.MethodPost,
		Path:    "/tokens",
		Cookies: session.cookies,
		Body:    Args{"name": "sdktest"},
	})
	return &Caller{Username: username, Token: minted.Text("token"), server: s}
}

// Nobody returns a caller with no credential.
func (s *Server) Nobody() *Caller { return &Caller{server: s} }

// Grant gives the caller a role in a channel, and returns the caller.
func (c *Caller) Grant(channel, role string) *Caller {
	c.server.t.Helper()
	path := "/channels/" + url.PathEscape(channel) + "/members/" + url.PathEscape(c.Username)
	c.server.Admin.Request(http.MethodPut, path, Args{"role": role}).OK()
	return c
}

// WithKey returns a copy that sends this idempotency key. Otherwise each request
// has a new one.
func (c *Caller) WithKey(key string) *Caller {
	changed := *c
	changed.key = key
	return &changed
}

// Call calls a tool. The arguments are [Args], a struct or nil.
func (c *Caller) Call(tool string, arguments any) *Reply {
	return c.Request(http.MethodPost, "/tools/"+url.PathEscape(tool), arguments)
}

// Request sends a request to a path below /api/v1, such as a tool's route.
func (c *Caller) Request(method, path string, body any) *Reply {
	key := c.key
	if key == "" {
		key = rand.Text()
	}
	return c.server.send(workbench.Request{Method: method, Path: path, Token: c.Token, Key: key, Body: body})
}
