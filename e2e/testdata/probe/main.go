// Probe is a plugin for testing the core. Its tools pass reads and writes on as
// they are asked to and check nothing, so every refusal is the core's.
//
// With an argument it is another plugin: see variants.
package main

import (
	"os"
	"slices"

	"github.com/mortise/mortise/sdk"
)

var variants = map[string]func(){
	"peek":              servePeek,
	"shelf":             serveShelf(plainBooks, bookInput.plain),
	"shelf-grown":       serveShelf(grownBooks, bookInput.grown),
	"shelf-retyped":     serveShelf(retypedBooks, bookInput.retyped),
	"shelf-unique":      serveShelf(uniqueBooks, bookInput.plain),
	"panic":             func() { panic("the probe was told to panic") },
	"malformed-schema":  serveSchema(`{"type":"object","properties":{"n":{"type":"whole"}}}`),
	"schema-in-a-file":  serveSchema(`{"type":"object","properties":{"n":{"$ref":"file:///no/such/schema.json"}}}`),
	"core-argument":     serveSchema(`{"type":"object","properties":{"idempotency_key":{"type":"string"}}}`),
	"dishonest-results": serveSchema(`{"type":"object"}`),
}

func main() {
	if len(os.Args) > 1 {
		variants[os.Args[1]]()
		return
	}
	sdk.Serve("probe", "1.0.0", slices.Concat(scopeParts, collectionParts, readParts, writeParts, faultParts)...)
}

// done is the result of a tool that has nothing to tell.
type done struct{}
