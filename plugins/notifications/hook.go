package notifications

import (
	"errors"

	"github.com/mortise/mortise/plugins/notifications/payload"
	"github.com/mortise/mortise/sdk"
)

var hookTool = sdk.Mutation("notifications.hook.v1",
	"Publish a notification from a Slack, Mattermost, Alertmanager or Grafana payload, or from text.", hook,
	sdk.Title("Receive a webhook"), sdk.Unlisted(), sdk.Webhook("/hooks/{token}", "body"))

type hookInput struct {
	Channel sdk.Scope `json:"channel"`
	Body    string    `json:"body" jsonschema:"What the sender posted"`
}

func hook(tx *sdk.Tx, in hookInput) (struct{}, error) {
	message, err := payload.Read(in.Body)
	if errors.Is(err, payload.ErrTooLarge) {
		return struct{}{}, sdk.Errorf(sdk.TooLarge, "%v", err)
	}
	if err != nil {
		return struct{}{}, sdk.Errorf(sdk.InvalidArgument, "%v", err)
	}
	_, err = receive(tx, arrival{
		Channel: in.Channel,
		Card:    cardOf(message),
		State:   state(message.State),
		Firing:  message.Firing,
		Lenient: true,
	})
	return struct{}{}, err
}
