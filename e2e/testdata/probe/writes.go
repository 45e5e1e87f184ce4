package main

import (
	"cmp"

	"github.com/mortise/mortise/sdk"
)

var writeParts = []sdk.Part{
	sdk.Mutation("probe.add.v1", "Insert records.", add, sdk.In("org"), sdk.Role("member")),
	sdk.Mutation("probe.replace.v1", "Update a record unread.", replace, sdk.In("org"), sdk.Role("member")),
	sdk.Mutation("probe.remove.v1", "Delete a record unread.", remove,
		sdk.In("org"), sdk.Role("member"), sdk.Destructive()),
	sdk.Mutation("probe.number.v1", "Insert an item with the next rank.", number, sdk.In("org"), sdk.Role("member")),
	sdk.Mutation("probe.claim.v1", "Insert an item unless its slug exists.", claim, sdk.In("org"), sdk.Role("member")),
	sdk.Mutation("probe.tally.v1", "Vote for a slug, new or not.", tally, sdk.In("org"), sdk.Role("guest")),
	sdk.Mutation("probe.vote.v1", "Vote for an item.", vote, sdk.ByRecord(items, "id"), sdk.Role("guest")),
	sdk.Mutation("probe.promote.v1", "Read an item and raise its rank.", promote,
		sdk.ByRecord(items, "id"), sdk.Role("member")),
}

type addInput struct {
	inOrg
	choice
	gate
	// ScopeID is where the records go, by default the org.
	ScopeID string    `json:"scope_id,omitzero"`
	Records []content `json:"records"`
}

type added struct {
	Items []*item `json:"items"`
}

func add(tx *sdk.Tx, in addInput) (added, error) {
	scope := sdk.Scope{ID: cmp.Or(in.ScopeID, in.Org.ID)}
	insert := func(c content) *item { return in.records().Insert(tx, scope, item{content: c}) }
	return added{Items: sdk.Map(in.Records, insert)}, in.pass(tx)
}

type recordInput struct {
	inOrg
	choice
	ID string `json:"id"`
}

type replaceInput struct {
	recordInput
	Record content `json:"record"`
}

func replace(tx *sdk.Tx, in replaceInput) (*item, error) {
	record := &item{Record: sdk.Record{ID: in.ID}, content: in.Record}
	in.records().Update(tx, record)
	return record, nil
}

func remove(tx *sdk.Tx, in recordInput) (done, error) {
	in.records().Delete(tx, in.ID)
	return done{}, nil
}

type numberInput struct {
	inOrg
	gate
}

// number has no unique key to fall back on: only a rerun keeps ranks apart.
func number(tx *sdk.Tx, in numberInput) (*item, error) {
	last, err := items.In(in.Org).Index("by_rank").Descending().First(tx)
	if err != nil {
		return nil, err
	}
	next := content{Rank: cmp.Or(last, &item{}).Rank + 1}
	return items.Insert(tx, in.Org, item{content: next}), in.pass(tx)
}

type slugInput struct {
	inOrg
	gate
	Slug string `json:"slug"`
}

func claim(tx *sdk.Tx, in slugInput) (*item, error) {
	existing, err := items.Key(in.Org, "slug", in.Slug).Lookup(tx)
	if existing != nil || err != nil {
		return existing, err
	}
	return items.Insert(tx, in.Org, item{content: content{Slug: in.Slug}}), in.pass(tx)
}

func tally(tx *sdk.Tx, in slugInput) (done, error) {
	items.Key(in.Org, "slug", in.Slug).Increment(tx, "votes", 1)
	return done{}, in.pass(tx)
}

type voteInput struct {
	ID    string `json:"id"`
	Field string `json:"field,omitzero"`
	By    int64  `json:"by"`
}

func vote(tx *sdk.Tx, in voteInput) (done, error) {
	items.Increment(tx, in.ID, cmp.Or(in.Field, "votes"), in.By)
	return done{}, nil
}

type promoteInput struct {
	gate
	ID string `json:"id"`
}

func promote(tx *sdk.Tx, in promoteInput) (*item, error) {
	record, err := items.Get(tx, in.ID)
	if err != nil {
		return nil, err
	}
	record.Rank++
	items.Update(tx, record)
	return record, in.pass(tx)
}
