package console

import (
	"time"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/fault"
)

const (
	auditPath = "/audit"
	auditTool = "admin.audit_log.v1"
)

var outcomes = []option{{value: "", label: "Any"}, {value: "ok", label: "Done"}, {value: "refused", label: "Refused"}}

func auditPages() []page {
	return []page{{
		path: auditPath,
		tool: auditTool,
		menu: menuEntry{group: administrationGroup, label: "Audit", icon: auditIcon},
		show: showAudit,
	}}
}

// An entry is a line of the audit log, or an event of a run.
type entry struct {
	CreatedAt time.Time `json:"created_at"`
	Principal string    `json:"principal"`
	Client    string    `json:"client"`
	Tool      string    `json:"tool"`
	RunID     string    `json:"run_id"`
	Outcome   string    `json:"outcome"`
	Summary   string    `json:"summary"`
}

func (e entry) isNote() bool { return e.Tool == "runs.record.v1" && e.Summary != "" }

type entryList struct {
	Entries []entry `json:"entries"`
	More
}

func showAudit(v *visit) (templ.Component, error) {
	list, err := v.readAudit()
	return v.auditPage(list), v.blameFilters(err)
}

func (v *visit) readAudit() (entryList, error) {
	filter := texts{"before": v.cursor()}
	for _, name := range []string{"principal", "tool", "run_id", "outcome"} {
		filter[name] = v.query(name)
	}
	// Both ends are inclusive, so the range takes in the whole of its last day.
	for name, timeOfDay := range map[string]string{"since": "T00:00:00Z", "until": "T23:59:59.999999Z"} {
		day := v.query(name)
		if day == "" {
			continue
		}
		if _, err := time.Parse(time.DateOnly, day); err != nil {
			return entryList{}, fault.New(fault.InvalidArgument, "%.40q is not a date such as 2030-12-31", day)
		}
		filter[name] = day + timeOfDay
	}
	return read[entryList](v, auditTool, filter)
}
