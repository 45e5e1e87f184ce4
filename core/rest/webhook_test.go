package rest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/sdk/wire"
)

func pluginWithWebhook(name, path, argument string) *wire.Manifest {
	tool := &wire.Tool{
		Name:        name + ".push.v1",
		Kind:        wire.ToolKind_TOOL_KIND_MUTATION,
		Publishers:  true,
		Guard:       &wire.Guard{Find: &wire.Guard_Name{Name: &wire.ByName{Kind: name, Arguments: []string{"board"}}}},
		InputSchema: []byte(`{"type":"object","properties":{"board":{"type":"string"},"body":{"type":"string"}}}`),
	}
	return &wire.Manifest{
		Name:  name,
		Kinds: []*wire.ScopeKind{{Name: name, Roles: []string{"owner"}, PublisherRole: "owner"}},
		Tools: []*wire.Tool{tool},
		Routes: []*wire.Route{
			{Method: http.MethodPost, Path: path, Tool: tool.Name, BodyArgument: argument, Webhook: true},
		},
	}
}

func TestAnyPluginMayHaveAWebhookAtAFreePath(t *testing.T) {
	all, err := catalog.New()
	if err != nil {
		t.Fatal(err)
	}
	for name, prefix := range map[string]string{"first": "/hooks/", "second": "/hooks/github/"} {
		if all, err = all.With(pluginWithWebhook(name, prefix+"{token}", "body")); err != nil {
			t.Fatal(err)
		}
		if hook := all.Webhook(prefix); hook == nil || hook.Tool.Plugin != name {
			t.Errorf("%s leads to %v", prefix, hook)
		}
	}

	private := pluginWithWebhook("third", "/hooks/c/{token}", "body")
	private.Tools[0].Publishers = false
	for want, manifest := range map[string]*wire.Manifest{
		"clashes with the webhook of second": pluginWithWebhook("third", "/hooks/github/{token}", "body"),
		"at a path like":                     pluginWithWebhook("third", "/hooks/{token}/c", "body"),
		"no string argument":                 pluginWithWebhook("third", "/hooks/c/{token}", "text"),
		"mutation for publishers":            private,
	} {
		if _, err := all.With(manifest); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
