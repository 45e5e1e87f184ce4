package core

import (
	"net/http"

	"github.com/mortise/mortise/core/builtin"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/telemetry"
)

// metricsDoor answers scrapes. Each is first a call of the tool that shows the
// same figures, so the pipeline authorizes, limits and audits it.
func (s *Server) metricsDoor() http.HandlerFunc {
	metrics := s.pipeline.Metrics()
	metrics.Watch(s.figures)
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.pipeline.Authenticate(r.Context(), s.site.Present(r, identity.DoorREST))
		if err == nil {
			request := call.Request{Caller: caller, Tool: builtin.MetricsTool, Via: call.ViaRoute}
			_, err = s.pipeline.Call(r.Context(), request)
		}
		if err != nil {
			s.site.WriteError(w, err)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		metrics.ServeHTTP(w, r)
	}
}

func (s *Server) figures() telemetry.Node {
	node := telemetry.Node{Commits: s.stores.Ledger.Commits()}
	for _, status := range s.fleet.Statuses() {
		plugin := telemetry.Plugin{Name: status.Name, State: status.State, Restarts: status.Restarts}
		node.Plugins = append(node.Plugins, plugin)
	}
	return node
}
