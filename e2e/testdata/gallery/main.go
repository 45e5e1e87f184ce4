// The gallery plugin gives the tests content, typed resources and prompts.
package main

import (
	"slices"
	"strings"

	"github.com/mortise/mortise/sdk"
)

type picture struct {
	sdk.Record
	Caption string `json:"caption"`
}

var pictures = sdk.Collection[picture]("pictures", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

type hangInput struct {
	Channel sdk.Scope     `json:"channel"`
	Caption string        `json:"caption"`
	Items   []sdk.Content `json:"items,omitzero"`
	// Bytes adds an image of that size.
	Bytes int `json:"bytes,omitzero"`
}

type hung struct {
	sdk.Shown
	ID     string `json:"id"`
	Serial int64  `json:"serial"`
}

// hang stores a caption, and shows whatever it is told to.
func hang(tx *sdk.Tx, in hangInput) (hung, error) {
	if in.Bytes > 0 {
		in.Items = append(in.Items, sdk.Image("image/png", make([]byte, in.Bytes)))
	}
	stored := pictures.Insert(tx, in.Channel, picture{Caption: in.Caption})
	return hung{Shown: sdk.Show(in.Items...), ID: stored.ID, Serial: 1<<53 + 1}, nil
}

func sampler(*sdk.Tx, struct{}) (sdk.Shown, error) {
	return sdk.Show(
		sdk.Text("red\x1b[31m"),
		sdk.Image("image/png", []byte{0x1b, 0xff}),
		sdk.Audio("audio/wav", []byte("wav")),
		sdk.TextFile("gallery://a", "text/markdown", "# \u202eA"),
		sdk.BinaryFile("gallery://b", "application/zip", nil),
		sdk.Link("gallery://c", "C"),
	), nil
}

type channelInput struct {
	Channel sdk.Scope `json:"channel" jsonschema:"Whose pictures"`
}

func readCaptions(tx *sdk.Tx, channel sdk.Scope) (string, error) {
	page, err := pictures.In(channel).Page(tx, sdk.Forward{})
	return strings.Join(sdk.Map(page.Items, func(p *picture) string { return p.Caption }), "\n"), err
}

func captions(tx *sdk.Tx, in channelInput) (sdk.Shown, error) {
	text, err := readCaptions(tx, in.Channel)
	return sdk.Show(sdk.Text(text)), err
}

type swatchInput struct {
	Color string `json:"color" mortise:"enum=grey|green|red"`
}

func swatch(_ *sdk.Tx, in swatchInput) (sdk.Shown, error) {
	return sdk.Show(sdk.Image("image/png", []byte(in.Color))), nil
}

type reviewInput struct {
	Channel sdk.Scope `json:"channel" jsonschema:"Whose pictures"`
	Tone    string    `json:"tone,omitzero" mortise:"enum=kind|keen|harsh"`
	Answers int       `json:"answers,omitzero" mortise:"max=3"`
}

func review(tx *sdk.Tx, in reviewInput) ([]sdk.Content, error) {
	text, err := readCaptions(tx, in.Channel)
	answers := slices.Repeat([]sdk.Content{sdk.Text("Gladly.").FromAssistant()}, max(in.Answers, 0))
	return append([]sdk.Content{sdk.Text("Be " + in.Tone + " about: " + text)}, answers...), err
}

func main() {
	sdk.Serve("gallery", "1.0.0", pictures,
		sdk.Mutation("gallery.hang.v1", "Hang a picture.", hang),
		sdk.Query("gallery.sampler.v1", "Show one of each.", sampler),
		sdk.Query("gallery.captions.v1", "List captions.", captions,
			sdk.Resource("gallery://captions/{channel}", "Captions").As("text/plain")),
		sdk.Query("gallery.swatch.v1", "Show a color.", swatch,
			sdk.Resource("gallery://swatches/{color}", "Swatch").As("image/png")),
		sdk.Prompt("gallery.review.v1", "Review the pictures.", review, sdk.Portable("review_pictures")),
		sdk.Prompt("gallery.curate.v1", "Review as a curator.", review, sdk.ForAdmins),
	)
}
