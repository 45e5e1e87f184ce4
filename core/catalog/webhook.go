package catalog

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/mortise/mortise/sdk/wire"
)

// A Webhook is a mutation under /hooks, whose path ends in a publishing token.
type Webhook struct {
	Tool *Tool
	// BodyArgument takes the request's body, as text.
	BodyArgument string
}

var webhookPath = regexp.MustCompile(`^/hooks(/[a-z0-9][a-z0-9_.-]*)*/\{token\}$`)

// Webhook returns the webhook whose path is this prefix and a token, or nil.
func (c *Catalog) Webhook(prefix string) *Webhook { return c.webhooks[prefix] }

func (c *Catalog) addWebhook(p *Plugin, declared *wire.Route) error {
	// The token is no argument, so the tool is looked up without it.
	prefix := strings.TrimSuffix(declared.Path, "{token}")
	tool, err := c.target(p, declared.Tool, prefix)
	switch {
	case declared.Method != http.MethodPost || !webhookPath.MatchString(declared.Path):
		return errors.New("a webhook must be a POST at a path like /hooks/github/{token}")
	case err != nil:
		return err
	case !tool.Mutates || !tool.Audience.Publishers || tool.Destructive:
		return errors.New("a webhook's tool must be a mutation for publishers, and not destructive")
	case tool.Input.TypeOf(declared.BodyArgument) != "string":
		return fmt.Errorf("%s has no string argument %.40q to take the body", tool.Name, declared.BodyArgument)
	case c.webhooks[prefix] != nil:
		return fmt.Errorf("it clashes with the webhook of %s", c.webhooks[prefix].Tool.Name)
	}
	c.webhooks[prefix] = &Webhook{Tool: tool, BodyArgument: declared.BodyArgument}
	return nil
}
