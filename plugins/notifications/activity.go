package notifications

import (
	"cmp"
	"slices"
	"time"

	"github.com/mortise/mortise/sdk"
)

// A step is one thing that happened to a notification. Its publication is not
// stored as one, since the notification itself says who, when and in what state.
type step struct {
	sdk.Record
	NotificationID string `json:"notification_id" mortise:"refers=notifications"`
	Event          string `json:"event" mortise:"audited"`
	// State is the notification's, after the step.
	State  state       `json:"state"`
	Note   string      `json:"note"`
	Action *invocation `json:"action"`
}

// An invocation is what a step says about an action.
type invocation struct {
	Index      int    `json:"index"`
	Label      string `json:"label"`
	DeliveryID string `json:"delivery_id"`
	HTTPStatus int    `json:"http_status,omitzero"`
	Response   string `json:"response,omitzero"`
}

// The events of a step. An action ends with actionEnded and its delivery's outcome.
const (
	published     = "published"
	updated       = "updated"
	repeated      = "repeated"
	noted         = "noted"
	stateChanged  = "state_changed"
	actionInvoked = "action_invoked"
	actionEnded   = "action_"
)

var activity = sdk.Collection[step]("activity", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"),
	sdk.Index("by_notification", "notification_id"),
)

func (n *notification) log(tx *sdk.Tx, s step) {
	s.NotificationID, s.State = n.ID, n.State
	activity.Insert(tx, n.Scope, s)
}

type shownStep struct {
	Event     string      `json:"event"`
	State     state       `json:"state"`
	Actor     string      `json:"actor"`
	RunID     string      `json:"run_id"`
	Note      string      `json:"note,omitzero"`
	Action    *invocation `json:"action,omitzero"`
	CreatedAt time.Time   `json:"created_at"`
}

func showStep(s *step) shownStep {
	return shownStep{
		Event:     s.Event,
		State:     s.State,
		Actor:     s.Author.Username,
		RunID:     s.RunID,
		Note:      s.Note,
		Action:    s.Action,
		CreatedAt: s.CreatedAt,
	}
}

type activityResult struct {
	Activity []shownStep `json:"activity"`
	sdk.More
}

func getActivity(tx *sdk.Tx, in getInput) (activityResult, error) {
	n, err := notifications.Get(tx, in.ID)
	if err != nil {
		return activityResult{}, err
	}
	return n.latestSteps(tx, in.Backward)
}

const (
	// beginning is the cursor of the page that holds only the publication.
	beginning    = "beginning"
	defaultLimit = 50
)

// latestSteps returns a page of steps in the order that they happened. Its
// cursor leads to earlier ones.
func (n *notification) latestSteps(tx *sdk.Tx, paging sdk.Backward) (_ activityResult, err error) {
	var page sdk.Page[*step]
	paging.Limit = cmp.Or(paging.Limit, defaultLimit)
	if paging.Before != beginning {
		page, err = activity.In(n.Scope).Index("by_notification", n.ID).Descending().Page(tx, paging)
	}
	switch {
	case page.HasMore:
	case len(page.Items) == paging.Limit:
		page.More = sdk.More{NextCursor: beginning, HasMore: true}
	default:
		page.Items = append(page.Items, &step{Record: n.Record, Event: published, State: n.FirstState})
	}
	slices.Reverse(page.Items)
	return activityResult{Activity: sdk.Map(page.Items, showStep), More: page.More}, err
}
