package sdk

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mortise/mortise/internal/infer"
	"github.com/mortise/mortise/sdk/wire"
)

// In names a kind of scope: the one that holds a collection's records, or the
// one that a tool's guard finds. A tool in "account" or "installation" needs no
// [Scope] field, and works in its caller's own scope or in the installation's.
type In string

func (kind In) applyToTool(spec *toolSpec) { spec.guard.kind = string(kind) }

func (kind In) applyToCollection(c *wire.Collection) { c.Kind = string(kind) }

// Role states the least role that a tool's caller needs in its scope.
func Role(role string) ToolOption {
	return toolOption(func(s *toolSpec) { s.guard.role = &role })
}

// AnyRole admits whoever has a role in a tool's scope or has been offered one.
func AnyRole() ToolOption { return Role("") }

// ExplicitGrant makes an agent need a grant even if it is an administrator.
func ExplicitGrant() ToolOption {
	return toolOption(func(s *toolSpec) { s.guard.explicitGrant = true })
}

// Under names the arguments that hold the path from the top down to a tool's
// [Scope] field, such as the "owner" above a repository.
func Under(arguments ...string) ToolOption {
	return toolOption(func(s *toolSpec) { s.guard.under = arguments })
}

// ByRecord guards a tool by the scope of the record whose id an argument
// holds. That record comes along with the call, for [Records.Get].
func ByRecord[T any](records *Records[T], argument string) ToolOption {
	return toolOption(func(s *toolSpec) {
		s.guard.record = &wire.ByRecord{Collection: records.name, Argument: argument}
	})
}

// A guardSpec is what a tool's options state of its guard.
type guardSpec struct {
	kind          string
	role          *string
	under         []string
	record        *wire.ByRecord
	explicitGrant bool
}

// lastBuiltinRoles holds the highest role of each kind that the core declares.
var lastBuiltinRoles = map[string]string{"account": "owner", "installation": "admin"}

// scopeFieldOf returns an input's Scope field, or the zero field.
func scopeFieldOf(input reflect.Type) (found infer.Field, err error) {
	if input.Kind() != reflect.Struct {
		return found, nil
	}
	fields, err := infer.Fields(input)
	for _, f := range fields {
		switch {
		case infer.Pointee(f.Type) != scopeType:
		case f.Type != scopeType:
			return found, fmt.Errorf("field %s must be an sdk.Scope and not a pointer", f.Name)
		case found.Index != nil:
			return found, fmt.Errorf("fields %s and %s cannot both be an sdk.Scope", found.Name, f.Name)
		default:
			found = f
		}
	}
	return found, err
}

// compile infers what is not stated. It returns nil for a tool with no guard.
func (g guardSpec) compile(manifest *wire.Manifest, scopeArgument string, mutates bool) (*wire.Guard, error) {
	guard := &wire.Guard{ExplicitGrant: g.explicitGrant}
	switch {
	case g.record != nil && scopeArgument != "":
		return nil, errors.New("it has both sdk.ByRecord and an sdk.Scope field, and a tool has one guard")
	case g.under != nil && scopeArgument == "":
		return nil, errors.New("sdk.Under needs an sdk.Scope field in the input")
	case g.record != nil:
		guard.Find = &wire.Guard_Record{Record: g.record}
	case scopeArgument != "":
		if g.kind = cmp.Or(g.kind, onlyKind(manifest)); g.kind == "" {
			return nil, fmt.Errorf("state with sdk.In which kind of scope %s names", scopeArgument)
		}
		path := append(slices.Clone(g.under), scopeArgument)
		guard.Find = &wire.Guard_Name{Name: &wire.ByName{Kind: g.kind, Arguments: path}}
	case lastBuiltinRoles[g.kind] != "":
		guard.Find = &wire.Guard_Builtin{Builtin: g.kind}
	case g.kind != "" || g.role != nil || g.explicitGrant:
		return nil, errors.New("its guard has no scope: give the input an sdk.Scope field, or use sdk.ByRecord")
	default:
		return nil, nil
	}
	var err error
	guard.Role, err = g.leastRole(manifest, mutates)
	return guard, err
}

// onlyKind returns the kind of scope that a plugin works in, if it has just one.
func onlyKind(manifest *wire.Manifest) string {
	var kinds []string
	for _, c := range manifest.GetCollections() {
		kinds = append(kinds, c.GetKind())
	}
	for _, k := range manifest.GetKinds() {
		kinds = append(kinds, k.GetName())
	}
	if kinds = slices.Compact(kinds); len(kinds) != 1 {
		return ""
	}
	return kinds[0]
}

// leastRole returns the stated role, or the one that the collections under
// the guard agree on. It never guesses, since a guard authorizes writes.
func (g guardSpec) leastRole(manifest *wire.Manifest, mutates bool) (string, error) {
	if g.role != nil {
		return *g.role, nil
	}
	var roles []string
	for _, c := range manifest.GetCollections() {
		switch {
		case !g.covers(c):
		case mutates:
			roles = append(roles, cmp.Or(c.GetWriteRole(), lastRole(manifest, c.GetKind())))
		default:
			roles = append(roles, c.GetReadRole())
		}
	}
	if roles = slices.Compact(roles); len(roles) != 1 || (mutates && roles[0] == "") {
		return "", errors.New("state its least role with sdk.Role, since the plugin's collections imply no single one")
	}
	return roles[0], nil
}

func (g guardSpec) covers(c *wire.Collection) bool {
	if g.record != nil {
		return c.GetName() == g.record.GetCollection()
	}
	return c.GetKind() == g.kind
}

// lastRole returns a kind's highest role, or "" if another plugin declares it.
func lastRole(manifest *wire.Manifest, kind string) string {
	for _, k := range manifest.GetKinds() {
		if roles := k.GetRoles(); k.GetName() == kind {
			return roles[len(roles)-1]
		}
	}
	return lastBuiltinRoles[kind]
}
