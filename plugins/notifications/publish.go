package notifications

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"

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
	if err := in.Card.check(); err != nil {
		return nil, err
	}
	open, err := findOpen(tx, in.Channel, in.Card.Key)
	switch {
	case err != nil:
		return nil, err
	case open != nil:
		return update(tx, open, in), nil
	default:
		return create(tx, in)
	}
}

// findOpen returns the channel's unresolved notification with a key, or nil.
func findOpen(tx *sdk.Tx, channel sdk.Scope, key string) (*notification, error) {
	if key == "" {
		return nil, nil
	}
	return notifications.Key(channel, "open", openKey(key)).Lookup(tx)
}

// openKey is a digest because a key may be longer than an index allows.
func openKey(key string) string {
	if key == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(key))
	return base64.RawStdEncoding.EncodeToString(digest[:])
}

func create(tx *sdk.Tx, in publishInput) (*publishResult, error) {
	draft := notification{Key: in.Card.Key, OpenKey: openKey(in.Card.Key)}
	draft.take(in.Card)
	if draft.Title == "" {
		return nil, sdk.Errorf(sdk.InvalidArgument, "a new notification needs text, or a card with a title")
	}
	draft.enter(cmp.Or(in.State, received), tx.Now())
	n := notifications.Insert(tx, in.Channel, draft)
	recordStep(tx, n, published)
	return &publishResult{Notification: show(n)}, nil
}

// update ignores a state that lies behind, so an alert that repeats does not
// undo its acknowledgement. Its publisher may say that it has begun to fire.
func update(tx *sdk.Tx, n *notification, in publishInput) *publishResult {
	n.take(in.Card)
	event := updated
	if n.State.leadsTo(in.State) || (n.State == received && in.State == firing) {
		n.enter(in.State, tx.Now())
		event = stateChanged
	}
	notifications.Update(tx, n)
	recordStep(tx, n, event)
	return &publishResult{Notification: show(n)}
}
