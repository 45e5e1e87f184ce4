package ledger

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

// The states of a run. Every state but Running is for good.
const (
	Running   = "running"
	Completed = "completed"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// abandonedAfter is how long a run may go without an event.
const abandonedAfter = 24 * time.Hour

// A Run is one piece of a principal's work. Its events are the entries that
// name it.
type Run struct {
	bun.BaseModel `bun:"table:runs"`

	ID          string
	Sequence    int64
	PrincipalID string
	InitiatorID string
	Purpose     string
	State       string
	// Reason says why the server closed the run, if it did.
	Reason     string
	CreatedAt  int64
	FinishedAt int64
}

// Runs starts, finds and closes runs.
type Runs struct {
	cache Cache[string, *Run]
}

// NewRuns returns the runs of an installation.
func NewRuns() *Runs { return &Runs{cache: NewCache[string, *Run](8192)} }

func runKey(id string) Key { return KeyOf("run", id) }

// cancelKey is touched when all of a principal's runs are cancelled at once.
func cancelKey(principalID string) Key { return KeyOf("runs cancelled", principalID) }

// Get returns a run, or nil.
func (r *Runs) Get(ctx context.Context, d *Draft, id string) (*Run, error) {
	if !wire.IsID(id) {
		return nil, nil
	}
	return r.cache.Get(d, id, func() (*Run, error) {
		d.Depend(runKey(id))
		run, err := database.One[Run](ctx, d.DB, "id = ?", id)
		if run != nil {
			d.Depend(cancelKey(run.PrincipalID))
		}
		return run, err
	})
}

// Start stages a new run and returns its id.
func (r *Runs) Start(d *Draft, principalID, purpose string) string {
	id := d.NewID()
	d.Stage(database.SQL(`INSERT INTO runs
		(id, sequence, principal_id, initiator_id, purpose, state, reason, created_at, finished_at)
		VALUES (?, ?, ?, ?, ?, ?, '', ?, 0)`,
		id, sequenceOf{d}, principalID, principalID, purpose, Running, d.Now.UnixMicro()))
	d.Touch(runKey(id))
	d.Effect("started run", id)
	return id
}

// Finish stages the end of a run that the draft has found running.
func (r *Runs) Finish(d *Draft, id, state, reason string) {
	d.Stage(database.SQL("UPDATE runs SET state = ?, reason = ?, finished_at = ? WHERE id = ?",
		state, reason, d.Now.UnixMicro(), id))
	d.Touch(runKey(id))
	d.Effect("finished the run as", state)
}

// CancelAll stages the end of every run that a principal has open at the commit.
func (r *Runs) CancelAll(d *Draft, principalID, reason string) {
	d.Stage(database.SQL("UPDATE runs SET state = ?, reason = ?, finished_at = ? WHERE state = ? AND principal_id = ?",
		Cancelled, reason, d.Now.UnixMicro(), Running, principalID))
	d.Touch(cancelKey(principalID))
}

// A RunFilter selects runs. An empty field selects all.
type RunFilter struct {
	PrincipalID string
	State       string
}

// List returns a page of runs, newest first.
func (r *Runs) List(
	ctx context.Context,
	d *Draft,
	filter RunFilter,
	request paging.Request,
) (paging.Page[*Run], error) {
	d.Volatile = true
	query := d.DB.NewSelect().Model((*Run)(nil))
	if filter.PrincipalID != "" {
		query.Where("principal_id = ?", filter.PrincipalID)
	}
	if filter.State != "" {
		query.Where("state = ?", filter.State)
	}
	return paging.Select(ctx, query, request, paging.Order[*Run, int64]{
		Query:      []any{"runs", filter},
		Column:     "sequence",
		Descending: true,
		Value:      func(run *Run) int64 { return run.Sequence },
		Size:       func(run *Run) int { return len(run.Purpose) },
	})
}

// FailAbandoned fails the runs that have had no event in the day before now.
func (r *Runs) FailAbandoned(ctx context.Context, l *Ledger, now time.Time) error {
	cutoff := now.Add(-abandonedAfter).UnixMicro()
	var ids []string
	err := l.Draft().DB.NewSelect().Table("runs").Column("id").
		Where("state = ? AND created_at < ?", Running, cutoff).
		Where(`coalesce((SELECT at FROM ledger WHERE run_id = runs.id AND run_id <> ''
			ORDER BY ledger.sequence DESC LIMIT 1), 0) < ?`, cutoff).
		Scan(ctx, &ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := l.Transact(ctx, func(d *Draft) error {
			run, err := r.Get(ctx, d, id)
			if err != nil || run.State != Running {
				return err
			}
			d.Entry = Entry{Tool: "runs.abandon", RunID: id}
			r.Finish(d, id, Failed, "abandoned: no activity for a day")
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
