package messages

import (
	"strings"

	"github.com/mortise/mortise/sdk"
)

type publishInput struct {
	Channel  sdk.Scope `json:"channel"`
	Text     string    `json:"text" mortise:"min=1,max=16000"`
	ParentID string    `json:"parent_id,omitzero" jsonschema:"The message that this replies to"`
}

// publish reads nothing unless it is a reply, so concurrent messages never
// make each other run again.
func publish(tx *sdk.Tx, in publishInput) (*messageResult, error) {
	if strings.TrimSpace(in.Text) == "" {
		return nil, sdk.Invalid("text", "must hold more than white space")
	}
	if in.ParentID != "" {
		if err := checkParent(tx, in.Channel, in.ParentID); err != nil {
			return nil, err
		}
	}
	sent := messages.Insert(tx, in.Channel, message{
		Text:     in.Text,
		ParentID: in.ParentID,
		ByPerson: tx.Caller().Kind == sdk.Person,
	})
	return &messageResult{Message: show(sent)}, nil
}

func checkParent(tx *sdk.Tx, channel sdk.Scope, id string) error {
	parent, err := messages.Get(tx, id)
	switch {
	case sdk.Is(err, sdk.NotFound):
		return sdk.Errorf(sdk.NotFound, "parent_id: %v", err)
	case err != nil:
		return err
	case parent.Scope.ID != channel.ID:
		return sdk.Invalid("parent_id", "that message is in the channel %s; reply there", parent.Scope.Name)
	}
	return nil
}
