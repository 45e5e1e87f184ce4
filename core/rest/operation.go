package rest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/catalog"
)

// An operation is OpenAPI's account of one route.
type operation struct {
	ID          string         `json:"operationId"`
	Summary     string         `json:"summary,omitempty"`
	Description string         `json:"description,omitempty"`
	Tags        []string       `json:"tags"`
	Parameters  []parameter    `json:"parameters,omitempty"`
	RequestBody *payload       `json:"requestBody,omitzero"`
	Responses   map[string]any `json:"responses"`
}

type parameter struct {
	Name     string         `json:"name"`
	In       string         `json:"in"`
	Required bool           `json:"required,omitzero"`
	Schema   jsontext.Value `json:"schema"`
}

// A payload is the body of a request or of a response.
type payload struct {
	Description string               `json:"description"`
	Required    bool                 `json:"required,omitzero"`
	Content     map[string]mediaType `json:"content"`
}

type mediaType struct {
	Schema any `json:"schema"`
}

type reference struct {
	To string `json:"$ref"`
}

// An objectSchema is the part of a schema that says which members there are.
type objectSchema struct {
	Type       string                    `json:"type"`
	Properties map[string]jsontext.Value `json:"properties"`
	Required   []string                  `json:"required,omitempty"`
	Others     jsontext.Value            `json:"additionalProperties,omitzero"`
}

// newOperation shares out the tool's arguments among the parts of a request.
// The path calls its variables by pathNames.
func newOperation(rt *route, pathNames []string, inputSchema []byte, outputPointer string) (*operation, error) {
	var input objectSchema
	if err := json.Unmarshal(inputSchema, &input); err != nil {
		return nil, err
	}
	op := &operation{
		ID:          strings.ToLower(rt.Method) + identifier.Replace(rt.Path),
		Summary:     rt.Tool.Title,
		Description: rt.Tool.Description,
		Tags:        []string{rt.Tool.Plugin},
		Responses: map[string]any{
			strconv.Itoa(rt.Status): newPayload("The tool's result", reference{To: outputPointer}),
			"default":               reference{To: "#/components/responses/Error"},
		},
	}
	for i, name := range rt.variables {
		inPath := input.take(name, pathNames[i], "path")
		inPath.Required = true
		op.Parameters = append(op.Parameters, inPath)
	}
	if rt.Tool.Mutates {
		op.Parameters = append(op.Parameters, input.take(catalog.KeyArgument, keyHeader, "header"))
	}
	if rt.Method == http.MethodGet || rt.Method == http.MethodDelete {
		for _, name := range slices.Sorted(maps.Keys(input.Properties)) {
			op.Parameters = append(op.Parameters, input.take(name, name, "query"))
		}
		return op, nil
	}
	if rt.BodyArgument != "" {
		input.spread(rt)
	}
	op.RequestBody = newPayload("The tool's arguments", input)
	op.RequestBody.Required = len(input.Required) > 0
	return op, nil
}

var identifier = strings.NewReplacer("/", "_", "{", "by_", "}", "")

func newPayload(description string, of any) *payload {
	return &payload{Description: description, Content: map[string]mediaType{"application/json": {Schema: of}}}
}

// take moves an argument out of the object and into a parameter.
func (o *objectSchema) take(argument, name, in string) parameter {
	taken := parameter{
		Name:     name,
		In:       in,
		Required: slices.Contains(o.Required, argument),
		Schema:   o.Properties[argument],
	}
	delete(o.Properties, argument)
	o.makeOptional(argument)
	return taken
}

func (o *objectSchema) makeOptional(argument string) {
	o.Required = slices.DeleteFunc(o.Required, func(name string) bool { return name == argument })
}

// spread lets the members of the route's body argument stand at the top level.
func (o *objectSchema) spread(rt *route) {
	o.Others = nil
	o.makeOptional(rt.BodyArgument)
	var inner objectSchema
	if json.Unmarshal(o.Properties[rt.BodyArgument], &inner) != nil {
		// The argument is not a plain object, so its members have no names to show.
		return
	}
	for name, property := range inner.Properties {
		if !rt.Tool.Input.Has(name) {
			o.Properties[name] = property
		}
	}
}
