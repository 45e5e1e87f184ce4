package messages

import (
	"strings"

	"github.com/mortise/mortise/sdk"
)

type pageResult struct {
	Messages []shownMessage `json:"messages"`
	sdk.More
}

func readPage(tx *sdk.Tx, selected sdk.Range[message], paging sdk.Paging) (pageResult, error) {
	page, err := selected.Page(tx, paging)
	return pageResult{Messages: sdk.Map(page.Items, show), More: page.More}, err
}

type listInput struct {
	Channel sdk.Scope `json:"channel"`
	sdk.Forward
}

func list(tx *sdk.Tx, in listInput) (pageResult, error) {
	return readPage(tx, messages.In(in.Channel).Index("by_people", true), in.Forward)
}

type historyInput struct {
	Channel  sdk.Scope `json:"channel"`
	ParentID string    `json:"parent_id,omitzero" jsonschema:"Only the replies to this message"`
	sdk.Backward
}

func history(tx *sdk.Tx, in historyInput) (pageResult, error) {
	selected := messages.In(in.Channel).Descending()
	if in.ParentID != "" {
		selected = selected.Index("by_parent", in.ParentID)
	}
	return readPage(tx, selected, in.Backward)
}

type searchInput struct {
	Query   string    `json:"query" jsonschema:"Plain words, with no operators" mortise:"max=500"`
	Channel sdk.Scope `json:"channel,omitzero" jsonschema:"Default: all of yours"`
	sdk.Backward
}

func search(tx *sdk.Tx, in searchInput) (pageResult, error) {
	return readPage(tx, messages.In(in.Channel).Words(strings.TrimSpace(in.Query)).Descending(), in.Backward)
}

type getInput struct {
	ID string `json:"id"`
}

func get(tx *sdk.Tx, in getInput) (*messageResult, error) {
	found, err := messages.Get(tx, in.ID)
	if err != nil {
		return nil, err
	}
	return &messageResult{Message: show(found)}, nil
}
