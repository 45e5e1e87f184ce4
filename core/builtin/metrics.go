package builtin

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/call"
)

// MetricsTool is the tool that a caller must have to read this node's metrics.
const MetricsTool = "plugins.metrics.v1"

func addMetricsTool(s *set) {
	add(s, tool{
		name: MetricsTool, route: "GET /plugin-metrics", admins: true,
		title: "Read the tools' metrics", description: "Read each tool's calls, errors and latency on this node.",
	}, showMetrics)
}

type shownMetrics struct {
	StartedAt time.Time     `json:"started_at" jsonschema:"When this node began to count"`
	Tools     []toolMetrics `json:"tools"`
}

type toolMetrics struct {
	Tool         string  `json:"tool"`
	Plugin       string  `json:"plugin"`
	Calls        int64   `json:"calls"`
	Errors       int64   `json:"errors"`
	Mean         float64 `json:"mean_ms"`
	Median       float64 `json:"p50_ms" jsonschema:"An estimate, right to within a factor of two"`
	Percentile99 float64 `json:"p99_ms" jsonschema:"An estimate, right to within a factor of two"`
}

func showMetrics(_ context.Context, w *call.Work, _ struct{}) (shownMetrics, error) {
	shown := shownMetrics{StartedAt: moment(w.Telemetry.Started.UnixMicro())}
	for _, summary := range w.Telemetry.Summaries() {
		shown.Tools = append(shown.Tools, toolMetrics{
			Tool:         summary.Tool,
			Plugin:       summary.Plugin,
			Calls:        summary.Calls,
			Errors:       summary.Errors,
			Mean:         milliseconds(summary.Total / time.Duration(summary.Calls)),
			Median:       milliseconds(summary.Median),
			Percentile99: milliseconds(summary.Percentile99),
		})
	}
	return shown, nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
