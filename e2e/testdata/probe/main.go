// Probe is a plugin for testing the core. Its tools pass reads and writes on as
// they are asked to and check nothing, so every refusal is the core's.
//
// If its file ends in a line "variant=NAME", it is another plugin: see variants.
package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	if serve, found := variants[variant()]; found {
		serve()
		return
	}
	sdk.Serve("probe", "1.0.0", slices.Concat(scopeParts, collectionParts, readParts, writeParts, faultParts)...)
}

// variant returns the name in the file "variant" of the plugin's directory, or
// else the one at the end of the program.
func variant() string {
	if name, err := os.ReadFile(filepath.Join(sdk.Directory(), "variant")); err == nil {
		return string(name)
	}
	program, err := os.ReadFile(os.Args[0])
	if err != nil {
		panic(err)
	}
	const tailBytes = 64
	_, name, _ := strings.Cut(string(program[len(program)-tailBytes:]), "\nvariant=")
	return name
}

// done is the result of a tool that has nothing to tell.
type done struct{}
