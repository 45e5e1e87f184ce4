package notifications

import "github.com/mortise/mortise/sdk"

type state string

const (
	received     state = "received"
	firing       state = "firing"
	acknowledged state = "acknowledged"
	resolved     state = "resolved"
)

// stages orders the states. A notification only ever moves to a later stage.
var stages = map[state]int{received: 1, firing: 1, acknowledged: 2, resolved: 3}

func (s state) leadsTo(next state) bool { return stages[s] < stages[next] }

func (n *notification) enter(tx *sdk.Tx, next state) {
	n.State = next
	if next == acknowledged {
		n.AcknowledgedAt = tx.Now()
	}
	if next == resolved {
		if n.OpenKey != "" {
			resolutions.Key(n.Scope, "key", n.OpenKey).Increment(tx, "count", 1)
		}
		n.ResolvedAt, n.OpenKey = tx.Now(), ""
	}
}

type setStateInput struct {
	ID    string `json:"id"`
	State state  `json:"state" mortise:"enum=acknowledged|resolved|received|firing"`
}

type setStateResult struct {
	Notification shownNotification `json:"notification"`
	Changed      bool              `json:"changed"`
}

func setState(tx *sdk.Tx, in setStateInput) (*setStateResult, error) {
	n, err := notifications.Get(tx, in.ID)
	switch {
	case err != nil:
		return nil, err
	case n.State == in.State:
		return &setStateResult{Notification: show(n)}, nil
	case !n.State.leadsTo(in.State):
		return nil, sdk.Errorf(sdk.Conflict, "the notification is %s and cannot become %s; "+
			"it goes from received or firing, to acknowledged, to resolved", n.State, in.State)
	}
	n.enter(tx, in.State)
	notifications.Update(tx, n)
	n.log(tx, step{Event: stateChanged})
	return &setStateResult{Notification: show(n), Changed: true}, nil
}
