package compat

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

var (
	lowerBounds = []string{"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"}
	upperBounds = []string{"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"}
	// Whether a change to one of these allows more or less is not worked out,
	// so only dropping it is compatible.
	opaqueRules = []string{
		"pattern", "format", "multipleOf", "uniqueItems", "prefixItems", "contains", "propertyNames",
		"patternProperties", "dependentRequired", "dependentSchemas", "allOf", "not", "if", "then", "else",
	}
)

// A walk compares two schemas, part by part.
type walk struct {
	// rule compares two parts that are not choices.
	rule func(w *walk, path string, before, after node) []string
	// writerFirst says that values fit the old schema and must fit the new, as
	// arguments do. For a result it is the other way round.
	writerFirst bool
	// known holds each pair's outcome, which ends the walk of a recursive schema.
	known map[[2]string][]string
}

func breaksOfArguments(before, after []byte) []string {
	w := walk{rule: argumentRule, writerFirst: true, known: map[[2]string][]string{}}
	return w.compare("", parse(before), parse(after))
}

func breaksOfResult(before, after []byte) []string {
	w := walk{rule: resultRule, known: map[[2]string][]string{}}
	return w.compare("", parse(before), parse(after))
}

func (w *walk) compare(path string, before, after node) []string {
	pair := [2]string{before.at, after.at}
	if changes, met := w.known[pair]; met || before.keywords == nil && after.keywords == nil {
		return changes[:min(len(changes), 1)]
	}
	w.known[pair] = nil
	if before.branches() == nil && after.branches() == nil {
		w.known[pair] = w.rule(w, path, before, after)
	} else {
		w.known[pair] = w.compareChoices(path, before, after)
	}
	return w.known[pair]
}

// compareChoices finds each of the writer's alternatives one of the reader's
// that takes it, or else reports on the nearest.
func (w *walk) compareChoices(path string, before, after node) (changes []string) {
	writer, reader := after, before
	if w.writerFirst {
		writer, reader = before, after
	}
	for _, written := range alternatives(writer) {
		var outcomes [][]string
		for _, read := range alternatives(reader) {
			if w.writerFirst {
				outcomes = append(outcomes, w.compare(path, written, read))
			} else {
				outcomes = append(outcomes, w.compare(path, read, written))
			}
		}
		changes = append(changes, slices.MinFunc(outcomes, func(a, b []string) int { return len(a) - len(b) })...)
	}
	return changes
}

func alternatives(n node) []node {
	if branches := n.branches(); branches != nil {
		return branches
	}
	return []node{n}
}

// descend compares members and elements. The noun is what a member is called.
func (w *walk) descend(noun, path string, before, after node) (changes []string) {
	had, has := before.properties(), after.properties()
	for _, name := range slices.Sorted(maps.Keys(had)) {
		if kept, found := has[name]; found {
			changes = append(changes, w.compare(join(path, name), had[name], kept)...)
		} else {
			changes = append(changes, fmt.Sprintf("%s %s is removed", noun, join(path, name)))
		}
	}
	changes = append(changes, w.compare(path+"[]", before.under("items"), after.under("items"))...)
	// Only the values of a map are described there.
	if others := before.under("additionalProperties"); others.keywords != nil && len(others.types()) > 0 {
		changes = append(changes, w.compare(join(path, "*"), others, after.under("additionalProperties"))...)
	}
	return changes
}

func argumentRule(w *walk, path string, before, after node) (changes []string) {
	if lost := before.typesBeyond(after); len(lost) > 0 && path != "" {
		return []string{fmt.Sprintf("argument %s no longer takes the type %s", path, strings.Join(lost, " or "))}
	}
	for _, name := range after.list("required") {
		if !holds(before.list("required"), name) {
			changes = append(changes, fmt.Sprintf("argument %s is newly required", join(path, fmt.Sprint(name))))
		}
	}
	if rules := tightened(before, after); len(rules) > 0 {
		subject := "argument " + path
		if path == "" {
			subject = "its input"
		}
		changes = append(changes, fmt.Sprintf("%s is narrowed by %s", subject, strings.Join(rules, ", ")))
	}
	return append(changes, w.descend("argument", path, before, after)...)
}

func resultRule(w *walk, path string, before, after node) []string {
	if gained := after.typesBeyond(before); len(gained) > 0 && path != "" {
		return []string{fmt.Sprintf("result member %s may now have the type %s", path, strings.Join(gained, " or "))}
	}
	return w.descend("result member", path, before, after)
}

// tightened names the keywords that refuse a value which was allowed before.
func tightened(before, after node) (keywords []string) {
	refused := func(value any) bool { return !holds(after.values(), value) }
	if after.values() != nil && (before.values() == nil || slices.ContainsFunc(before.values(), refused)) {
		keywords = append(keywords, "enum")
	}
	for _, keyword := range slices.Concat(lowerBounds, upperBounds) {
		was, wasBound := before.keywords[keyword].(float64)
		is, isBound := after.keywords[keyword].(float64)
		if isBound && (!wasBound || is != was && (is > was) == slices.Contains(lowerBounds, keyword)) {
			keywords = append(keywords, keyword)
		}
	}
	for _, keyword := range opaqueRules {
		if rule := after.keywords[keyword]; rule != nil && !reflect.DeepEqual(rule, before.keywords[keyword]) {
			keywords = append(keywords, keyword)
		}
	}
	if before.keywords["additionalProperties"] == true && after.keywords["additionalProperties"] == false {
		keywords = append(keywords, "additionalProperties")
	}
	return keywords
}

func holds(values []any, value any) bool {
	return slices.ContainsFunc(values, func(other any) bool { return reflect.DeepEqual(other, value) })
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }
