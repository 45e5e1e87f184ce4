package sdk

import (
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// An Entry is one commit, or one refusal, in the ledger.
type Entry struct {
	Sequence  int64     `json:"sequence"`
	CreatedAt time.Time `json:"created_at"`
	// Principal is a username.
	Principal string `json:"principal"`
	Client    string `json:"client,omitzero"`
	Tool      string `json:"tool"`
	RunID     string `json:"run_id,omitzero"`
	// Outcome is "ok", or the error code of a refusal.
	Outcome string `json:"outcome"`
	Summary string `json:"summary"`
	// Reference is the id of the record that a runs.record.v1 entry names.
	Reference string `json:"reference,omitzero"`
}

// An EntryFilter narrows [Tx.Entries].
type EntryFilter struct {
	// Principal is a username or an id.
	Principal string
	// Tool is either of a tool's names.
	Tool  string
	RunID string
	// Outcome is "ok", "refused", or the error code of a refusal.
	Outcome     string
	Since       time.Time
	Until       time.Time
	OldestFirst bool
}

// Entries lists the ledger, by default newest first. It needs [Audit].
func (tx *Tx) Entries(filter EntryFilter, paging Paging) (Page[Entry], error) {
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Entries{Entries: &wire.FindEntries{
		Principal:   filter.Principal,
		Tool:        filter.Tool,
		RunId:       filter.RunID,
		Outcome:     filter.Outcome,
		Since:       timeToWire(filter.Since),
		Until:       timeToWire(filter.Until),
		OldestFirst: filter.OldestFirst,
		Paging:      paging.toWire(),
	}}})
	return pageOf(answer, Map(answer.GetEntries(), entryFromWire)), err
}

func entryFromWire(e *wire.Entry) Entry {
	return Entry{
		Sequence:  e.GetSequence(),
		CreatedAt: timeFromWire(e.GetAt()),
		Principal: e.GetPrincipal(),
		Client:    e.GetClient(),
		Tool:      e.GetTool(),
		RunID:     e.GetRunId(),
		Outcome:   e.GetOutcome(),
		Summary:   e.GetSummary(),
		Reference: e.GetReference(),
	}
}

// A Run is a piece of work that mutations are attributed to.
type Run struct {
	ID string `json:"id"`
	// Principal and Initiator are usernames.
	Principal string `json:"principal"`
	Initiator string `json:"initiator"`
	Purpose   string `json:"purpose"`
	State     string `json:"state"`
	// Reason says why the core closed it, if it did.
	Reason     string    `json:"reason,omitzero"`
	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// A RunFilter narrows [Tx.Runs].
type RunFilter struct {
	ID string
	// Principal is a username or an id.
	Principal string
	State     string
}

// Runs lists everybody's runs, newest first. It needs [Audit].
func (tx *Tx) Runs(filter RunFilter, paging Paging) (Page[Run], error) {
	find := &wire.FindRuns{Id: filter.ID, Principal: filter.Principal, State: filter.State, Paging: paging.toWire()}
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Runs{Runs: find}})
	return pageOf(answer, Map(answer.GetRuns(), runFromWire)), err
}

func runFromWire(r *wire.Run) Run {
	return Run{
		ID:         r.GetId(),
		Principal:  r.GetPrincipal(),
		Initiator:  r.GetInitiator(),
		Purpose:    r.GetPurpose(),
		State:      r.GetState(),
		Reason:     r.GetReason(),
		CreatedAt:  timeFromWire(r.GetCreatedAt()),
		FinishedAt: timeFromWire(r.GetFinishedAt()),
	}
}

// Metrics are counts of the installation, and of one node's calls.
type Metrics struct {
	// Counts has keys such as "people", "open_runs" and "scopes.channel".
	Counts map[string]int64 `json:"counts"`
	// Tools covers this node since StartedAt.
	Tools     []ToolMetrics `json:"tools"`
	StartedAt time.Time     `json:"started_at"`
}

// ToolMetrics count the calls of one tool.
type ToolMetrics struct {
	Tool              string `json:"tool"`
	Calls             int64  `json:"calls"`
	Errors            int64  `json:"errors"`
	TotalMicroseconds int64  `json:"total_microseconds"`
}

// Metrics returns the present metrics. It needs [Audit].
func (tx *Tx) Metrics() (Metrics, error) {
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Metrics{Metrics: &wire.GetMetrics{}}})
	metrics := answer.GetMetrics()
	return Metrics{
		Counts:    metrics.GetCounts(),
		Tools:     Map(metrics.GetTools(), toolMetricsFromWire),
		StartedAt: timeFromWire(metrics.GetStartedAt()),
	}, err
}

func toolMetricsFromWire(t *wire.ToolMetrics) ToolMetrics {
	return ToolMetrics{
		Tool:              t.GetTool(),
		Calls:             t.GetCalls(),
		Errors:            t.GetErrors(),
		TotalMicroseconds: t.GetTotalMicroseconds(),
	}
}
