package schema

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// These keep a message short whatever the caller sent.
const (
	maxProblems   = 3
	maxListed     = 24
	maxNameLength = 64
	maxPathSteps  = 8
)

// explain words a validation error. The noun is what a member is called. Values
// never appear, since one may be a password or megabytes long.
func (s *Schema) explain(err error, noun string) string {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	var unknown, problems []string
	for _, failure := range leaves(nil, root) {
		if extra, ok := failure.ErrorKind.(*kind.AdditionalProperties); ok {
			unknown = append(unknown, s.explainUnknown(failure.InstanceLocation, extra.Properties, noun))
		} else {
			problems = append(problems, explainFailure(failure)...)
		}
	}
	// A misspelt name comes first, because it is often why another is missing.
	slices.Sort(unknown)
	slices.Sort(problems)
	return list(slices.Compact(append(unknown, problems...)), maxProblems, "; ")
}

// leaves appends the failures that each have to be put right. The branches of
// a choice are not among them, unless all the others only offer null.
func leaves(found []*jsonschema.ValidationError, failure *jsonschema.ValidationError) []*jsonschema.ValidationError {
	causes := failure.Causes
	switch failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
	case *kind.AnyOf, *kind.OneOf:
		if causes = slices.DeleteFunc(slices.Clone(causes), wantsNull); len(causes) != 1 {
			return append(found, failure)
		}
	default:
		return append(found, failure)
	}
	for _, cause := range causes {
		found = leaves(found, cause)
	}
	return found
}

func wantsNull(failure *jsonschema.ValidationError) bool {
	mismatch, ok := failure.ErrorKind.(*kind.Type)
	return ok && slices.Equal(mismatch.Want, []string{"null"})
}

func (s *Schema) explainUnknown(at, names []string, noun string) string {
	slices.Sort(names)
	problem := "unknown " + noun + " " + list(paths(at, names), maxProblems, ", ")
	holder := s.shape
	for _, step := range at {
		if holder.types.sole() == "array" {
			holder = holder.items
		} else if holder = holder.member(step); holder == nil {
			return problem
		}
	}
	switch valid := slices.Sorted(maps.Keys(holder.properties)); {
	case len(valid) > 0:
		return problem + " (valid: " + list(valid, maxListed, ", ") + ")"
	case holder.others == nil:
		return problem + " (there are none)"
	default:
		return problem
	}
}

func explainFailure(failure *jsonschema.ValidationError) []string {
	at := failure.InstanceLocation
	missing, ok := failure.ErrorKind.(*kind.Required)
	if !ok {
		return []string{path(at) + " " + expectation(failure.ErrorKind)}
	}
	problems := paths(at, missing.Missing)
	for i := range problems {
		problems[i] += " is required"
	}
	return problems
}

// expectation says what a value should have been.
func expectation(failure jsonschema.ErrorKind) string {
	switch k := failure.(type) {
	case *kind.Type:
		return "must be " + alternatives(k.Want) + ", not " + article(k.Got)
	case *kind.Enum:
		return "must be one of " + literals(k.Want...)
	case *kind.Const:
		return "must be " + literals(k.Want)
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.MinLength:
		return atLeast(k.Want, k.Got, "characters")
	case *kind.MaxLength:
		return atMost(k.Want, k.Got, "characters")
	case *kind.MinItems:
		return atLeast(k.Want, k.Got, "items")
	case *kind.MaxItems:
		return atMost(k.Want, k.Got, "items")
	case *kind.MinProperties:
		return atLeast(k.Want, k.Got, "members")
	case *kind.MaxProperties:
		return atMost(k.Want, k.Got, "members")
	case *kind.Minimum:
		return "must be at least " + bound(k.Want)
	case *kind.Maximum:
		return "must be at most " + bound(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + bound(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + bound(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + bound(k.Want)
	case *kind.UniqueItems:
		return "must not repeat an item"
	case *kind.FalseSchema, *kind.Not, *kind.RefCycle:
		return "is not allowed"
	default:
		return "does not satisfy the schema's " + strings.Join(failure.KeywordPath(), "/")
	}
}

func atLeast(want, got int, unit string) string {
	if want == 1 {
		return "must not be empty"
	}
	return fmt.Sprintf("must have at least %d %s, not %d", want, unit, got)
}

func atMost(want, got int, unit string) string {
	return fmt.Sprintf("must have at most %d %s, not %d", want, unit, got)
}

func bound(limit *big.Rat) string {
	decimals, _ := limit.FloatPrec()
	return limit.FloatString(decimals)
}

func alternatives(types []string) string {
	named := make([]string, len(types))
	for i, name := range types {
		named[i] = article(name)
	}
	return strings.Join(named, " or ")
}

func article(typeName string) string {
	switch typeName {
	case "null":
		return typeName
	case "integer", "array", "object":
		return "an " + typeName
	default:
		return "a " + typeName
	}
}

func literals(values ...any) string {
	spelt := make([]string, len(values))
	for i, value := range values {
		spelt[i] = string(appendValue(nil, value))
	}
	return list(spelt, maxListed, ", ")
}

func list(items []string, most int, separator string) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), separator, len(items)-most)
}

func paths(at, names []string) []string {
	full := make([]string, len(names))
	for i, name := range names {
		full[i] = path(append(slices.Clip(at), name))
	}
	return full
}

// path writes the way to a value as card.fields[0].label.
func path(steps []string) string {
	if len(steps) == 0 {
		return "the top level"
	}
	var out strings.Builder
	for i, step := range steps {
		switch index, err := strconv.ParseUint(step, 10, 32); {
		case i == 0:
			out.WriteString(Name(step))
		case i == maxPathSteps:
			return out.String() + "…"
		case err == nil:
			fmt.Fprintf(&out, "[%d]", index)
		default:
			out.WriteString("." + Name(step))
		}
	}
	return out.String()
}

var plainName = regexp.MustCompile(`^[\w-]+$`)

// Name returns a name that a caller chose in a form that is safe in a message:
// short, and quoted unless it is a plain word.
func Name(name string) string {
	short := fmt.Sprintf("%.*s", maxNameLength, name)
	if short != name {
		short += "…"
	}
	if plainName.MatchString(short) {
		return short
	}
	return strconv.Quote(short)
}
