package rest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/core/site"
)

const keyHeader = "Idempotency-Key"

// readBody reads JSON whatever the content type says, since `curl -d` calls
// everything a form.
func readBody(w http.ResponseWriter, r *http.Request) (schema.Arguments, error) {
	body, err := readPlain(w, r)
	if err != nil {
		return nil, err
	}
	return schema.Parse(body)
}

func readPlain(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, fault.New(fault.InvalidArgument, "send the body as it is, with no Content-Encoding")
	}
	return site.ReadBody(w, r)
}

// readArguments joins the parts of a request into the arguments of the route's
// tool. Text from the URL stays text: the pipeline gives it the schema's type.
func (rt *route) readArguments(w http.ResponseWriter, r *http.Request) (schema.Arguments, error) {
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	rt.gatherBodyArgument(body)
	all := gathering{arguments: body, sources: map[string]string{}}
	if err := all.addPath(r, rt.variables); err != nil {
		return nil, err
	}
	if err := all.addQuery(r, rt.Tool.Input); err != nil {
		return nil, err
	}
	if !rt.Tool.Mutates {
		return all.arguments, nil
	}
	return all.arguments, all.addKey(r)
}

// gatherBodyArgument moves the members that are not arguments into the route's
// body argument. If that is given itself, they stay, to be refused as unknown.
func (rt *route) gatherBodyArgument(body schema.Arguments) {
	if rt.BodyArgument == "" || body[rt.BodyArgument] != nil {
		return
	}
	gathered := map[string]any{}
	for name, value := range body {
		if !rt.Tool.Input.Has(name) {
			gathered[name] = value
			delete(body, name)
		}
	}
	if len(gathered) > 0 {
		body[rt.BodyArgument] = gathered
	}
}

// A gathering adds to the body's arguments. One may be given twice only with
// the same value, so no part of a request silently overrides another.
type gathering struct {
	arguments schema.Arguments
	// sources says where an argument came from, unless that was the body.
	sources map[string]string
}

func (g gathering) addKey(r *http.Request) error {
	key := r.Header.Values(keyHeader)
	if strings.Join(key, "") == "" {
		return nil
	}
	return g.addTexts("the "+keyHeader+" header", catalog.KeyArgument, key...)
}

func (g gathering) addPath(r *http.Request, variables []string) error {
	for _, name := range variables {
		value, err := pathValue(r, name)
		if err != nil {
			return err
		}
		if err := g.addTexts("the path", name, value); err != nil {
			return err
		}
	}
	return nil
}

func pathValue(r *http.Request, name string) (string, error) {
	value, err := url.PathUnescape(r.PathValue(name))
	if err != nil || value == "" {
		return "", fault.New(fault.InvalidArgument, "%s is missing from the path", name)
	}
	return value, nil
}

func (g gathering) addQuery(r *http.Request, input *schema.Schema) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.InvalidArgument, "the query string is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		add := g.addTexts
		if input.TypeOf(name) == "array" && !spellsArray(query[name]) {
			add = g.addList
		}
		if err := add("the query", name, query[name]...); err != nil {
			return err
		}
	}
	return nil
}

// spellsArray tells labels=["a","b"] and labels= from labels=a&labels=b.
func spellsArray(values []string) bool {
	return len(values) == 1 && (values[0] == "" || strings.HasPrefix(values[0], "["))
}

func (g gathering) addTexts(source, name string, texts ...string) error {
	for _, text := range texts {
		if err := schema.CheckText(name, text); err != nil {
			return err
		}
		if err := g.add(source, name, text); err != nil {
			return err
		}
	}
	return nil
}

func (g gathering) addList(source, name string, texts ...string) error {
	items := make([]any, len(texts))
	for i, text := range texts {
		if err := schema.CheckText(name, text); err != nil {
			return err
		}
		items[i] = text
	}
	return g.add(source, name, items)
}

func (g gathering) add(source, name string, value any) error {
	earlier := g.arguments[name]
	if earlier == nil {
		g.arguments[name], g.sources[name] = value, source
		return nil
	}
	if sameValue(earlier, value) {
		return nil
	}
	first, known := g.sources[name]
	if !known {
		first = "the body"
	}
	return fault.New(fault.InvalidArgument, "%s has one value in %s and another in %s; give it once",
		schema.Name(name), first, source)
}

// sameValue takes the body's 5 or true to be the same as the URL's text.
func sameValue(earlier, value any) bool {
	if text, isText := value.(string); isText {
		return fmt.Sprint(earlier) == text
	}
	return reflect.DeepEqual(earlier, value)
}
