package inspection

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/catalog"
)

// portableArgument is the narrowest rule that a model's API has for a property's name.
var portableArgument = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// hazardsOf returns what makes some hosts reject a tool, and often all the
// server's others with it. Tool names need no rule here, since the catalog
// accepts only portable ones.
func hazardsOf(tool *catalog.Tool) ([]string, error) {
	var input map[string]any
	if err := json.Unmarshal(tool.Input.JSON(), &input); err != nil {
		return nil, err
	}
	var found hazards
	if strings.TrimSpace(tool.Description) == "" {
		found = append(found, "it has no description, so a model cannot tell when to use it")
	}
	for _, keyword := range []string{"enum", "not"} {
		if input[keyword] != nil {
			found.add("input", "has "+keyword+" at its top level")
		}
	}
	found.walk("input", input)
	return found, nil
}

type hazards []string

func (h *hazards) add(path, problem string) {
	*h = append(*h, fmt.Sprintf("%s %s, which some hosts reject", path, problem))
}

// walk follows only the keywords that hold schemas, so that an argument or an
// example named "$ref" or "type" is not taken for one.
func (h *hazards) walk(path string, value any) {
	schema, isObject := value.(map[string]any)
	if !isObject {
		h.add(path, "is not a schema object")
		return
	}
	if schema["$ref"] != nil {
		h.add(path, "uses $ref")
	}
	if _, several := schema["type"].([]any); several {
		h.add(path, "has a list of types")
	}
	if items := schema["items"]; items != nil {
		h.walk(path+"[]", items)
	} else if schema["type"] == "array" {
		h.add(path, "is an array with no items")
	}
	if rest, ok := schema["additionalProperties"].(map[string]any); ok {
		h.walk(path+".*", rest)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			h.walk(path, branch)
		}
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !portableArgument.MatchString(name) {
			h.add(path+"."+name, "has a name that is not up to 64 letters, digits and _.-")
		}
		h.walk(path+"."+name, properties[name])
	}
}
