package console

import (
	"fmt"

	"github.com/a-h/templ"

	"github.com/mortise/mortise/core/console/connect"
)

// publishingPath follows the path of a channel's page.
const publishingPath = "/tokens"

var (
	addPublishingToken = &action{
		name: "add-publishing-token",
		tool: "channels.add_token.v1",
		reveal: revealing(func(v *visit, result channelResult) templ.Component {
			return v.publishingTokenPage(v.param("name"), result.PublishingToken, v.here())
		}),
	}
	revokePublishingToken = &action{
		name: "revoke-publishing-token",
		tool: "channels.revoke_token.v1",
		ask: &question{
			title:       "Revoke “%s”?",
			consequence: "Whatever uses this token is refused at once, so its alerts stop arriving.",
			button:      "Revoke token",
		},
		done: "The token is revoked.",
	}
)

func publishingPages() []page {
	return []page{{
		path:    channelsPath + "/{name}" + publishingPath,
		tool:    "channels.tokens.v1",
		show:    showPublishingTokens,
		actions: []*action{addPublishingToken, revokePublishingToken},
	}}
}

func showPublishingTokens(v *visit) (templ.Component, error) {
	list, err := read[tokenList](v, "channels.tokens.v1", texts{"channel": v.param("name"), "after": v.cursor()})
	return v.publishingPage(v.param("name"), list), err
}

func (v *visit) webhookURL(token string) string { return v.site.URL("/hooks/" + token) }

func (v *visit) alertmanagerReceiver(token string) string {
	const receiver = `receivers:
  - name: mortise
    webhook_configs:
      - url: %q`
	return fmt.Sprintf(receiver, v.webhookURL(token))
}

func (v *visit) publishCommand(token string) string {
	return connect.Command("curl", "-sS", v.site.URL("/api/v1/notifications"),
		"-H", "Authorization: Bearer "+token,
		"-H", "Content-Type: application/json",
		"-d", `{"text":"Hello from curl"}`)
}
