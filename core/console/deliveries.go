package console

import (
	"time"

	"github.com/a-h/templ"
)

var (
	deliveryKinds = map[string]string{"http": "Request to", "mail": "Mail to", "call": "Follow-up"}
	deliveryTones = map[string]tone{
		"pending": busyTone, "retrying": busyTone, "succeeded": goodTone, "failed": badTone, "unknown": warningTone,
	}
)

func deliveryPages() []page {
	return []page{{
		path: "/automation/failed-deliveries",
		tool: "deliveries.failed.v1",
		menu: menuEntry{group: automationGroup, label: "Failed deliveries", icon: warningIcon},
		show: showDeliveries,
	}}
}

type delivery struct {
	ID          string    `json:"id"`
	Kind        string    `json:"kind"`
	Destination string    `json:"destination"`
	Principal   string    `json:"principal"`
	RunID       string    `json:"run_id"`
	Outcome     string    `json:"outcome"`
	Reason      string    `json:"reason"`
	CreatedAt   time.Time `json:"created_at"`
}

type deliveryList struct {
	Deliveries []delivery `json:"deliveries"`
	More
}

func showDeliveries(v *visit) (templ.Component, error) {
	list, err := read[deliveryList](v, "deliveries.failed.v1", texts{"before": v.cursor()})
	return v.deliveriesPage(list), err
}
