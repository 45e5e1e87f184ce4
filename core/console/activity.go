package console

import (
	"fmt"
	"strings"
	"time"
)

// A happening is one step of a notification's activity.
type happening struct {
	Event  string `json:"event"`
	State  string `json:"state"`
	Actor  string `json:"actor"`
	RunID  string `json:"run_id"`
	Note   string `json:"note"`
	Action struct {
		Label      string `json:"label"`
		HTTPStatus int    `json:"http_status"`
		Response   string `json:"response"`
	} `json:"action"`
	CreatedAt time.Time `json:"created_at"`

	// earlier counts the repeats that are folded into this one.
	earlier int
}

// foldRepeats keeps only the last of a row of repeats, since a monitor sends
// the same alert for as long as it fires.
func foldRepeats(activity []happening) (folded []happening) {
	for _, h := range activity {
		last := len(folded) - 1
		if last >= 0 && h.Event == "repeated" && folded[last].Event == h.Event && folded[last].Actor == h.Actor {
			h.earlier, folded = folded[last].earlier+1, folded[:last]
		}
		folded = append(folded, h)
	}
	return folded
}

func (h happening) title() string {
	switch h.Event {
	case "state_changed":
		return capital(h.State)
	case "repeated":
		return "Repeated " + count(h.earlier+1, "time")
	case "action_invoked":
		return fmt.Sprintf("Ran “%s”", h.Action.Label)
	case "action_succeeded":
		return fmt.Sprintf("“%s” succeeded", h.Action.Label)
	case "action_failed":
		return fmt.Sprintf("“%s” failed", h.Action.Label)
	case "action_unknown":
		return fmt.Sprintf("The outcome of “%s” is unknown", h.Action.Label)
	default:
		return capital(h.Event)
	}
}

func (h happening) tone() tone {
	if h.Event == "published" || h.Event == "state_changed" {
		return stateTones[h.State]
	}
	return deliveryTones[strings.TrimPrefix(h.Event, "action_")]
}
