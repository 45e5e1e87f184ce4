package call

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/telemetry"
	"github.com/mortise/mortise/sdk/wire"
)

// Metrics returns this node's figures.
func (p *Pipeline) Metrics() *telemetry.Metrics { return p.metrics }

// ContinueTrace makes the calls under ctx part of a caller's trace, if traces
// are exported.
func (p *Pipeline) ContinueTrace(ctx context.Context, traceparent, tracestate string) context.Context {
	return p.options.Tracer.Continue(ctx, traceparent, tracestate)
}

// An observation times a call for its metrics and its trace.
type observation struct {
	call         *call
	plugin, tool string
	started      time.Time
	span         telemetry.Span
}

func (c *call) observe(ctx context.Context) (context.Context, observation) {
	o := observation{call: c, plugin: telemetry.Unknown, tool: telemetry.Unknown, started: time.Now()}
	if c.tool != nil {
		o.plugin, o.tool = c.tool.Plugin, c.tool.Name
	}
	ctx, o.span = c.options.Tracer.StartCall(ctx, o.plugin, o.tool, c.Caller.Principal.ID)
	return ctx, o
}

func (o observation) succeeded(result Result) {
	o.count("")
	if result.Replayed {
		o.span.Mark("mortise.replayed")
	}
	o.span.End(nil)
}

func (o observation) failed(failure *fault.Error) {
	o.count(failure.Code)
	o.span.End(failure)
}

func (o observation) count(code fault.Code) {
	o.call.metrics.CountCall(o.plugin, o.tool, time.Since(o.started)-o.call.parked, code)
}

// park counts the call among the waiting ones, and stops its clock.
func (c *call) park() (resume func()) {
	started := time.Now()
	c.metrics.Waiters.Inc()
	return func() {
		c.metrics.Waiters.Dec()
		c.parked += time.Since(started)
	}
}

const countsQuery = `
	SELECT 'people', count(*) FROM principals WHERE kind = 'person' AND enabled
	UNION ALL SELECT 'agents', count(*) FROM principals WHERE kind = 'agent' AND enabled
	UNION ALL SELECT 'open_runs', count(*) FROM runs WHERE state = 'running'
	UNION ALL SELECT 'runs', count(*) FROM runs
	UNION ALL SELECT 'scopes.' || kind, count(*) FROM scopes
		WHERE NOT deleted AND kind NOT IN ('installation', 'account') GROUP BY kind`

// Metrics returns the installation's counts, and this node's for each tool.
func (w *Work) Metrics(ctx context.Context) (*wire.Metrics, error) {
	w.Draft.Volatile = true
	all := &wire.Metrics{
		StartedAt: w.Telemetry.Started.UnixMicro(),
		Counts:    map[string]int64{"ledger_entries": w.Ledger.Head()},
	}
	for _, summary := range w.Telemetry.Summaries() {
		all.Tools = append(all.Tools, &wire.ToolMetrics{
			Tool:              summary.Tool,
			Calls:             summary.Calls,
			Errors:            summary.Errors,
			TotalMicroseconds: summary.Total.Microseconds(),
		})
	}

	err := w.Draft.DB.Read(ctx, database.SQL(countsQuery), func(rows database.Rows) error {
		for rows.Next() {
			var name string
			var count int64
			if err := rows.Scan(&name, &count); err != nil {
				return err
			}
			all.Counts[name] = count
		}
		return nil
	})
	return all, err
}
