package call

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/sdk/wire"
)

// metrics counts this node's calls.
type metrics struct {
	started time.Time
	// tools holds a *toolMetrics for each versioned name.
	tools sync.Map
}

type toolMetrics struct{ calls, errors, microseconds atomic.Int64 }

func (m *metrics) count(tool *catalog.Tool, started time.Time, err error) {
	if tool == nil {
		return
	}
	stored, found := m.tools.Load(tool.Name)
	if !found {
		stored, _ = m.tools.LoadOrStore(tool.Name, &toolMetrics{})
	}
	counts := stored.(*toolMetrics)
	counts.calls.Add(1)
	counts.microseconds.Add(time.Since(started).Microseconds())
	if err != nil {
		counts.errors.Add(1)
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
		StartedAt: w.metrics.started.UnixMicro(),
		Counts:    map[string]int64{"ledger_entries": w.Ledger.Head()},
	}
	for name, stored := range w.metrics.tools.Range {
		counts := stored.(*toolMetrics)
		all.Tools = append(all.Tools, &wire.ToolMetrics{
			Tool:              name.(string),
			Calls:             counts.calls.Load(),
			Errors:            counts.errors.Load(),
			TotalMicroseconds: counts.microseconds.Load(),
		})
	}
	slices.SortFunc(all.Tools, func(a, b *wire.ToolMetrics) int { return strings.Compare(a.Tool, b.Tool) })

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
