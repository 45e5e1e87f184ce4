package call

import (
	"cmp"
	"context"

	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// ShowRun returns a run with its principals named.
func (w *Work) ShowRun(ctx context.Context, run *ledger.Run) (shown *wire.Run, err error) {
	shown = &wire.Run{
		Id:         run.ID,
		Purpose:    run.Purpose,
		State:      run.State,
		Reason:     run.Reason,
		CreatedAt:  run.CreatedAt,
		FinishedAt: run.FinishedAt,
	}
	if shown.Principal, err = w.Directory.Username(ctx, w.Draft, run.PrincipalID); err != nil {
		return nil, err
	}
	shown.Initiator, err = w.Directory.Username(ctx, w.Draft, run.InitiatorID)
	return shown, err
}

// ShowEntry returns as much of a ledger entry as the caller may know.
func (w *Work) ShowEntry(ctx context.Context, entry *ledger.Entry) (shown *wire.Entry, err error) {
	shown = &wire.Entry{
		Sequence: entry.Sequence,
		At:       entry.At,
		Tool:     entry.Tool,
		RunId:    entry.RunID,
		Outcome:  cmp.Or(entry.Refusal, "ok"),
		Summary:  "(in a private scope)",
	}
	if shown.Principal, err = w.Directory.Username(ctx, w.Draft, entry.PrincipalID); err != nil {
		return nil, err
	}
	if shown.Client, err = w.Directory.ClientName(ctx, w.Draft, entry.ClientID); err != nil {
		return nil, err
	}
	known, err := w.Rights.MayKnow(ctx, entry)
	if known {
		shown.Summary, shown.Reference = entry.Summary, entry.Reference
	}
	return shown, err
}

// ShowAll returns what show makes of each item.
func ShowAll[T, S any](ctx context.Context, items []T, show func(context.Context, T) (S, error)) ([]S, error) {
	shown := make([]S, len(items))
	for i, item := range items {
		var err error
		if shown[i], err = show(ctx, item); err != nil {
			return nil, err
		}
	}
	return shown, nil
}
