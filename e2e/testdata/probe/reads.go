package main

import (
	"time"

	"github.com/mortise/mortise/sdk"
)

// These tools have no guard, so the reads alone decide what a caller sees.
var readParts = []sdk.Part{
	sdk.Query("probe.get.v1", "Get a record by its id.", get),
	sdk.Mutation("probe.quote.v1", "Get a record, in a call that is kept for replay.", get),
	sdk.Query("probe.lookup.v1", "Get an item by a unique key.", lookup),
	sdk.Query("probe.find.v1", "Read a range.", find),
	sdk.Query("probe.count.v1", "Count a range.", count),
	sdk.Query("probe.parents.v1", "List the parents of an org's items.", listParents,
		sdk.In("org"), sdk.Role("guest")),
	sdk.Query("probe.recount.v1", "Count a range many times in one round trip.", recount),
	sdk.Query("probe.whoami.v1", "Tell the caller's id and the time.", whoami),
}

type getInput struct {
	choice
	ID string `json:"id"`
}

type found struct {
	Item    *item `json:"item,omitzero"`
	Version int64 `json:"version,omitzero"`
	Parent  *item `json:"parent,omitzero"`
}

func get(tx *sdk.Tx, in getInput) (found, error) {
	record, err := in.records().Get(tx, in.ID, "parent_id")
	if err != nil {
		return found{}, err
	}
	parent, err := items.Get(tx, record.ParentID)
	if sdk.Is(err, sdk.NotFound) {
		err = nil
	}
	return found{Item: record, Version: record.Version, Parent: parent}, err
}

type lookupInput struct {
	ScopeID string `json:"scope_id,omitzero"`
	Key     string `json:"key"`
	Value   string `json:"value"`
}

func lookup(tx *sdk.Tx, in lookupInput) (found, error) {
	record, err := items.Key(sdk.Scope{ID: in.ScopeID}, in.Key, in.Value).Lookup(tx)
	return found{Item: record}, err
}

var operators = map[string]sdk.Operator{
	"=": sdk.Equal, "!=": sdk.NotEqual, "<": sdk.Less, "<=": sdk.AtMost,
	">": sdk.Greater, ">=": sdk.AtLeast, "in": sdk.OneOf, "has": sdk.Has,
}

type filter struct {
	Field    string `json:"field"`
	Operator string `json:"operator" mortise:"enum==|!=|<|<=|>|>=|in|has"`
	Value    any    `json:"value"`
}

type selection struct {
	choice
	ScopeID    string   `json:"scope_id,omitzero"`
	Index      string   `json:"index,omitzero"`
	Equal      []any    `json:"equal,omitzero"`
	Words      string   `json:"words,omitzero"`
	Where      []filter `json:"where,omitzero"`
	Descending bool     `json:"descending,omitzero"`
	Changes    bool     `json:"changes,omitzero"`
}

func (s selection) toRange() sdk.Range[item] {
	r := s.records().In(sdk.Scope{ID: s.ScopeID}).Index(s.Index, s.Equal...).Words(s.Words)
	for _, f := range s.Where {
		r = r.Where(f.Field, operators[f.Operator], f.Value)
	}
	if s.Descending {
		r = r.Descending()
	}
	if s.Changes {
		r = r.Changes()
	}
	return r
}

type findInput struct {
	selection
	sdk.Forward
}

func find(tx *sdk.Tx, in findInput) (sdk.Page[*item], error) {
	return in.toRange().Page(tx, in.Forward)
}

type countInput struct {
	selection
	UpTo uint32 `json:"up_to"`
}

type counted struct {
	Count int `json:"count"`
}

func count(tx *sdk.Tx, in countInput) (counted, error) {
	n, err := in.toRange().Count(tx, in.UpTo)
	return counted{Count: n}, err
}

type recounted struct {
	Counts []int `json:"counts"`
}

func recount(tx *sdk.Tx, in countInput) (recounted, error) {
	counts := make([]int, 20)
	steps := make([]func() error, len(counts))
	for i := range steps {
		steps[i] = func() (err error) {
			counts[i], err = in.toRange().Count(tx, in.UpTo)
			return err
		}
	}
	err := tx.Together(steps...)
	return recounted{Counts: counts}, err
}

func listParents(tx *sdk.Tx, in inOrg) (parents sdk.Page[*item], err error) {
	children, err := items.In(in.Org).Index("by_parent").Expand("parent_id").All(tx)
	for _, child := range children {
		parent, err := items.Get(tx, child.ParentID)
		if err == nil {
			parents.Items = append(parents.Items, parent)
		} else if !sdk.Is(err, sdk.NotFound) {
			return parents, err
		}
	}
	return parents, err
}

type identity struct {
	ID  string    `json:"id"`
	Now time.Time `json:"now"`
}

func whoami(tx *sdk.Tx, _ struct{}) (identity, error) {
	return identity{ID: tx.Caller().ID, Now: tx.Now()}, nil
}
