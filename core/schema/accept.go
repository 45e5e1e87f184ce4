package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Accept rewrites loosely typed arguments, in place, as the schema would have
// them, and then validates them. Its error is a fault that names the argument.
func (s *Schema) Accept(arguments Arguments) error {
	callerLimits().coerceMembers(s.shape, arguments, 1)
	if err := s.validator.Validate(map[string]any(arguments)); err != nil {
		return invalid("%s", s.explain(err, "argument"))
	}
	return nil
}

// coerce returns what the caller meant by a value that lies inside depth arrays
// and objects. If that is not plain, it leaves the value for the validator to
// refuse. JSON found inside strings counts against the limits.
func (l *limits) coerce(s *shape, value any, depth int) any {
	if s == anything {
		return value
	}
	if text, ok := value.(string); ok && !s.types.has(typeString) {
		value = l.unquote(s, text, depth)
	}
	switch value := value.(type) {
	case string:
		return s.word(value)
	case bool:
		if s.types.has(typeString) && !s.types.has(typeBoolean) {
			return s.word(strconv.FormatBool(value))
		}
	case json.Number:
		// As text a number keeps its spelling: version 1.10 is not version 1.1.
		if s.types.has(typeString) && !s.types.has(typeInteger|typeNumber) {
			return string(value)
		}
		return json.Number(canonicalNumber(string(value)))
	case []any:
		for i, item := range value {
			value[i] = l.coerce(s.items, item, depth+1)
		}
	case map[string]any:
		l.coerceMembers(s, value, depth+1)
	}
	return value
}

func (l *limits) coerceMembers(s *shape, members map[string]any, depth int) {
	for name, value := range members {
		if s.meansAbsent(name, value) {
			delete(members, name)
		} else if inner := s.member(name); inner != nil {
			members[name] = l.coerce(inner, value, depth)
		}
	}
}

// unquote returns the value that text spells, if the shape has a place for it.
func (l *limits) unquote(s *shape, text string, depth int) any {
	spelling := text
	if s.types.sole() == "boolean" {
		spelling = strings.ToLower(text)
	}
	value, err := l.decode([]byte(spelling), depth)
	if err != nil || value == nil {
		return text
	}
	found := typeOfValue(value)
	if found == typeNumber {
		found |= typeInteger
	}
	if !s.types.has(found) {
		return text
	}
	return value
}

// word returns the one value of the enum that text stands for, or else text.
func (s *shape) word(text string) string {
	if len(s.words) == 0 || slices.Contains(s.words, text) {
		return text
	}
	trimmed := strings.TrimSpace(text)
	alike := func(word string) bool { return strings.EqualFold(word, trimmed) }
	first := slices.IndexFunc(s.words, alike)
	if first < 0 || slices.ContainsFunc(s.words[first+1:], alike) {
		return text
	}
	return s.words[first]
}

// meansAbsent reports whether a value only holds the place of an optional
// member, as it does for models that fill in every argument.
func (s *shape) meansAbsent(name string, value any) bool {
	if value != nil && value != "" {
		return false
	}
	declared := s.properties[name]
	if declared == nil || slices.Contains(s.required, name) {
		return false
	}
	return value == nil || !declared.mayBeEmpty(name)
}

// mayBeEmpty reports whether the empty string is a value in its own right.
func (s *shape) mayBeEmpty(name string) bool {
	if len(s.words) > 0 {
		return slices.Contains(s.words, "")
	}
	switch name {
	case "id", "channel", "after", "before", "cursor":
		return false
	default:
		return s.types.has(typeString) && !strings.HasSuffix(name, "_id")
	}
}
