package builtin

import (
	"cmp"
	"context"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/approval"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/internal/inert"
)

func addApprovalTools(s *set) {
	add(s, tool{
		name: "approvals.list.v1", route: "GET /approvals", personal: true,
		title: "List approvals", description: "List the calls that wait for your decision, newest first.",
	}, listApprovals)
	add(s, tool{
		name: "approvals.get.v1", route: "GET /approvals/{id}", personal: true,
		title: "Read an approval", description: "Read a call that waits for your decision, or what became of it.",
	}, getApproval)
	add(s, tool{
		name: "approvals.approve.v1", route: "POST /approvals/{id}/approve", mutates: true, personal: true,
		title: "Approve a call", description: "Let the call run, once, when its agent repeats it within a day.",
	}, decider(approval.Approved))
	add(s, tool{
		name: "approvals.deny.v1", route: "POST /approvals/{id}/deny", mutates: true, personal: true,
		title: "Deny a call", description: "Refuse the call for good, even after approving it, if it has not run.",
	}, decider(approval.Denied))
}

type shownApproval struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Tool  string `json:"tool"`
	RunID string `json:"run_id,omitempty"`
	State string `json:"state" jsonschema:"pending, approved, denied, expired or used"`
	// Arguments is text, so that no reader rounds a number or hides a character.
	Arguments string    `json:"arguments,omitempty" jsonschema:"The exact JSON, while it is pending"`
	DecidedBy string    `json:"decided_by,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

func showApproval(ctx context.Context, w *call.Work, a *approval.Approval) (shown shownApproval, err error) {
	arguments, err := a.Arguments(w.Box, w.Draft.Now)
	if err != nil {
		return shown, err
	}
	shown = shownApproval{
		ID:        a.ID,
		Tool:      a.Tool,
		RunID:     a.RunID,
		State:     a.StateAt(w.Draft.Now),
		Arguments: inert.Escape(string(arguments)),
		CreatedAt: moment(a.CreatedAt),
		ExpiresAt: moment(a.ExpiresAt),
	}
	if shown.Agent, err = w.Directory.Username(ctx, w.Draft, a.PrincipalID); err != nil {
		return shown, err
	}
	shown.DecidedBy, err = w.Directory.Username(ctx, w.Draft, a.DecidedBy)
	return shown, err
}

type listApprovalsInput struct {
	Settled bool `json:"settled,omitempty" jsonschema:"List those that no longer wait instead"`
	Backward
}

type approvalList struct {
	Approvals []shownApproval `json:"approvals"`
	More
}

func listApprovals(ctx context.Context, w *call.Work, in listApprovalsInput) (list approvalList, err error) {
	filter := approval.Filter{OwnerID: access.DecidesFor(w.Caller), Settled: in.Settled}
	page, err := approval.List(ctx, w.Draft, filter, in.request())
	if err != nil {
		return list, err
	}
	list.More = more(page)
	list.Approvals, err = call.ShowAll(
		ctx,
		page.Items,
		func(ctx context.Context, a *approval.Approval) (shownApproval, error) {
			return showApproval(ctx, w, a)
		},
	)
	return list, err
}

// decidable returns an approval that is the caller's to decide.
func decidable(ctx context.Context, w *call.Work, id string) (*approval.Approval, error) {
	a, err := approval.Get(ctx, w.Draft, id)
	if a == nil {
		return nil, cmp.Or(err, access.NotFound("approval", id))
	}
	agent, err := w.Directory.Get(ctx, w.Draft, a.PrincipalID)
	if err != nil {
		return nil, err
	}
	if owner := access.DecidesFor(w.Caller); owner != "" && owner != agent.OwnerID {
		return nil, access.NotFound("approval", id)
	}
	return a, nil
}

type approvalResult struct {
	Approval shownApproval `json:"approval"`
}

func getApproval(ctx context.Context, w *call.Work, in Identified) (result approvalResult, err error) {
	a, err := decidable(ctx, w, in.ID)
	if err == nil {
		result.Approval, err = showApproval(ctx, w, a)
	}
	return result, err
}

func decider(decision string) func(context.Context, *call.Work, Identified) (approvalResult, error) {
	return func(ctx context.Context, w *call.Work, in Identified) (result approvalResult, err error) {
		a, err := decidable(ctx, w, in.ID)
		if err != nil {
			return result, err
		}
		switch state := a.StateAt(w.Draft.Now); state {
		case decision:
		case approval.Pending, approval.Approved:
			a.DecidedBy, w.Draft.Entry.RunID = w.Caller.Principal.ID, cmp.Or(w.Draft.Entry.RunID, a.RunID)
			approval.Settle(w.Draft, a, decision)
		default:
			return result, fault.New(fault.Conflict, "approval %s is already %s", a.ID, state)
		}
		result.Approval, err = showApproval(ctx, w, a)
		return result, err
	}
}
