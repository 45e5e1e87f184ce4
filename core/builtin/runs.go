package builtin

import (
	"context"
	"strings"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
)

func addRunTools(s *set) {
	add(s, tool{
		name:        "runs.start.v1",
		portable:    "start_run",
		title:       "Start a run",
		mutates:     true,
		description: "Open a run for a piece of work. Pass its run_id with each change, to record it there.",
	}, startRun)
	add(s, tool{
		name:        "runs.record.v1",
		portable:    "record_run",
		title:       "Add a note to a run",
		mutates:     true,
		description: "Note a finding or an outside effect in your open run. Changes made here need no note.",
	}, recordRun)
	add(s, tool{
		name: "runs.finish.v1", portable: "finish_run", title: "Finish a run", mutates: true,
		description: "Close your run for good.",
	}, finishRun)
	add(s, tool{
		name: "runs.list.v1", portable: "list_runs", title: "List your runs",
		description: "List your own runs, newest first.",
	}, listOwnRuns)
	add(s, tool{
		name: "runs.get.v1", portable: "get_run", title: "Read a run",
		description: "Read one of your runs and its events, oldest first, such as to resume it.",
	}, getOwnRun)
}

type runState struct {
	RunID string `json:"run_id"`
	State string `json:"state"`
}

type startRunInput struct {
	Purpose string `json:"purpose" mortise:"min=1,max=2000" jsonschema:"What the work is for. Not your reasoning."`
}

func startRun(_ context.Context, w *call.Work, in startRunInput) (runState, error) {
	if strings.TrimSpace(in.Purpose) == "" {
		return runState{}, fault.New(fault.InvalidArgument, "purpose must not be blank")
	}
	id := w.Runs.Start(w.Draft, w.Caller.Principal.ID, in.Purpose)
	if w.Run == nil {
		w.Draft.Entry.RunID = id
	}
	return runState{RunID: id, State: ledger.Running}, nil
}

type recordRunInput struct {
	RunID          string `json:"run_id" mortise:"min=1"`
	Summary        string `json:"summary" mortise:"min=1,max=2000"`
	NotificationID string `json:"notification_id,omitempty" jsonschema:"The notification that this is about"`
}

func recordRun(ctx context.Context, w *call.Work, in recordRunInput) (runState, error) {
	if strings.TrimSpace(in.Summary) == "" {
		return runState{}, fault.New(fault.InvalidArgument, "summary must not be blank")
	}
	if in.NotificationID != "" {
		if err := requireRecord(ctx, w, in.NotificationID); err != nil {
			return runState{}, err
		}
	}
	w.Draft.Entry.Summary, w.Draft.Entry.Reference = in.Summary, in.NotificationID
	return runState{RunID: w.Run.ID, State: w.Run.State}, nil
}

// requireRecord checks that the caller may read a record with an id, in any
// plugin's collection of notifications.
func requireRecord(ctx context.Context, w *call.Work, id string) error {
	for _, collection := range w.Catalog.Collections() {
		if collection.Name != "notifications" {
			continue
		}
		if record, err := w.Records.Get(ctx, collection, id); record != nil || err != nil {
			return err
		}
	}
	return access.NotFound("notification", id)
}

type finishRunInput struct {
	RunID string `json:"run_id" mortise:"min=1"`
	State string `json:"state" mortise:"enum=completed|failed|cancelled"`
}

func finishRun(_ context.Context, w *call.Work, in finishRunInput) (runState, error) {
	w.Runs.Finish(w.Draft, w.Run.ID, in.State, "")
	return runState{RunID: w.Run.ID, State: in.State}, nil
}

type run struct {
	ID         string    `json:"id"`
	Principal  string    `json:"principal"`
	Initiator  string    `json:"initiator"`
	Purpose    string    `json:"purpose"`
	State      string    `json:"state"`
	Reason     string    `json:"reason,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

func showRun(ctx context.Context, w *call.Work, stored *ledger.Run) (run, error) {
	shown, err := w.ShowRun(ctx, stored)
	if err != nil {
		return run{}, err
	}
	return run{
		ID:         shown.Id,
		Principal:  shown.Principal,
		Initiator:  shown.Initiator,
		Purpose:    shown.Purpose,
		State:      shown.State,
		Reason:     shown.Reason,
		CreatedAt:  moment(shown.CreatedAt),
		FinishedAt: moment(shown.FinishedAt),
	}, nil
}

// RunFilter asks for a page of somebody's runs.
type RunFilter struct {
	State string `json:"state,omitempty" mortise:"enum=running|completed|failed|cancelled"`
	Backward
}

type runList struct {
	Runs []run `json:"runs"`
	More
}

func listOwnRuns(ctx context.Context, w *call.Work, in RunFilter) (runList, error) {
	return listRuns(ctx, w, w.Caller.Principal.ID, in)
}

func listRuns(ctx context.Context, w *call.Work, principalID string, in RunFilter) (runList, error) {
	page, err := w.Runs.List(ctx, w.Draft, ledger.RunFilter{PrincipalID: principalID, State: in.State}, in.request())
	if err != nil {
		return runList{}, err
	}
	runs, err := call.ShowAll(ctx, page.Items,
		func(ctx context.Context, r *ledger.Run) (run, error) { return showRun(ctx, w, r) })
	return runList{Runs: runs, More: more(page)}, err
}

type event struct {
	Sequence       int64     `json:"sequence"`
	Tool           string    `json:"tool"`
	Summary        string    `json:"summary"`
	NotificationID string    `json:"notification_id,omitempty"`
	CreatedAt      time.Time `json:"created_at"`
}

type runHistory struct {
	Run    run     `json:"run"`
	Events []event `json:"events"`
	More
}

type getRunInput struct {
	RunID string `json:"run_id"`
	Forward
}

func getOwnRun(ctx context.Context, w *call.Work, in getRunInput) (runHistory, error) {
	stored, err := w.OwnRun(ctx, in.RunID)
	if err != nil {
		return runHistory{}, err
	}
	return history(ctx, w, stored, in.request())
}

func history(
	ctx context.Context,
	w *call.Work,
	stored *ledger.Run,
	request paging.Request,
) (result runHistory, err error) {
	if result.Run, err = showRun(ctx, w, stored); err != nil {
		return result, err
	}
	page, err := ledger.Entries(ctx, w.Draft, ledger.EntryFilter{RunID: stored.ID, OldestFirst: true}, request)
	if err != nil {
		return result, err
	}
	entries, err := call.ShowAll(ctx, page.Items, w.ShowEntry)
	for _, entry := range entries {
		result.Events = append(result.Events, event{
			Sequence:       entry.Sequence,
			Tool:           entry.Tool,
			Summary:        entry.Summary,
			NotificationID: entry.Reference,
			CreatedAt:      moment(entry.At),
		})
	}
	result.More = more(page)
	return result, err
}
