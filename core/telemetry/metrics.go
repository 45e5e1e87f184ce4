// Package telemetry is what a node tells of itself: Prometheus metrics, and
// OpenTelemetry traces if the standard variables ask for them. Neither holds an
// argument, a result or an error's message, and no caller can invent a label.
package telemetry

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mortise/mortise/core/fault"
)

// Unknown stands for the name and the plugin of a tool that does not exist.
const Unknown = "unknown"

// Metrics are one node's figures, since it started.
type Metrics struct {
	Started time.Time
	// CacheHits and CacheMisses count the attempts at queries that may be cached.
	CacheHits, CacheMisses prometheus.Counter
	// Waiters are the calls that wait for news, or for the first with their key.
	Waiters prometheus.Gauge

	registry  *prometheus.Registry
	durations *prometheus.HistogramVec
	errors    *prometheus.CounterVec
}

// NewMetrics returns metrics in which nothing has been counted.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	add := promauto.With(registry)
	return &Metrics{
		Started:  time.Now(),
		registry: registry,
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "mortise_call_duration_seconds",
			Help:    "How long calls took, failed ones too, less their waiting. Its count is the number of calls.",
			Buckets: prometheus.ExponentialBuckets(0.000125, 2, 20),
		}, []string{"plugin", "tool"}),
		errors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "mortise_call_errors_total",
			Help: "Calls that ended with an error code.",
		}, []string{"plugin", "tool", "code"}),
		CacheHits: add.NewCounter(prometheus.CounterOpts{
			Name: "mortise_cache_hits_total",
			Help: "Queries that the cache answered.",
		}),
		CacheMisses: add.NewCounter(prometheus.CounterOpts{
			Name: "mortise_cache_misses_total",
			Help: "Queries that the cache had no fresh answer to.",
		}),
		Waiters: add.NewGauge(prometheus.GaugeOpts{
			Name: "mortise_waiting_calls",
			Help: "Calls that wait for news, or for the first call with their key.",
		}),
	}
}

// CountCall counts a call that has ended. The code is empty if it succeeded.
func (m *Metrics) CountCall(plugin, tool string, took time.Duration, code fault.Code) {
	m.durations.WithLabelValues(plugin, tool).Observe(took.Seconds())
	if code != "" {
		m.errors.WithLabelValues(plugin, tool, string(code)).Inc()
	}
}

// ServeHTTP answers a scrape. It does not ask who is there.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}
