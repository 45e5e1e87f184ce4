package rest

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/core/catalog"
)

func TestOpenAPISharesOutArgumentsAndKeepsReferencesWhole(t *testing.T) {
	doc, err := newDocument("1.0.0", "https://example.com/api/v1")
	if err != nil {
		t.Fatal(err)
	}
	for _, declared := range []*catalog.Route{
		{Method: "PUT", Path: "/boards/{board}", Tool: pin, Status: 201, BodyArgument: "card"},
		{Method: "GET", Path: "/boards/{id}", Tool: look, Status: 200},
	} {
		if err := doc.add(newRoute(declared), declared.Tool.Input.JSON()); err != nil {
			t.Fatal(err)
		}
	}
	encoded, err := json.Marshal(doc, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}

	const (
		put  = `paths./boards/\{board\}.put.`
		body = put + "requestBody.content.application/json.schema."
	)
	for path, want := range map[string]string{
		"paths.@keys":                         `["/boards/{board}","/session","/tools"]`,
		put + "parameters.#.name":             `["board","Idempotency-Key"]`,
		put + "parameters.#.required":         `[true,true]`,
		put + "responses.@keys":               `["201","default"]`,
		body + "properties.@keys":             `["card","id","labels","size","title"]`,
		body + "required":                     ``,
		body + "properties.labels.items.$ref": `"#/components/schemas/boards.pin.v1.input/$defs/label"`,

		`paths./boards/\{board\}.get.parameters.#(in=="path")#.name`: `["board"]`,
		`components.schemas.boards\.pin\.v1\.input.$defs.label.type`: `"string"`,
	} {
		if got := gjson.GetBytes(encoded, path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
