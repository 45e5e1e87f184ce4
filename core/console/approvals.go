package console

import (
	"strconv"
	"time"

	"github.com/a-h/templ"
)

const (
	approvalsPath = "/approvals"
	approvalsTool = "approvals.list.v1"
	// mostCounted keeps the count in the menu cheap, since every page has it.
	mostCounted = "20"
)

var (
	approveCall = &action{
		name: "approve-call",
		tool: "approvals.approve.v1",
		done: "The call is approved. It runs once, when the agent repeats it.",
	}
	denyCall = &action{name: "deny-call", tool: "approvals.deny.v1", done: "The call is denied, and will never run."}

	approvalTones = map[string]tone{"approved": busyTone, "used": goodTone, "denied": badTone, "expired": neutralTone}
)

func approvalPages() []page {
	return []page{{
		path:    approvalsPath,
		tool:    approvalsTool,
		menu:    menuEntry{label: "Approvals", icon: approvalIcon, waiting: countApprovals},
		show:    showApprovals,
		actions: []*action{approveCall, denyCall},
	}}
}

type approval struct {
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	Tool      string    `json:"tool"`
	RunID     string    `json:"run_id"`
	State     string    `json:"state"`
	Arguments string    `json:"arguments"`
	DecidedBy string    `json:"decided_by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (a approval) subject() string { return a.Tool + " for " + a.Agent }

type approvalList struct {
	Approvals []approval `json:"approvals"`
	More
}

func showApprovals(v *visit) (templ.Component, error) {
	settled := v.query("settled") == "true"
	filter := texts{"settled": strconv.FormatBool(settled), "before": v.cursor()}
	list, err := read[approvalList](v, approvalsTool, filter)
	return v.approvalsPage(list, settled), err
}

// countApprovals shows nothing if it fails, so that it spoils no other page.
func countApprovals(v *visit) string {
	list, err := read[approvalList](v, approvalsTool, texts{"limit": mostCounted})
	switch {
	case err != nil || len(list.Approvals) == 0:
		return ""
	case list.HasMore:
		return strconv.Itoa(len(list.Approvals)) + "+"
	default:
		return strconv.Itoa(len(list.Approvals))
	}
}
