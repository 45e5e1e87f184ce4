package core

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/mortise/mortise/core/console"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/mcp"
	"github.com/mortise/mortise/core/oauth"
	"github.com/mortise/mortise/core/rest"
)

// routes puts each door in its place. The doors route what lies below.
func (s *Server) routes() http.Handler {
	version, log := s.config.Version, s.config.Log
	mcpDoor := mcp.New(s.pipeline, s.site, version, log)

	mux := http.NewServeMux()
	for _, path := range []string{"/mcp", "/mcp/{$}", "/api/mcp", "/api/mcp/{$}"} {
		mux.Handle(path, mcpDoor)
	}
	for root, door := range map[string]http.Handler{
		"/api/v1": rest.New(s.pipeline, s.site, version, log),
		"/hooks":  rest.NewWebhooks(s.pipeline, s.site),
	} {
		// Without the first, the mux would redirect to a path that lacks the prefix.
		mux.Handle(root, door)
		mux.Handle(root+"/", door)
	}
	mux.Handle(console.OIDCPath, console.NewOIDC(s.outsideSignIn(), s.site, log))
	oauth.Mount(mux, s.pipeline, s.site, s.config.OAuthIssuer)
	mux.HandleFunc("GET /healthz", alive)
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", s.metricsDoor())
	mux.Handle("/", console.New(s.pipeline, s.site, log))
	return s.site.Guard(s.tracer.Around(mux))
}

func alive(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, "ok\n")
}

// ready checks only the database, since nothing is served before every plugin
// has had its first start.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := s.db.Ping(ctx); err != nil {
		s.site.WriteError(w, fault.New(fault.Unavailable, "the database does not answer"))
		return
	}
	alive(w, r)
}
