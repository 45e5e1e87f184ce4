package messages

import (
	"time"

	"github.com/mortise/mortise/sdk"
)

type message struct {
	sdk.Record
	Text     string `json:"text" mortise:"search"`
	ParentID string `json:"parent_id" mortise:"refers=messages"`
	ByPerson bool   `json:"by_person"`
}

// Both indexes are sparse, so an agent's plain message pays for neither.
var messages = sdk.Collection[message]("messages", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("member"),
	sdk.SparseIndex("by_people", "by_person"),
	sdk.SparseIndex("by_parent", "parent_id"),
)

type shownMessage struct {
	ID        string    `json:"id"`
	Channel   string    `json:"channel"`
	Author    string    `json:"author"`
	Text      string    `json:"text"`
	ParentID  string    `json:"parent_id"`
	RunID     string    `json:"run_id"`
	CreatedAt time.Time `json:"created_at"`
}

func show(m *message) shownMessage {
	return shownMessage{
		ID:        m.ID,
		Channel:   m.Scope.Name,
		Author:    m.Author.Username,
		Text:      m.Text,
		ParentID:  m.ParentID,
		RunID:     m.RunID,
		CreatedAt: m.CreatedAt,
	}
}

type messageResult struct {
	Message shownMessage `json:"message"`
}
