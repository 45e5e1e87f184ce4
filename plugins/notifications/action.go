package notifications

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/sdk"
)

// httpAction is the type of an action that calls a target. The other is a link.
const httpAction = "http"

// An action is what a card offers to do.
type action struct {
	Label      string         `json:"label" mortise:"max=200"`
	Type       string         `json:"type" mortise:"enum=http|link"`
	URL        string         `json:"url,omitzero" jsonschema:"For link" mortise:"max=4000"`
	Target     string         `json:"target,omitzero" jsonschema:"For http: a registered target's name" mortise:"max=200"`
	Context    jsontext.Value `json:"context,omitzero" jsonschema:"Any JSON. Only the target sees it"`
	Repeatable bool           `json:"repeatable,omitzero" jsonschema:"May be invoked more than once"`
}

// A button is an action as its notification keeps it. Only Status and
// DeliveryID ever change, and they are those of the latest invocation.
type button struct {
	Label      string `json:"label"`
	Type       string `json:"type"`
	URL        string `json:"url"`
	Target     string `json:"target"`
	ContextID  string `json:"context_id"`
	Repeatable bool   `json:"repeatable"`
	Status     string `json:"status"`
	DeliveryID string `json:"delivery_id"`
}

// The statuses of an http action, until it takes its delivery's outcome.
const (
	ready   = "ready"
	pending = "pending"
)

// A sealedContext is one action's context, which this plugin cannot read back.
type sealedContext struct {
	sdk.Record
	Value jsontext.Value `json:"value" mortise:"sealed"`
}

var contexts = sdk.Collection[sealedContext]("contexts", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

func (n *notification) addAction(tx *sdk.Tx, a action) {
	b := button{Label: a.Label, Type: a.Type, URL: a.URL, Target: a.Target, Repeatable: a.Repeatable}
	if len(a.Context) > 0 {
		b.ContextID = contexts.Insert(tx, n.Scope, sealedContext{Value: a.Context}).ID
	}
	n.Actions = append(n.Actions, b)
}

type shownAction struct {
	Index      int    `json:"index"`
	Label      string `json:"label"`
	Type       string `json:"type"`
	URL        string `json:"url,omitzero"`
	Target     string `json:"target,omitzero"`
	Repeatable bool   `json:"repeatable,omitzero"`
	Status     string `json:"status,omitzero" jsonschema:"ready, pending, succeeded, failed or unknown"`
}

func showActions(buttons []button) []shownAction {
	shown := make([]shownAction, len(buttons))
	for i, b := range buttons {
		shown[i] = shownAction{Index: i, Label: b.Label, Type: b.Type, URL: b.URL, Target: b.Target}
		if b.Type == httpAction {
			shown[i].Repeatable, shown[i].Status = b.Repeatable, cmp.Or(b.Status, ready)
		}
	}
	return shown
}
