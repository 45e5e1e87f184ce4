package notifications

import (
	"cmp"

	"github.com/mortise/mortise/sdk"
)

type publishInput struct {
	Channel sdk.Scope `json:"channel"`
	Text    string    `json:"text,omitzero" jsonschema:"Short for a card with this summary" mortise:"max=16000"`
	Card    card      `json:"card,omitzero"`
	State   state     `json:"state,omitzero" jsonschema:"Default received" mortise:"enum=received|firing|acknowledged|resolved"`
}

type publishResult struct {
	Notification shownNotification `json:"notification"`
}

func publish(tx *sdk.Tx, in publishInput) (*publishResult, error) {
	if in.Text != "" && in.Card.Summary != "" {
		return nil, sdk.Invalid("text", "stands for the card's summary; give only one of them")
	}
	in.Card.Summary = cmp.Or(in.Card.Summary, in.Text)
	n, err := receive(tx, arrival{Channel: in.Channel, Card: in.Card, State: in.State})
	if err != nil {
		return nil, err
	}
	// A publishing token may not read, and a key may lead it to what others wrote.
	if tx.Caller().Kind == sdk.Publisher {
		return &publishResult{Notification: shownNotification{ID: n.ID, State: n.State}}, nil
	}
	return &publishResult{Notification: show(n)}, nil
}
