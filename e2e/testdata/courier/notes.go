package main

import (
	"errors"
	"os"
	"time"

	"github.com/mortise/mortise/sdk"
)

type content struct {
	Text    string `json:"text,omitzero"`
	Secret  string `json:"secret,omitzero" mortise:"sealed"`
	Context any    `json:"context,omitzero" mortise:"sealed"`
}

type note struct {
	sdk.Record
	content
}

// A viewer sees a channel, and not its notes.
var notes = sdk.Collection[note]("notes", sdk.In("channel"), sdk.Read("member"), sdk.Write("operator"), sdk.Feed())

type addInput struct {
	Channel sdk.Scope `json:"channel"`
	Gate    string    `json:"gate,omitzero" jsonschema:"A file that must exist before the handler returns"`
	content
}

type added struct {
	ID string `json:"id"`
}

func add(tx *sdk.Tx, in addInput) (added, error) {
	for in.Gate != "" && tx.Context().Err() == nil {
		if _, err := os.Stat(in.Gate); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return added{ID: notes.Insert(tx, in.Channel, note{content: in.content}).ID}, nil
}

type editInput struct {
	ID string `json:"id"`
	content
}

func edit(tx *sdk.Tx, in editInput) (done, error) {
	found, err := notes.Get(tx, in.ID)
	if err == nil {
		found.content = in.content
		notes.Update(tx, found)
	}
	return done{}, err
}

type watchInput struct {
	Channel sdk.Scope `json:"channel,omitzero"`
	Trace   string    `json:"trace,omitzero" jsonschema:"A directory that gets a file after each reading"`
	LookUp  bool      `json:"look_up,omitzero" jsonschema:"Also read the notes with First and All"`
	sdk.Forward
}

func watch(tx *sdk.Tx, in watchInput) (sdk.Page[*note], error) {
	if in.LookUp {
		_, errFirst := notes.In(in.Channel).First(tx)
		_, errAll := notes.In(in.Channel).All(tx)
		if err := errors.Join(errFirst, errAll); err != nil {
			return sdk.Page[*note]{}, err
		}
	}
	page, err := notes.In(in.Channel).Changes().Page(tx, in.Forward)
	if err != nil || in.Trace == "" {
		return page, err
	}
	mark, err := os.CreateTemp(in.Trace, "")
	if err != nil {
		return page, err
	}
	return page, mark.Close()
}
