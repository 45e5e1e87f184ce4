package main

import "github.com/mortise/mortise/sdk"

// servePeek is a plugin that reads the probe's collections, of which only
// items is exported, and tries to write them.
func servePeek() {
	imported := func(name string) *sdk.Records[item] { return sdk.Import[item]("probe", name) }
	find := func(tx *sdk.Tx, in choice) (sdk.Page[*item], error) {
		return imported(in.Collection).In(sdk.Scope{}).Page(tx, sdk.Forward{})
	}
	add := func(tx *sdk.Tx, in inOrg) (*item, error) {
		return imported("items").Insert(tx, in.Org, item{}), nil
	}
	sdk.Serve("peek", "1.0.0", imported("items"),
		sdk.Query("peek.find.v1", "Read a collection of the probe.", find),
		sdk.Mutation("peek.add.v1", "Write an item of the probe.", add, sdk.In("org"), sdk.Role("member")),
	)
}
