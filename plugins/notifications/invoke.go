package notifications

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/sdk"
)

// recordOutcomeTool is the follow-up of every action's delivery.
const recordOutcomeTool = "notifications.record_outcome.v1"

// An actionRef names one of a notification's actions.
type actionRef struct {
	ID    string `json:"id" jsonschema:"The notification's"`
	Index int    `json:"action_index" jsonschema:"The action's index, from 0" mortise:"min=0"`
}

func (r actionRef) find(tx *sdk.Tx) (*notification, *button, error) {
	n, err := notifications.Get(tx, r.ID)
	if err != nil {
		return nil, nil, err
	}
	if r.Index >= len(n.Actions) {
		return nil, nil, sdk.Errorf(sdk.NotFound, "no action has the action_index %d; the notification has %d, "+
			"counted from 0", r.Index, len(n.Actions))
	}
	return n, &n.Actions[r.Index], nil
}

type invokeInput struct {
	actionRef
	Input jsontext.Value `json:"input,omitzero" jsonschema:"Any JSON, passed on to the target"`
}

type invokeResult struct {
	DeliveryID string `json:"delivery_id"`
	sdk.Report
}

// A callback is the body that a target gets. The core adds context and actor.
type callback struct {
	Notification shownSubject   `json:"notification"`
	Channel      sdk.Scope      `json:"channel"`
	Action       shownChoice    `json:"action"`
	Input        jsontext.Value `json:"input,omitzero"`
}

// A shownSubject has only short members, so that no card is too long to act on.
type shownSubject struct {
	ID    string `json:"id"`
	State state  `json:"state"`
	Title string `json:"title"`
	Key   string `json:"key,omitzero"`
}

type shownChoice struct {
	Index int    `json:"index"`
	Label string `json:"label"`
}

// invoke marks the action as pending in the commit that queues its delivery. Of
// callers who race, one commits, and the others run again and find the mark.
func invoke(tx *sdk.Tx, in invokeInput) (*invokeResult, error) {
	n, b, err := in.find(tx)
	if err != nil {
		return nil, err
	}
	if err := n.mayInvoke(b); err != nil {
		return nil, err
	}
	delivery := sdk.Delivery{
		Target: b.Target,
		Body: callback{
			Notification: shownSubject{ID: n.ID, State: n.State, Title: n.Title, Key: n.Key},
			Channel:      n.Scope,
			Action:       shownChoice{Index: in.Index, Label: b.Label},
			Input:        in.Input,
		},
		Then:   sdk.FollowUp{Tool: recordOutcomeTool, Arguments: in.actionRef},
		Report: true,
	}
	if b.ContextID != "" {
		delivery.Sealed = map[string]sdk.SealedField{"context": contexts.Ref(b.ContextID).Sealed("value")}
	}
	b.Status, b.DeliveryID = pending, tx.Deliver(delivery)
	notifications.Update(tx, n)
	invoked := &invocation{Index: in.Index, Label: b.Label, DeliveryID: b.DeliveryID}
	n.log(tx, step{Event: actionInvoked, Action: invoked})
	return &invokeResult{DeliveryID: b.DeliveryID}, nil
}

func (n *notification) mayInvoke(b *button) error {
	switch {
	case b.Type != httpAction:
		return sdk.Invalid("action_index", "that action is a link, for a person to open at its url")
	case n.State == resolved:
		return sdk.Errorf(sdk.Conflict, "the notification is resolved, so its actions can no longer be invoked")
	case b.Withdrawn:
		return sdk.Errorf(sdk.Conflict, "that action is withdrawn, since its alert is no longer firing; "+
			"get the notification to see what it offers now")
	case b.Repeatable || b.Status == "" || b.Status == sdk.Failed:
		return nil
	default:
		return sdk.Errorf(sdk.Conflict, "that action has already been invoked and is not repeatable; "+
			"its status is %s", b.Status)
	}
}

// recordOutcome leaves the status alone if the action has been invoked again since.
func recordOutcome(tx *sdk.Tx, in actionRef) (struct{}, error) {
	n, b, err := in.find(tx)
	if err != nil {
		return struct{}{}, err
	}
	receipt, _ := tx.Delivered()
	if b.DeliveryID == receipt.ID {
		b.Status = receipt.Outcome
		notifications.Update(tx, n)
	}
	n.log(tx, step{Event: actionEnded + receipt.Outcome, Note: receipt.Reason, Action: &invocation{
		Index:      in.Index,
		Label:      b.Label,
		DeliveryID: receipt.ID,
		HTTPStatus: receipt.HTTPStatus,
		Response:   receipt.Response,
	}})
	return struct{}{}, nil
}
