package notifications

import (
	"cmp"
	"slices"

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

// A button is an action as its notification keeps it. What it does never
// changes. Status and DeliveryID are those of the latest invocation.
type button struct {
	Label      string `json:"label"`
	Type       string `json:"type"`
	URL        string `json:"url"`
	Target     string `json:"target"`
	ContextID  string `json:"context_id"`
	Repeatable bool   `json:"repeatable"`
	Status     string `json:"status"`
	DeliveryID string `json:"delivery_id"`
	// Alert is the digest of the one alert of a group that its context came from.
	Alert string `json:"alert,omitzero"`
	// Withdrawn is set while the group fires without that alert.
	Withdrawn bool `json:"withdrawn,omitzero"`
}

// The statuses of an http action, until it takes its delivery's outcome.
const (
	ready     = "ready"
	withdrawn = "withdrawn"
	pending   = "pending"
)

// A sealedContext is one action's context, which this plugin cannot read back.
type sealedContext struct {
	sdk.Record
	Value jsontext.Value `json:"value" mortise:"sealed"`
}

var contexts = sdk.Collection[sealedContext]("contexts", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

func (n *notification) addAction(tx *sdk.Tx, a action, alerts []string) {
	b := button{Label: a.Label, Type: a.Type, URL: a.URL, Target: a.Target, Repeatable: a.Repeatable}
	if len(a.Context) > 0 {
		b.ContextID = contexts.Insert(tx, n.Scope, sealedContext{Value: a.Context}).ID
		if len(alerts) == 1 {
			b.Alert = digest(alerts[0])
		}
	}
	n.Actions = append(n.Actions, b)
}

// withdrawLapsed returns the buttons as they stand while these alerts fire. A
// context may name its alert's host, and so is wrong for one that takes over.
func withdrawLapsed(buttons []button, alerts []string) []button {
	if len(alerts) == 0 || len(buttons) == 0 {
		return buttons
	}
	digests := sdk.Map(alerts, digest)
	return sdk.Map(buttons, func(b button) button {
		b.Withdrawn = b.Alert != "" && !slices.Contains(digests, b.Alert)
		return b
	})
}

// shownStatus still tells of an invocation that may have had an effect.
func (b button) shownStatus() string {
	if b.Withdrawn && (b.Status == "" || b.Status == sdk.Failed) {
		return withdrawn
	}
	return cmp.Or(b.Status, ready)
}

type shownAction struct {
	Index      int    `json:"index"`
	Label      string `json:"label"`
	Type       string `json:"type"`
	URL        string `json:"url,omitzero"`
	Target     string `json:"target,omitzero"`
	Repeatable bool   `json:"repeatable,omitzero"`
	Status     string `json:"status,omitzero" jsonschema:"ready, withdrawn, pending, succeeded, failed or unknown"`
}

func showActions(buttons []button) []shownAction {
	shown := make([]shownAction, len(buttons))
	for i, b := range buttons {
		shown[i] = shownAction{Index: i, Label: b.Label, Type: b.Type, URL: b.URL, Target: b.Target}
		if b.Type == httpAction {
			shown[i].Repeatable, shown[i].Status = b.Repeatable && !b.Withdrawn, b.shownStatus()
		}
	}
	return shown
}
