package main

import (
	"strconv"
	"time"
)

type runsCommands struct {
	List runsListCommand `cmd:"" default:"withargs" help:"List an agent's runs, newest first."`
	Show runsShowCommand `cmd:"" help:"Show a run and its effects, oldest first."`
}

type agentRun struct {
	ID         string    `json:"id"`
	Principal  string    `json:"principal"`
	Purpose    string    `json:"purpose"`
	State      string    `json:"state"`
	Reason     string    `json:"reason"`
	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at"`
}

func (r agentRun) outcome() string {
	if r.Reason == "" {
		return r.State
	}
	return r.State + " (" + r.Reason + ")"
}

type runList struct {
	Runs []agentRun `json:"runs"`
}

type runHistory struct {
	Run    agentRun `json:"run"`
	Events []struct {
		Sequence  int64     `json:"sequence"`
		Tool      string    `json:"tool"`
		Summary   string    `json:"summary"`
		CreatedAt time.Time `json:"created_at"`
	} `json:"events"`
}

type runsListCommand struct {
	Agent string `arg:"" help:"The agent's name."`
}

func (c *runsListCommand) Run(api *client, out *printer) error {
	answer, err := api.list(listing{path: route("/agents/%s/runs", c.Agent), items: "runs", cursor: "before"})
	return show(out, answer, err, func(list runList) {
		var rows [][]string
		for _, r := range list.Runs {
			rows = append(rows, []string{r.ID, r.outcome(), moment(r.CreatedAt), moment(r.FinishedAt), r.Purpose})
		}
		out.table([]string{"ID", "STATE", "STARTED", "FINISHED", "PURPOSE"}, rows, c.Agent+" has started no runs.")
	})
}

type runsShowCommand struct {
	ID string `arg:"" help:"The run's id."`
}

func (c *runsShowCommand) Run(api *client, out *printer) error {
	answer, err := api.list(listing{path: route("/agents/runs/%s/events", c.ID), items: "events", cursor: "after"})
	return show(out, answer, err, func(history runHistory) {
		out.line("Run:      %s", history.Run.ID)
		out.line("By:       %s", history.Run.Principal)
		out.line("Purpose:  %s", history.Run.Purpose)
		out.line("State:    %s", history.Run.outcome())
		out.line("")

		var rows [][]string
		for _, e := range history.Events {
			rows = append(rows, []string{strconv.FormatInt(e.Sequence, 10), moment(e.CreatedAt), e.Tool, e.Summary})
		}
		out.table([]string{"SEQUENCE", "TIME", "TOOL", "SUMMARY"}, rows, "The run has had no effects.")
	})
}
