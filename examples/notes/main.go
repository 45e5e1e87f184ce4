// Notes is a Mortise plugin that keeps notes in channels and searches them.
package main

import "github.com/mortise/mortise/sdk"

type note struct {
	sdk.Record
	Text string `json:"text" mortise:"search"`
}

var notes = sdk.Collection[note]("notes", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

type addInput struct {
	Channel sdk.Scope `json:"channel"`
	Text    string    `json:"text" jsonschema:"What to remember" mortise:"min=1,max=2000"`
}

func add(tx *sdk.Tx, in addInput) (*note, error) {
	return notes.Insert(tx, in.Channel, note{Text: in.Text}), nil
}

type searchInput struct {
	Query   string    `json:"query" jsonschema:"Words that a note must all hold"`
	Channel sdk.Scope `json:"channel,omitzero"`
	sdk.Backward
}

func search(tx *sdk.Tx, in searchInput) (sdk.Page[*note], error) {
	return notes.In(in.Channel).Words(in.Query).Descending().Page(tx, in.Backward)
}

func main() {
	sdk.Serve("notes", "1.0.0", notes,
		sdk.Mutation("notes.add.v1", "Keep a note in a channel.", add),
		sdk.Query("notes.search.v1", "Find notes, newest first.", search),
	)
}
