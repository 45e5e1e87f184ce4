package main

import (
	"net/http"
	"net/url"
	"strconv"
	"time"
)

type approvalsCommands struct {
	List    approvalsListCommand    `cmd:"" default:"withargs" help:"List the calls that wait for you, newest first."`
	Show    approvalsShowCommand    `cmd:"" help:"Show a call, with its exact arguments."`
	Approve approvalsApproveCommand `cmd:"" help:"Let a call run once, when its agent repeats it."`
	Deny    approvalsDenyCommand    `cmd:"" help:"Refuse a call for good."`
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

type approvalList struct {
	Approvals []approval `json:"approvals"`
}

type oneApproval struct {
	Approval approval `json:"approval"`
}

type approvalsListCommand struct {
	Settled bool `help:"List those that no longer wait instead."`
}

// Run leaves the arguments out, since a part of them could mislead.
func (c *approvalsListCommand) Run(api *client, out *printer) error {
	filter := url.Values{"settled": {strconv.FormatBool(c.Settled)}}
	answer, err := api.list(listing{path: "/approvals", filter: filter, items: "approvals", cursor: "before"})
	return show(out, answer, err, func(list approvalList) {
		var rows [][]string
		for _, a := range list.Approvals {
			rows = append(rows, []string{a.ID, a.Agent, a.Tool, a.State, moment(a.CreatedAt), a.DecidedBy})
		}
		out.table([]string{"ID", "AGENT", "TOOL", "STATE", "ASKED", "DECIDED BY"}, rows, "There are none.")
		if len(rows) > 0 && !c.Settled {
			out.note("See a call's arguments with: mortise approvals show ID")
		}
	})
}

type approvalsShowCommand struct {
	ID string `arg:"" help:"The approval's id."`
}

func (c *approvalsShowCommand) Run(api *client, out *printer) error {
	answer, err := api.get(route("/approvals/%s", c.ID))
	return show(out, answer, err, func(shown oneApproval) {
		a := shown.Approval
		for _, field := range [][2]string{
			{"Approval:", a.ID},
			{"Agent:", a.Agent},
			{"Tool:", a.Tool},
			{"Run:", a.RunID},
			{"State:", a.State},
			{"Decided by:", a.DecidedBy},
			{"Asked:", moment(a.CreatedAt)},
			{"Expires:", moment(a.ExpiresAt)},
			{"Arguments:", a.Arguments},
		} {
			if field[1] != "" {
				out.line("%-12s %s", field[0], field[1])
			}
		}
	})
}

type approvalsApproveCommand struct {
	ID string `arg:"" help:"The approval's id."`
}

func (c *approvalsApproveCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route("/approvals/%s/approve", c.ID), nil)
	return show(out, answer, err, func(decided oneApproval) {
		a := decided.Approval
		out.line("Approved. %s runs once, if %s repeats the call by %s.", a.Tool, a.Agent, moment(a.ExpiresAt))
	})
}

type approvalsDenyCommand struct {
	ID string `arg:"" help:"The approval's id."`
}

func (c *approvalsDenyCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route("/approvals/%s/deny", c.ID), nil)
	return show(out, answer, err, func(decided oneApproval) {
		out.line("Denied. This call of %s by %s will never run.", decided.Approval.Tool, decided.Approval.Agent)
	})
}
