// Mirror is a plugin for testing the console's forms. It answers with what it
// was given, and describes itself with markup.
package main

import (
	"time"

	"github.com/mortise/mortise/sdk"
)

const markup = "</textarea><script>alert(1)</script>\u202e"

type (
	settings struct {
		Token string   `json:"token,omitzero" mortise:"secret" jsonschema:"The key to the glazier's API"`
		Width int64    `json:"width,omitzero" jsonschema:"<img src=x onerror=alert(1)>"`
		Motto string   `json:"motto,omitzero"`
		Rooms []string `json:"rooms,omitzero"`
	}
	image struct {
		Text     string            `json:"text" jsonschema:"<img src=x onerror=alert(1)>"`
		Count    int64             `json:"count,omitzero"`
		Flipped  *bool             `json:"flipped,omitzero"`
		Side     string            `json:"side,omitzero" mortise:"enum=left|right"`
		Tags     []string          `json:"tags,omitzero"`
		Sizes    []int64           `json:"sizes,omitzero"`
		Labels   map[string]string `json:"labels,omitzero"`
		Password string            `json:"password,omitzero"`
	}
)

var config = sdk.Settings(settings{})

func show(_ *sdk.Tx, in image) (image, error) {
	in.Password = ""
	return in, nil
}

func reveal(*sdk.Tx, struct{}) (settings, error) { return config.Get(), nil }

func touch(*sdk.Tx, struct{}) (struct{}, error) { return struct{}{}, nil }

func main() {
	sdk.Serve("mirror", "1.0.0", sdk.About(markup), config,
		sdk.Query("mirror.show.v1", markup, show, sdk.Title(markup)),
		sdk.Query("mirror.settings.v1", "Show the settings.", reveal),
		sdk.Mutation("mirror.polish.v1", "Polish it.", touch, sdk.Every(time.Hour)),
		sdk.Mutation("mirror.smash.v1", "Smash it.", touch, sdk.Destructive()),
	)
}
