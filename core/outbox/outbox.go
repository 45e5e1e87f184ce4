// Package outbox stores what a call leaves to be done after its commit: a
// request to a registered target, a mail, or a follow-up call. A job commits
// with the call that queued it, so neither exists without the other. Package
// dispatch carries the jobs out.
package outbox

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/core/seal"
)

// The kinds of job.
const (
	HTTP = "http"
	Mail = "mail"
	Call = "call"
)

// The stages of a job, in order. A Call starts at Following, and a job with no
// follow-up skips it.
const (
	Queued    = "queued"
	Sending   = "sending"
	Following = "following"
	Done      = "done"
)

// The outcomes of a job.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	// Unknown means that the request may have reached its target.
	Unknown = "unknown"
	// Dropped means that a mail's recipient could no longer be sent it.
	Dropped = "dropped"
)

// keptFor is how long a finished job stays, for replays and for administrators.
const keptFor = 30 * 24 * time.Hour

// A Job is one row of the outbox.
type Job struct {
	bun.BaseModel `bun:"table:outbox"`

	ID    string `bun:",pk"`
	Kind  string
	Stage string
	// DueAt is when the present stage should next be tried. While Sending, it
	// is when the sender is taken for dead.
	DueAt    int64
	Attempts int

	// These say who queued it, where, and with what role there.
	PrincipalID string
	ClientID    string
	RunID       string
	ScopeID     string
	Private     bool
	Role        string
	Admin       bool
	Gateway     bool

	// Destination is a target's name or a recipient's id.
	Destination string
	FollowUp    string
	// Payload is sealed, and is erased once the job is done.
	Payload string

	Outcome    string
	HTTPStatus int `bun:"http_status"`
	Response   string
	// Reason says why the last sending went wrong, and Setback why the last
	// attempt at the follow-up did.
	Reason  string
	Setback string

	CreatedAt  int64
	FinishedAt int64
}

// A Payload is a job's content.
type Payload struct {
	// Body is the request's. Secrets lists what in it must not come back in
	// the response.
	Body    jsontext.Value `json:"body,omitzero"`
	Secrets []string       `json:"secrets,omitempty"`

	Subject string `json:"subject,omitempty"`
	Text    string `json:"text,omitempty"`
	// Collection and RecordID name what a mail's recipient must be able to read.
	Collection string `json:"collection,omitempty"`
	RecordID   string `json:"record_id,omitempty"`

	// Arguments are the follow-up's.
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// An Outbox holds jobs and the targets that they go to.
type Outbox struct {
	box     *seal.Box
	targets ledger.Cache[struct{}, []*Target]
	// SendsMail is false on an installation with no mail server.
	SendsMail bool
}

// New returns the outbox of an installation.
func New(box *seal.Box) *Outbox {
	return &Outbox{box: box, targets: ledger.NewCache[struct{}, []*Target](1)}
}

// scheduleKey is touched whenever a job's stage or time changes.
var scheduleKey = ledger.KeyOf("outbox")

func jobKey(id string) ledger.Key { return ledger.KeyOf("job", id) }

// Queue stages a new job.
func (o *Outbox) Queue(d *ledger.Draft, job *Job, payload Payload) error {
	plain, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	job.Payload, job.CreatedAt = o.box.Seal(plain, job.ID), d.Now.UnixMicro()
	job.DueAt, job.Stage = max(job.DueAt, job.CreatedAt), Queued
	if job.Kind == Call {
		job.Stage = Following
	}
	d.StageQuery(d.DB.NewInsert().Model(job))
	d.Touch(jobKey(job.ID), scheduleKey)
	return nil
}

// Open returns the payload of a job that is not done.
func (o *Outbox) Open(job *Job) (payload Payload, err error) {
	plain, err := o.box.Open(job.Payload, job.ID)
	if err == nil {
		err = json.Unmarshal(plain, &payload)
	}
	return payload, err
}

// Get returns a job, or nil.
func Get(ctx context.Context, d *ledger.Draft, id string) (*Job, error) {
	d.Depend(jobKey(id))
	return database.One[Job](ctx, d.DB, "id = ?", id)
}

// Save stages a job that the draft has read and changed.
func Save(d *ledger.Draft, job *Job) {
	if job.Stage == Done {
		job.Payload, job.FinishedAt = "", d.Now.UnixMicro()
	}
	d.StageQuery(d.DB.NewUpdate().Model(job).WherePK())
	d.Touch(jobKey(job.ID), scheduleKey)
}

// Next returns the unfinished jobs that are due soonest, leaving out the given
// ones and those in the given lanes.
func Next(ctx context.Context, d *ledger.Draft, limit int64, busyIDs, fullLanes []string) (jobs []*Job, err error) {
	d.Depend(scheduleKey)
	query := d.DB.NewSelect().Model(&jobs).
		Column("id", "kind", "stage", "due_at", "attempts", "destination", "follow_up").
		Where("stage <> 'done'").OrderExpr("due_at").Limit(limit)
	if len(busyIDs) > 0 {
		query.Where("id NOT IN (?)", bun.List(busyIDs))
	}
	if len(fullLanes) > 0 {
		query.Where(laneSQL+" NOT IN (?)", bun.List(fullLanes))
	}
	err = query.Scan(ctx)
	return jobs, err
}

// laneSQL is Lane, for the database.
const laneSQL = `CASE
	WHEN stage <> 'queued' THEN 'call ' || follow_up
	WHEN kind = 'mail' THEN 'mail'
	ELSE 'http ' || destination END`

// Lane names the jobs that a slow one may delay: those for the same target,
// those with the same follow-up, or all mail.
func (job *Job) Lane() string {
	switch {
	case job.Stage != Queued:
		return Call + " " + job.FollowUp
	case job.Kind == Mail:
		return Mail
	}
	return HTTP + " " + job.Destination
}

// Await returns a job once it is done, or as it is when ctx ends. It returns
// nil for a job that has been erased.
func Await(ctx context.Context, l *ledger.Ledger, id string) (*Job, error) {
	for {
		d := l.Draft()
		job, err := Get(context.WithoutCancel(ctx), d, id)
		if job == nil || job.Stage == Done || d.Wait(ctx) != nil {
			return job, err
		}
	}
}

// Troubled returns a page of the jobs that have gone wrong, newest first.
func Troubled(ctx context.Context, d *ledger.Draft, request paging.Request) (paging.Page[*Job], error) {
	d.Depend(scheduleKey)
	query := d.DB.NewSelect().Model((*Job)(nil)).ExcludeColumn("payload", "response").
		Where("reason <> '' OR setback <> ''")
	return paging.Select(ctx, query, request, paging.Order[*Job, string]{
		Query:      "troubled jobs",
		Column:     "id",
		Descending: true,
		Value:      func(job *Job) string { return job.ID },
		Size:       func(job *Job) int { return len(job.Reason) + len(job.Setback) },
	})
}

// EraseOld removes the jobs that finished long before now.
func EraseOld(ctx context.Context, l *ledger.Ledger, now time.Time) error {
	const old = "finished_at <> 0 AND finished_at < ?"
	cutoff := now.Add(-keptFor).UnixMicro()
	return l.Transact(ctx, func(d *ledger.Draft) error {
		found, err := database.One[Job](ctx, d.DB, old, cutoff)
		if found != nil {
			d.Stage(database.SQL("DELETE FROM outbox WHERE "+old, cutoff))
		}
		return err
	})
}
