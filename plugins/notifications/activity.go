package notifications

import (
	"slices"
	"time"

	"github.com/mortise/mortise/sdk"
)

// A step is one thing that happened to a notification.
type step struct {
	sdk.Record
	NotificationID string `json:"notification_id" mortise:"refers=notifications"`
	Event          string `json:"event"`
	// State is the notification's, after the step.
	State state `json:"state"`
}

// The events of a step.
const (
	published    = "published"
	updated      = "updated"
	stateChanged = "state_changed"
)

var activity = sdk.Collection[step]("activity", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"),
	sdk.Index("by_notification", "notification_id"),
)

func recordStep(tx *sdk.Tx, n *notification, event string) {
	activity.Insert(tx, n.Scope, step{NotificationID: n.ID, Event: event, State: n.State})
}

type shownStep struct {
	Event     string    `json:"event"`
	State     state     `json:"state"`
	Actor     string    `json:"actor"`
	RunID     string    `json:"run_id"`
	CreatedAt time.Time `json:"created_at"`
}

func showStep(s *step) shownStep {
	return shownStep{Event: s.Event, State: s.State, Actor: s.Author.Username, RunID: s.RunID, CreatedAt: s.CreatedAt}
}

type activityResult struct {
	Activity []shownStep `json:"activity"`
	sdk.More
}

// getActivity returns the latest steps in the order that they happened. Its
// cursor leads to earlier ones.
func getActivity(tx *sdk.Tx, in getInput) (activityResult, error) {
	page, err := activity.In(tx.Scope()).Index("by_notification", in.ID).Descending().Page(tx, in.Backward)
	slices.Reverse(page.Items)
	return activityResult{Activity: sdk.Map(page.Items, showStep), More: page.More}, err
}
