package main

import (
	"cmp"
	"time"

	"github.com/mortise/mortise/sdk"
)

// content has a field of every type.
type content struct {
	Title    string    `json:"title,omitzero" mortise:"search"`
	Slug     string    `json:"slug,omitzero"`
	Serial   string    `json:"serial,omitzero"`
	State    string    `json:"state,omitzero" mortise:"audited"`
	To       string    `json:"to,omitzero"`
	ParentID string    `json:"parent_id,omitzero" mortise:"refers=items"`
	Labels   []string  `json:"labels,omitzero" mortise:"elements"`
	Rank     int64     `json:"rank,omitzero"`
	Votes    int64     `json:"votes,omitzero"`
	Weight   float64   `json:"weight,omitzero"`
	Pinned   bool      `json:"pinned,omitzero"`
	Due      time.Time `json:"due,omitzero"`
	Extra    any       `json:"extra,omitzero"`
}

// An item is a record of any of the collections, which differ in their rules.
type item struct {
	sdk.Record
	content
}

var (
	items = sdk.Collection[item]("items", sdk.In("org"), sdk.Write("manager"), sdk.Feed(), sdk.Exported(),
		sdk.Index("by_rank", "rank"),
		sdk.Index("by_state", "state", "rank"),
		sdk.Index("by_slug", "slug"),
		sdk.Index("by_author", "author"),
		sdk.SparseIndex("by_parent", "parent_id"),
		sdk.Unique("slug", "slug"),
		sdk.GloballyUnique("serial", "serial"),
	)
	comments = sdk.Collection[item]("comments", sdk.In("org"), sdk.Owned("manager"))
	minutes  = sdk.Collection[item]("minutes", sdk.In("org"), sdk.Read("manager"))
	drafts   = sdk.Collection[item]("drafts", sdk.In("org"), sdk.ReadOnlyBy("author"))
	notices  = sdk.Collection[item]("notices", sdk.In("org"), sdk.ReadOnlyBy("to"))
	tasks    = sdk.Collection[item]("tasks", sdk.In("project"))

	collectionParts = []sdk.Part{items, comments, minutes, drafts, notices, tasks}
)

// choice is the argument that picks a collection, by default items.
type choice struct {
	Collection string `json:"collection,omitzero" mortise:"enum=items|comments|minutes|drafts|notices|tasks"`
}

func (c choice) records() *sdk.Records[item] {
	byName := map[string]*sdk.Records[item]{
		"comments": comments, "minutes": minutes, "drafts": drafts, "notices": notices, "tasks": tasks,
	}
	return cmp.Or(byName[c.Collection], items)
}
