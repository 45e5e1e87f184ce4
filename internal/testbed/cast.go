package testbed

import "maps"

// Password is the password of everybody whom [Server.Person] makes.
const Password = "a password for tests"

// Nobody returns a caller with no credential.
func (s *Server) Nobody() *Caller { return s.As("") }

// As returns a caller that presents a bearer token.
func (s *Server) As(token string) *Caller {
	return &Caller{Token: token, server: s, ctx: s.t.Context()}
}

// Person makes a person and returns them with a personal token of every scope.
// Fields add to the body of POST /users, as in Args{"is_admin": true}.
func (s *Server) Person(fields ...Args) *Caller {
	s.t.Helper()
	body := merge(Args{"username": Name("person"), "password": Password}, fields...)
	username := s.Admin.Post("/users", body).OK().Text("user.username")
	return s.SignIn(username, Password).NewToken()
}

// SignIn returns a caller that presents a new browser cookie.
func (s *Server) SignIn(username, password string) *Caller {
	s.t.Helper()
	browser := s.Nobody()
	reply := browser.Post("/session", Args{"username": username, "password": password}).OK()
	browser.Username, browser.Cookies = username, reply.Cookies
	return browser
}

// NewToken makes a personal token with these scopes, or by default with all,
// and returns a caller that presents it.
func (c *Caller) NewToken(scopes ...string) *Caller {
	c.server.t.Helper()
	body := Args{"name": Name("token")}
	if len(scopes) > 0 {
		body["scopes"] = scopes
	}
	holder := c.server.As(c.Post("/tokens", body).OK().Text("token"))
	holder.Username = c.Username
	return holder
}

// Agent registers an agent, which has no grants. Fields add to the body of
// POST /agents, as in Args{"is_admin": true}.
func (s *Server) Agent(fields ...Args) *Caller {
	s.t.Helper()
	reply := s.Admin.Post("/agents", merge(Args{"name": Name("bot")}, fields...)).OK()
	agent := s.As(reply.Text("access_token"))
	agent.Name, agent.Username = reply.Text("agent.name"), reply.Text("agent.username")
	return agent
}

// Channel makes a private channel as Admin and returns its name. Fields add to
// the body of POST /channels, as in Args{"visibility": "public"}.
func (s *Server) Channel(fields ...Args) string {
	s.t.Helper()
	name, _ := s.ChannelWithPublisher(fields...)
	return name
}

// ChannelWithPublisher is like Channel, and also returns a caller that presents
// the channel's publishing token.
func (s *Server) ChannelWithPublisher(fields ...Args) (string, *Caller) {
	s.t.Helper()
	body := merge(Args{"name": Name("channel"), "visibility": "private"}, fields...)
	reply := s.Admin.Post("/channels", body).OK()
	return reply.Text("channel.name"), s.As(reply.Text("publishing_token"))
}

// Grant gives a person or an agent a role in a channel, and returns them.
func (s *Server) Grant(channel string, who *Caller, role string) *Caller {
	s.t.Helper()
	s.Admin.Put("/channels/"+channel+"/members/"+who.Username, Args{"role": role}).OK()
	return who
}

// merge returns a copy of base with the others laid over it.
func merge(base Args, others ...Args) Args {
	merged := Args{}
	maps.Copy(merged, base)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}
