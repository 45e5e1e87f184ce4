package rest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

const lookInput = `{"type":"object","properties":{"id":{},"board":{}}}`

const pinInput = `{"type":"object","additionalProperties":false,"required":["board","card","idempotency_key"],
	"properties":{
		"board":{"type":"string"},"id":{"type":"string"},"size":{"type":"integer"},
		"labels":{"type":"array","items":{"$ref":"#/$defs/label"}},
		"card":{"type":"object","properties":{"title":{"type":"string"}}},
		"idempotency_key":{"type":"string"}},
	"$defs":{"label":{"type":"string"}}}`

var (
	pin = &catalog.Tool{
		Name:    "boards.pin.v1",
		Mutates: true,
		Input:   schema.MustCompile(pinInput),
		Output:  schema.MustCompile(`{"type":"object"}`),
	}
	look = &catalog.Tool{Name: "boards.look.v1", Input: pin.Input, Output: pin.Output}
)

// catalogOf offers a catalog one plugin for each of many routes, good and bad.
func catalogOf(t *rapid.T) *catalog.Catalog {
	segments := rapid.SampledFrom([]string{
		"/a", "/a", "/ab", "/b", "/{id}", "/{id}", "/{board}", "/{board}",
		"/", "/*", "/{", "{id}", "/{id:(}", "/tools",
	})
	all, err := catalog.New()
	if err != nil {
		t.Fatal(err)
	}
	for i := range 30 {
		name := fmt.Sprint("plugin", i)
		tool := &wire.Tool{Name: name + ".look.v1", Kind: wire.ToolKind_TOOL_KIND_QUERY, InputSchema: []byte(lookInput)}
		declared := &wire.Route{
			Method: rapid.SampledFrom([]string{"GET", "POST", "BREW"}).Draw(t, "method"),
			Path:   strings.Join(rapid.SliceOfN(segments, 1, 4).Draw(t, "path"), ""),
			Tool:   tool.Name,
		}
		larger, err := all.With(&wire.Manifest{Name: name, Tools: []*wire.Tool{tool}, Routes: []*wire.Route{declared}})
		if err == nil {
			all = larger
		}
	}
	return all
}

func TestEveryRouteOfACatalogIsReachedWhateverElseIsDeclared(t *testing.T) {
	reached := 0
	rapid.Check(t, func(t *rapid.T) {
		rt := new(door).newRouter(catalogOf(t))
		for _, declared := range rt.catalog.Routes {
			routing := chi.NewRouteContext()
			found := rt.mux.Find(routing, declared.Method, variable.ReplaceAllString(declared.Path, "value-$1"))
			if found != declared.Path {
				t.Fatalf("%s %s leads to %q", declared.Method, declared.Path, found)
			}
			for _, name := range newRoute(declared).variables {
				if got := routing.URLParam(name); got != "value-"+name {
					t.Fatalf("in %s, %s is %q", declared.Path, name, got)
				}
			}
			reached++
		}
	})
	if reached == 0 {
		t.Error("the catalog admitted no route")
	}
}

func TestTheQueryAndTheBodyBecomeArguments(t *testing.T) {
	rt := &route{Route: &catalog.Route{Tool: pin, BodyArgument: "card"}}
	for _, c := range []struct{ query, body, want string }{
		{query: "labels=a", want: `{"labels":["a"]}`},
		{query: "labels=a&labels=b+c", want: `{"labels":["a","b c"]}`},
		{query: "labels=%5B%22a%22%5D", want: `{"labels":"[\"a\"]"}`},
		{query: "labels=a", body: `{"labels":["a"]}`, want: `{"labels":["a"]}`},
		{query: "size=5&size=5", body: `{"size":5}`, want: `{"size":5}`},
		{query: "size=5", body: `{"size":null}`, want: `{"size":"5"}`},
		{body: `{"title":"t","size":1}`, want: `{"card":{"title":"t"},"size":1}`},
		{body: `{"title":"t","card":{}}`, want: `{"card":{},"title":"t"}`},
		{query: "size=5&size=6", want: "size has one value in the query and another in the query"},
		{query: "labels=a+b", body: `{"labels":["a","b"]}`, want: "one value in the body and another in the query"},
		{query: "labels=a&labels=%00", want: "labels holds a NUL"},
		{query: "id=%ff", want: "id is not valid UTF-8"},
		{query: "%ff=1", want: "is not a valid name"},
		{query: "id=100%", want: "the query string is malformed"},
	} {
		request := httptest.NewRequest(http.MethodPost, "/?"+c.query, strings.NewReader(c.body))
		arguments, err := rt.readArguments(httptest.NewRecorder(), request)
		got := string(arguments.JSON())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("?%s with %s: got %s, want %s", c.query, c.body, got, c.want)
		}
	}
}
