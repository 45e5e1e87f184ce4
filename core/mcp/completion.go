package mcp

import (
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/mortise/mortise/core/catalog"
)

// maxCompletions is the protocol's limit on the values of one answer.
const maxCompletions = 100

// A reference names the prompt or the resource template to complete.
type reference struct {
	Type string `json:"type"`
	Name string `json:"name"`
	URI  string `json:"uri"`
}

// A typedArgument is an argument's name, and the start of its value.
type typedArgument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type completion struct {
	Values  []string `json:"values"`
	Total   int      `json:"total"`
	HasMore bool     `json:"hasMore"`
}

// complete offers the values of an argument's enum. It reads only the caller's
// list, so it calls no plugin and reveals no data.
func (d *door) complete(req *request) (result, error) {
	if req.Params.Ref == nil || req.Params.Argument == nil {
		return result{}, refuse(mcpgo.INVALID_PARAMS, "/params needs a ref and an argument")
	}
	tool, err := d.resolve(req, *req.Params.Ref)
	if err != nil {
		return result{}, err
	}
	typed := req.Params.Argument
	for _, declared := range declaredArguments(tool) {
		if declared.Name == typed.Name {
			members, err := encodeMember("completion", declared.complete(typed.Value))
			return result{members: members}, err
		}
	}
	return result{}, refuse(mcpgo.INVALID_PARAMS, "there is no argument %.100q to complete", typed.Name)
}

// resolve returns the tool behind a reference.
func (d *door) resolve(req *request, ref reference) (*catalog.Tool, error) {
	switch ref.Type {
	case "ref/prompt":
		return d.findPrompt(req, ref.Name)
	case "ref/resource":
		for _, candidate := range d.pipeline.List(req.caller, req.narrowing).Resources {
			if candidate.URI == ref.URI {
				return candidate.Tool, nil
			}
		}
		return nil, refuse(mcpgo.INVALID_PARAMS,
			"unknown template %.100q; resources/templates/list shows which you have", ref.URI)
	default:
		return nil, refuse(mcpgo.INVALID_PARAMS, "/params/ref/type must be ref/prompt or ref/resource")
	}
}

// complete returns the allowed words that start with some text, in any case.
func (a argument) complete(start string) completion {
	start, words := strings.ToLower(start), []string{}
	for _, value := range a.Enum {
		if word, ok := value.(string); ok && strings.HasPrefix(strings.ToLower(word), start) {
			words = append(words, word)
		}
	}
	return completion{
		Values:  words[:min(len(words), maxCompletions)],
		Total:   len(words),
		HasMore: len(words) > maxCompletions,
	}
}
