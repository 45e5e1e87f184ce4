package mcp

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/catalog"
)

// An argument is what a tool's input schema says of one of its properties.
type argument struct {
	Name        string `json:"-"`
	Description string `json:"description"`
	Enum        []any  `json:"enum"`
}

// declaredArguments returns a tool's arguments in the order of its schema.
func declaredArguments(tool *catalog.Tool) (arguments []argument) {
	// A compiled schema has properties. One that is just true says nothing more.
	var input struct {
		Properties jsontext.Value `json:"properties"`
	}
	_ = json.Unmarshal(tool.Input.JSON(), &input)
	for name, property := range eachMember(input.Properties) {
		var declared argument
		_ = json.Unmarshal(property, &declared)
		declared.Name = name
		arguments = append(arguments, declared)
	}
	return arguments
}
