package console

import (
	"time"

	"github.com/a-h/templ"
)

const runsPath = "/automation/runs"

var (
	runStates = []option{
		{value: "", label: "Any"},
		{value: "running", label: "Running"},
		{value: "completed", label: "Completed"},
		{value: "failed", label: "Failed"},
		{value: "cancelled", label: "Cancelled"},
	}
	runTones = map[string]tone{"running": busyTone, "completed": goodTone, "failed": badTone, "cancelled": neutralTone}
)

func runPages() []page {
	return []page{{
		path: runsPath,
		tool: "runs.list.v1",
		menu: menuEntry{group: automationGroup, label: "Runs", icon: runIcon},
		show: showRuns,
	}, {
		path: runsPath + "/{id}",
		tool: "runs.get.v1",
		show: showRun,
	}}
}

type run struct {
	ID         string    `json:"id"`
	Principal  string    `json:"principal"`
	Initiator  string    `json:"initiator"`
	Purpose    string    `json:"purpose"`
	State      string    `json:"state"`
	Reason     string    `json:"reason"`
	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at"`
}

type runList struct {
	Runs []run `json:"runs"`
	More
}

type runHistory struct {
	Run    run     `json:"run"`
	Events []entry `json:"events"`
	More
}

// showRuns shows one agent's runs, or everybody's, or else the person's own.
func showRuns(v *visit) (templ.Component, error) {
	tool, lead := "runs.list.v1", "Work that your clients did in your name, step by step."
	filter := texts{"state": v.query("state"), "before": v.cursor()}
	switch {
	case v.query("agent") != "" && v.has("agents.runs.v1"):
		tool, lead = "agents.runs.v1", "What this agent set out to do, and every change that it made on the way."
		filter["name"] = v.query("agent")
	case v.has("admin.list_runs.v1"):
		tool, lead = "admin.list_runs.v1", "What agents set out to do, and every change that they made on the way."
	}
	list, err := read[runList](v, tool, filter)
	return v.runsPage(lead, list), v.blameFilters(err)
}

func showRun(v *visit) (templ.Component, error) {
	tool, arguments := "runs.get.v1", texts{"run_id": v.param("id")}
	if v.has("agents.run_events.v1") {
		tool, arguments = "agents.run_events.v1", texts{"id": v.param("id")}
	}
	arguments["after"] = v.cursor()
	history, err := read[runHistory](v, tool, arguments)
	return v.runPage(history), err
}
