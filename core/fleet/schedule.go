package fleet

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

// shiftSlack is how long a shift may outlast its tool's timeout, before it is
// taken for that of a node that died.
const shiftSlack = 10 * time.Second

// A shift is the latest run of a schedule. Whichever node writes it for an
// interval makes the call, and none can while it is busy, so that runs never
// overlap. Times are in microseconds.
type shift struct {
	bun.BaseModel `bun:"table:schedules"`

	Plugin, Tool string
	// Due is the start of the interval.
	Due       int64
	Holder    string
	BusyUntil int64
	// These are of the last run that ended. An outcome is "ok" or an error code.
	EndedAt         int64
	Outcome, Reason string
}

func checkSchedules(all *catalog.Catalog, manifest *wire.Manifest) error {
	var seen []*catalog.Tool
	for _, schedule := range manifest.Schedules {
		tool := all.Tool(schedule.Tool)
		switch {
		case tool == nil || tool.Name != schedule.Tool || tool.Plugin != manifest.Name || !tool.Mutates:
			return fmt.Errorf("it schedules %.80q, which is not the versioned name of one of its own mutations",
				schedule.Tool)
		case schedule.EverySeconds == 0:
			return fmt.Errorf("the runs of %s must be at least one second apart", tool.Name)
		case slices.Contains(seen, tool):
			return fmt.Errorf("it schedules %s twice", tool.Name)
		}
		seen = append(seen, tool)
	}
	return nil
}

// setTimers replaces the timers of all schedules. A run under way goes on.
func (f *Fleet) setTimers(members roster) {
	f.stopTimers()
	ctx, stop := context.WithCancel(f.lifetime)
	f.stopTimers = stop
	for _, m := range members {
		if m.process == nil || m.grants.AgentID == "" {
			continue
		}
		for _, schedule := range m.process.Manifest().Schedules {
			tool := f.pipeline.Catalog().Tool(schedule.Tool)
			f.workers.Go(func() { f.keepTime(ctx, m, tool, time.Duration(schedule.EverySeconds)*time.Second) })
		}
	}
}

// keepTime offers to run the present interval and each later one. Those that
// pass during a run, or while no node is up, are not made up for.
func (f *Fleet) keepTime(ctx context.Context, m *member, tool *catalog.Tool, every time.Duration) {
	for ctx.Err() == nil {
		err := f.runShift(context.WithoutCancel(ctx), m, tool, time.Now().Truncate(every))
		pause := time.Until(time.Now().Truncate(every).Add(every))
		if err != nil {
			f.options.Log.Warn("a schedule's state could not be stored", "tool", tool.Name, "cause", err)
			pause = retryInterval
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (f *Fleet) runShift(ctx context.Context, m *member, tool *catalog.Tool, due time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, tool.Timeout+shiftSlack)
	defer cancel()
	holder := rand.Text()
	if taken, err := f.takeShift(ctx, tool, due, holder); !taken {
		return err
	}
	outcome, reason := "ok", ""
	if err := f.pipeline.Scheduled(ctx, m.grants.AgentID, tool.Name, m.argumentsFor(tool), due); err != nil {
		failure := fault.From(err)
		outcome, reason = string(failure.Code), storable(f.censor.blank(failure.Message))
		f.options.Log.Warn("a scheduled call failed", "tool", tool.Name, "code", outcome, "reason", reason)
	}
	return f.write(ctx, database.SQL(
		`UPDATE schedules SET busy_until = 0, ended_at = ?, outcome = ?, reason = ? WHERE tool = ? AND holder = ?`,
		time.Now().UnixMicro(), outcome, reason, tool.Name, holder))
}

// storable returns the start of a plugin's text, in a form that both databases take.
func storable(text string) string {
	return fmt.Sprintf("%.500s", strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), ""))
}

// takeShift reports whether the holder now has an interval to itself, until ctx ends.
func (f *Fleet) takeShift(ctx context.Context, tool *catalog.Tool, due time.Time, holder string) (bool, error) {
	deadline, _ := ctx.Deadline()
	err := f.write(ctx, database.SQL(`
		INSERT INTO schedules (tool, plugin, due, holder, busy_until, ended_at, outcome, reason)
		VALUES (?, ?, ?, ?, ?, 0, '', '')
		ON CONFLICT (tool) DO UPDATE SET due = excluded.due, holder = excluded.holder, busy_until = excluded.busy_until
		WHERE schedules.due < excluded.due AND schedules.busy_until < ?`,
		tool.Name, tool.Plugin, due.UnixMicro(), holder, deadline.UnixMicro(), time.Now().UnixMicro()))
	if err != nil {
		return false, err
	}
	shifts := f.stores.Ledger.Draft().DB.NewSelect().Model((*shift)(nil))
	return shifts.Where("tool = ? AND holder = ?", tool.Name, holder).Exists(ctx)
}

// write commits a statement that changes no right, and so needs no entry.
func (f *Fleet) write(ctx context.Context, statement database.Statement) error {
	return f.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		d.Stage(statement)
		return nil
	})
}

// argumentsFor returns the settings that are named like a tool's arguments.
// Secrets are left out, since an error may quote an argument.
func (m *member) argumentsFor(tool *catalog.Tool) schema.Arguments {
	// Parsing makes a copy that the pipeline may change.
	arguments, _ := schema.Parse(m.settings.values.JSON())
	secrets := m.settings.secrets(m.process.Manifest())
	for name := range arguments {
		if !tool.Input.Has(name) || slices.Contains(secrets, name) {
			delete(arguments, name)
		}
	}
	if tool.Destructive {
		arguments[catalog.ConfirmArgument] = true // The operator has approved the schedule.
	}
	return arguments
}
