package console

import (
	"strings"
	"time"

	"github.com/a-h/templ"
)

const targetsPath = "/automation/targets"

var (
	saveTarget   = &action{name: "save-target", tool: "targets.put.v1", done: "The target is saved."}
	removeTarget = &action{
		name: "remove-target",
		tool: "targets.delete.v1",
		ask: &question{
			title:       "Remove %s?",
			consequence: "Every action that names this target stops working.",
			button:      "Remove target",
		},
		done: "The target is removed.",
	}
)

func targetPages() []page {
	return []page{{
		path:    targetsPath,
		tool:    "targets.list.v1",
		menu:    menuEntry{group: automationGroup, label: "Action targets", icon: targetIcon},
		show:    showTargets,
		actions: []*action{saveTarget, removeTarget},
	}}
}

type target struct {
	Name           string `json:"name"`
	Origin         string `json:"origin"`
	HasBearerToken bool   `json:"has_bearer_token"`
	AllowPrivate   bool   `json:"allow_private"`
	// Channels is nil where the default holds.
	Channels  []string  `json:"channels"`
	UpdatedAt time.Time `json:"updated_at"`
}

type targetList struct {
	Targets []target `json:"targets"`
}

func showTargets(v *visit) (templ.Component, error) {
	list, err := read[targetList](v, "targets.list.v1", nil)
	return v.targetsPage(list.Targets, v.channelNames()), err
}

// reach says where the target works.
func (t target) reach() string {
	switch {
	case t.Channels == nil:
		return "In channels that an administrator created"
	case len(t.Channels) == 0:
		return "In no channel"
	default:
		return "In #" + strings.Join(t.Channels, ", #")
	}
}
