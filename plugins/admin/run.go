package admin

import "github.com/mortise/mortise/sdk"

type listRunsInput struct {
	Principal string `json:"principal,omitzero" jsonschema:"A username; an agent's is agent-<name>"`
	State     string `json:"state,omitzero" mortise:"enum=running|completed|failed|cancelled"`
	sdk.Backward
}

type listRunsResult struct {
	Runs []sdk.Run `json:"runs"`
	sdk.More
}

func listRuns(tx *sdk.Tx, in listRunsInput) (listRunsResult, error) {
	page, err := tx.Runs(sdk.RunFilter{Principal: in.Principal, State: in.State}, in.Backward)
	return listRunsResult{Runs: page.Items, More: page.More}, err
}

type getRunInput struct {
	RunID string `json:"run_id" mortise:"min=1"`
	sdk.Forward
}

type getRunResult struct {
	Run    sdk.Run     `json:"run"`
	Events []sdk.Entry `json:"events"`
	sdk.More
}

// getRun reads the run and its events from one snapshot, so that they agree.
func getRun(tx *sdk.Tx, in getRunInput) (*getRunResult, error) {
	var runs sdk.Page[sdk.Run]
	var events sdk.Page[sdk.Entry]
	err := tx.Together(func() (err error) {
		runs, err = tx.Runs(sdk.RunFilter{ID: in.RunID}, sdk.Backward{})
		return err
	}, func() (err error) {
		events, err = tx.Entries(sdk.EntryFilter{RunID: in.RunID, OldestFirst: true}, in.Forward)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(runs.Items) == 0 {
		return nil, sdk.Errorf(sdk.NotFound, "no run has the id %.40q", in.RunID)
	}
	return &getRunResult{Run: runs.Items[0], Events: events.Items, More: events.More}, nil
}
