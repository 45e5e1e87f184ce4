package channels

import (
	"cmp"
	"strings"
	"time"

	"github.com/mortise/mortise/sdk"
)

type channel struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	DisplayName string    `json:"display_name"`
	Description string    `json:"description"`
	Visibility  string    `json:"visibility"`
	Role        string    `json:"role"`
	CreatedAt   time.Time `json:"created_at"`
}

func showChannel(scope sdk.Scope) channel {
	visibility := "private"
	if scope.Public {
		visibility = "public"
	}
	return channel{
		ID:          scope.ID,
		Name:        scope.Name,
		DisplayName: cmp.Or(scope.DisplayName, scope.Name),
		Description: scope.Description,
		Visibility:  visibility,
		Role:        scope.Role,
		CreatedAt:   scope.CreatedAt,
	}
}

type listResult struct {
	Channels []channel `json:"channels"`
	sdk.More
}

func list(tx *sdk.Tx, in sdk.Forward) (listResult, error) {
	page, err := tx.Scopes(kind.Name, in)
	return listResult{Channels: sdk.Map(page.Items, showChannel), More: page.More}, err
}

type getInput struct {
	Channel sdk.Scope `json:"name"`
}

type getResult struct {
	Channel channel `json:"channel"`
}

func get(_ *sdk.Tx, in getInput) (getResult, error) {
	return getResult{Channel: showChannel(in.Channel)}, nil
}

type createInput struct {
	Name        string `json:"name" jsonschema:"Up to 64 letters, digits and ._-" mortise:"min=1"`
	DisplayName string `json:"display_name,omitzero" mortise:"max=100"`
	Description string `json:"description,omitzero" mortise:"max=1000"`
	Visibility  string `json:"visibility,omitzero" jsonschema:"Default private. Every person can read a public one" mortise:"enum=private|public"`
}

type createResult struct {
	Channel channel `json:"channel"`
	// PublishingToken is filled in by the core, in the first answer alone.
	PublishingToken string `json:"publishing_token,omitzero"`
}

func create(tx *sdk.Tx, in createInput) (createResult, error) {
	scope := tx.CreateScope(sdk.Scope{
		Kind:        kind.Name,
		Name:        in.Name,
		DisplayName: strings.TrimSpace(in.DisplayName),
		Description: in.Description,
		Public:      in.Visibility == "public",
	})
	// The core allows a scope with no name, but a channel needs one.
	if scope.Name == "" {
		return createResult{}, sdk.Invalid("name", "must have a letter or a digit")
	}
	tx.MintToken(scope, "default", "publishing_token")
	return createResult{Channel: showChannel(scope)}, nil
}
