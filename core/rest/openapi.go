package rest

import (
	_ "embed"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/identity"
)

// fixedParts is what the OpenAPI document holds before any tool is added.
//
//go:embed openapi.json
var fixedParts []byte

type document struct {
	OpenAPI    string                    `json:"openapi"`
	Info       map[string]string         `json:"info"`
	Servers    []map[string]string       `json:"servers"`
	Security   jsontext.Value            `json:"security"`
	Paths      map[string]map[string]any `json:"paths"`
	Components components                `json:"components"`

	// spellings holds the first route with each outline. OpenAPI forbids paths
	// that differ only in their variables' names, so the others borrow its names.
	spellings map[string]*route
}

type components struct {
	SecuritySchemes jsontext.Value            `json:"securitySchemes"`
	Responses       jsontext.Value            `json:"responses"`
	Schemas         map[string]jsontext.Value `json:"schemas"`
}

// describe answers with an OpenAPI 3.1 document of what the caller may call.
func (d *door) describe(w http.ResponseWriter, _ *http.Request, caller *identity.Caller) error {
	doc, err := d.documentOf(d.pipeline.List(caller, catalog.Narrowing{}))
	if err != nil {
		d.log.Error("cannot make the OpenAPI document", "error", err)
		return err
	}
	return d.respond(w, http.StatusOK, doc)
}

func newDocument(version, serverURL string) (*document, error) {
	doc := &document{spellings: map[string]*route{}}
	if err := json.Unmarshal(fixedParts, doc); err != nil {
		return nil, err
	}
	doc.Info["version"] = version
	doc.Servers = []map[string]string{{"url": serverURL}}
	doc.Components.Schemas["SignIn"] = signInInput.JSON()
	return doc, nil
}

func (d *door) documentOf(list *catalog.List) (*document, error) {
	doc, err := newDocument(d.version, d.site.URL(basePath))
	if err != nil {
		return nil, err
	}
	var routes []*route
	for _, declared := range list.Routes {
		routes = append(routes, newRoute(declared))
	}
	for _, tool := range list.Tools {
		routes = append(routes, routeByName(tool))
	}
	for _, rt := range routes {
		if err := doc.add(rt, list.InputSchema(rt.Tool)); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

func (doc *document) add(rt *route, inputSchema []byte) error {
	spelling := doc.spellings[rt.outline()]
	if spelling == nil {
		spelling = rt
		doc.spellings[rt.outline()] = rt
		doc.Paths[rt.Path] = map[string]any{}
	}
	inputName, outputName := rt.Tool.Name+".input", rt.Tool.Name+".output"
	doc.addSchema(inputName, inputSchema)
	doc.addSchema(outputName, rt.Tool.Output.JSON())

	op, err := newOperation(rt, spelling.variables, doc.Components.Schemas[inputName], schemaPointer(outputName))
	if err != nil {
		return err
	}
	doc.Paths[spelling.Path][strings.ToLower(rt.Method)] = op
	return nil
}

// addSchema makes a schema's references to its own parts start from its new
// place. Published schemas are compact, so a reference has just one spelling.
func (doc *document) addSchema(name string, published []byte) {
	const reference = `"$ref":"`
	moved := strings.NewReplacer(
		reference+`#/`, reference+schemaPointer(name)+`/`,
		reference+`#"`, reference+schemaPointer(name)+`"`,
	)
	doc.Components.Schemas[name] = jsontext.Value(moved.Replace(string(published)))
}

func schemaPointer(name string) string { return "#/components/schemas/" + name }
