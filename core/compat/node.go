package compat

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxReferences ends a chain of $ref that leads back to itself.
const maxReferences = 32

var allTypes = []string{"array", "boolean", "integer", "null", "number", "object", "string"}

// A node is a part of a JSON Schema. One with no keywords allows anything.
type node struct {
	keywords map[string]any
	root     any
	// at tells the nodes of one schema apart.
	at string
}

// parse takes what is not a schema for the schema of anything. The catalog is
// what refuses it.
func parse(raw []byte) node {
	var root any
	_ = json.Unmarshal(raw, &root)
	return node{root: root}.child("#", root)
}

// child returns the node of a value found under a name, or what that refers to.
func (n node) child(name string, value any) node {
	child := node{root: n.root, at: n.at + "/" + name}
	if value == false {
		value = map[string]any{"type": []any{}}
	}
	child.keywords, _ = value.(map[string]any)
	for range maxReferences {
		reference, refers := child.keywords["$ref"].(string)
		if !refers {
			break
		}
		merged := map[string]any{}
		maps.Copy(merged, n.lookUp(reference))
		for keyword, value := range child.keywords {
			if keyword != "$ref" {
				merged[keyword] = value
			}
		}
		child.keywords, child.at = merged, reference
	}
	return child
}

func (n node) lookUp(reference string) map[string]any {
	found, _ := n.root.(map[string]any)
	for step := range jsontext.Pointer(strings.TrimPrefix(reference, "#")).Tokens() {
		found, _ = found[step].(map[string]any)
	}
	return found
}

func (n node) under(keyword string) node { return n.child(keyword, n.keywords[keyword]) }

func (n node) properties() map[string]node {
	declared, _ := n.keywords["properties"].(map[string]any)
	nodes := map[string]node{}
	for name, value := range declared {
		nodes[name] = n.child("properties/"+name, value)
	}
	return nodes
}

// branches returns the alternatives of a choice, or nil.
func (n node) branches() (nodes []node) {
	for i, value := range slices.Concat(n.list("anyOf"), n.list("oneOf")) {
		nodes = append(nodes, n.child(strings.Repeat("|", i+1), value))
	}
	return nodes
}

func (n node) list(keyword string) []any {
	values, _ := n.keywords[keyword].([]any)
	return values
}

// values returns the only values that are allowed, or nil.
func (n node) values() []any {
	if value, fixed := n.keywords["const"]; fixed {
		return []any{value}
	}
	return n.list("enum")
}

// types returns the types that are allowed, where a number includes an integer.
func (n node) types() []string {
	declared, typed := n.keywords["type"]
	names := append([]any{declared}, n.list("type")...)
	return slices.DeleteFunc(slices.Clone(allTypes), func(name string) bool {
		has := func(name string) bool {
			return slices.ContainsFunc(names, func(value any) bool { return value == name })
		}
		return typed && !has(name) && (name != "integer" || !has("number"))
	})
}

// typesBeyond returns the types that this node allows and another does not.
func (n node) typesBeyond(other node) []string {
	allowed := other.types()
	return slices.DeleteFunc(n.types(), func(name string) bool { return slices.Contains(allowed, name) })
}
