package sdk

import (
	"net/http"

	"github.com/mortise/mortise/sdk/wire"
)

// Webhook offers a mutation to senders that can be given nothing but a URL, at
// a path such as "/hooks/github/{token}". It implies [Publishers].
//
// The core authenticates the publishing token in the path, which the plugin
// never sees, and the call's scope is the token's. The string argument gets the
// request's whole body, as valid UTF-8 with no NUL. The sender is answered with
// "ok" in place of the result.
func Webhook(path, argument string) ToolOption {
	return webhookOption{path: path, argument: argument}
}

type webhookOption struct {
	path     string
	argument string
}

func (w webhookOption) applyToTool(spec *toolSpec) {
	spec.tool.Publishers = true
	spec.routes = append(spec.routes, &wire.Route{
		Method:       http.MethodPost,
		Path:         w.path,
		Tool:         spec.tool.GetName(),
		BodyArgument: w.argument,
		Webhook:      true,
	})
}
