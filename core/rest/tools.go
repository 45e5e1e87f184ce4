package rest

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/schema"
)

const replayedHeader = "Mortise-Replayed"

// unknownTool stands in for a tool outside the caller's list. Such a request
// still reaches the pipeline whole, to be limited, refused and audited there.
var unknownTool = &catalog.Tool{Mutates: true, Input: schema.MustCompile(`{"type":"object"}`)}

type toolList struct {
	Tools []listedTool `json:"tools"`
}

type listedTool struct {
	Name         string         `json:"name"`
	PortableName string         `json:"portable_name"`
	Title        string         `json:"title"`
	Description  string         `json:"description"`
	Plugin       string         `json:"plugin"`
	Mutates      bool           `json:"mutates"`
	Destructive  bool           `json:"destructive"`
	InputSchema  jsontext.Value `json:"input_schema"`
	OutputSchema jsontext.Value `json:"output_schema"`
}

func (d *door) listTools(w http.ResponseWriter, _ *http.Request, caller *identity.Caller) error {
	list := d.pipeline.List(caller, catalog.Narrowing{})
	var answer toolList
	for _, tool := range list.Tools {
		answer.Tools = append(answer.Tools, listedTool{
			Name:         tool.Name,
			PortableName: tool.Portable,
			Title:        tool.Title,
			Description:  tool.Description,
			Plugin:       tool.Plugin,
			Mutates:      tool.Mutates,
			Destructive:  tool.Destructive,
			InputSchema:  list.InputSchema(tool),
			OutputSchema: tool.Output.JSON(),
		})
	}
	return d.respond(w, http.StatusOK, answer)
}

func (d *door) callByRoute(rt *route) callerHandler {
	return func(w http.ResponseWriter, r *http.Request, caller *identity.Caller) error {
		request := call.Request{Caller: caller, Tool: rt.Tool.Name, Via: call.ViaRoute}
		request.Arguments, request.Unreadable = rt.readArguments(w, r)
		return d.call(w, r, request, rt.Status)
	}
}

func (d *door) callByName(w http.ResponseWriter, r *http.Request, caller *identity.Caller) error {
	name, err := pathValue(r, "name")
	if err != nil {
		return err
	}
	tool := cmp.Or(d.pipeline.List(caller, catalog.Narrowing{}).Find(name), unknownTool)
	request := call.Request{Caller: caller, Tool: name, Via: call.ViaName}
	request.Arguments, request.Unreadable = routeByName(tool).readArguments(w, r)
	return d.call(w, r, request, http.StatusOK)
}

func (d *door) call(w http.ResponseWriter, r *http.Request, request call.Request, status int) error {
	result, err := d.pipeline.Call(r.Context(), request)
	if err != nil {
		return err
	}
	if result.Replayed {
		w.Header().Set(replayedHeader, "true")
	}
	write(w, status, result.JSON)
	return nil
}
