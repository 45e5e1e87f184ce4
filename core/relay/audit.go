package relay

import (
	"context"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/sdk/wire"
)

// auditing checks the permission to audit, and returns the id of the principal
// with a name, if one is given.
func (x *exchange) auditing(ctx context.Context, name string) (string, error) {
	if err := x.Rights.Permits(x.plugin.Manifest, wire.Permission_PERMISSION_AUDIT); err != nil || name == "" {
		return "", err
	}
	principal, err := x.Directory.Find(ctx, x.Draft, name)
	if principal == nil && err == nil {
		principal, err = x.Directory.Require(ctx, x.Draft, identity.Agent, name)
	}
	if fault.Is(err, fault.NotFound) {
		return "", fault.New(fault.NotFound, "there is no person or agent %.80q", name)
	}
	if err != nil {
		return "", err
	}
	return principal.ID, nil
}

func (x *exchange) findEntries(ctx context.Context, find *wire.FindEntries) (*wire.Answer, error) {
	principalID, err := x.auditing(ctx, find.Principal)
	if err != nil {
		return nil, err
	}
	filter := ledger.EntryFilter{
		PrincipalID: principalID,
		Tool:        find.Tool,
		RunID:       find.RunId,
		Outcome:     find.Outcome,
		Since:       find.Since,
		Until:       find.Until,
		OldestFirst: find.OldestFirst,
	}
	if tool := x.Catalog.Tool(find.Tool); tool != nil {
		filter.Tool = tool.Name
	}
	page, err := ledger.Entries(ctx, x.Draft, filter, pageRequest(find.Paging))
	if err != nil {
		return nil, err
	}
	answer := paged(page)
	answer.Entries, err = call.ShowAll(ctx, page.Items, x.ShowEntry)
	return answer, err
}

func (x *exchange) findRuns(ctx context.Context, find *wire.FindRuns) (*wire.Answer, error) {
	principalID, err := x.auditing(ctx, find.Principal)
	if err != nil {
		return nil, err
	}
	var page paging.Page[*ledger.Run]
	if find.Id == "" {
		filter := ledger.RunFilter{PrincipalID: principalID, State: find.State}
		page, err = x.Runs.List(ctx, x.Draft, filter, pageRequest(find.Paging))
	} else {
		var run *ledger.Run
		if run, err = x.Runs.Get(ctx, x.Draft, find.Id); run != nil {
			page.Items = append(page.Items, run)
		}
	}
	if err != nil {
		return nil, err
	}
	answer := paged(page)
	answer.Runs, err = call.ShowAll(ctx, page.Items, x.ShowRun)
	return answer, err
}

func (x *exchange) getMetrics(ctx context.Context) (*wire.Answer, error) {
	if _, err := x.auditing(ctx, ""); err != nil {
		return nil, err
	}
	metrics, err := x.Metrics(ctx)
	return &wire.Answer{Metrics: metrics}, err
}
