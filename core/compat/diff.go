package compat

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/sdk/wire"
)

// Diff lists what is added ("+ tool notes.add.v2"), removed ("- ...") and
// changed ("~ ...").
func Diff(before, after *wire.Manifest) []string {
	lines := slices.Concat(
		diffOf("tool", before.GetTools(), after.GetTools(), (*wire.Tool).GetName),
		diffOf("route", before.GetRoutes(), after.GetRoutes(), RouteName),
		diffOf("resource", before.GetResources(), after.GetResources(), (*wire.Resource).GetUri),
		diffOf("collection", before.GetCollections(), after.GetCollections(), (*wire.Collection).GetName),
		diffOf("kind", before.GetKinds(), after.GetKinds(), (*wire.ScopeKind).GetName),
	)
	if !bytes.Equal(before.GetSettingsSchema(), after.GetSettingsSchema()) ||
		!slices.Equal(before.GetSecretSettings(), after.GetSecretSettings()) {
		lines = append(lines, "~ settings")
	}
	had, has := Permissions(before), Permissions(after)
	return slices.Concat(lines, only("+ permission: ", has, had), only("- permission: ", had, has))
}

// RouteName returns a route's method and path.
func RouteName(route *wire.Route) string { return route.Method + " " + route.Path }

func diffOf[T proto.Message](noun string, before, after []T, nameOf func(T) string) (lines []string) {
	find := func(parts []T, like T) int {
		return slices.IndexFunc(parts, func(part T) bool { return nameOf(part) == nameOf(like) })
	}
	for _, part := range after {
		if i := find(before, part); i < 0 {
			lines = append(lines, fmt.Sprintf("+ %s %s", noun, nameOf(part)))
		} else if fields := changedFields(before[i], part); len(fields) > 0 {
			lines = append(lines, fmt.Sprintf("~ %s %s: %s", noun, nameOf(part), strings.Join(fields, ", ")))
		}
	}
	for _, part := range before {
		if find(after, part) < 0 {
			lines = append(lines, fmt.Sprintf("- %s %s", noun, nameOf(part)))
		}
	}
	return lines
}

func changedFields(before, after proto.Message) (names []string) {
	was, is := before.ProtoReflect(), after.ProtoReflect()
	fields := is.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !was.Get(field).Equal(is.Get(field)) {
			names = append(names, strings.ReplaceAll(string(field.Name()), "_", " "))
		}
	}
	return names
}

// only returns the phrases that others lacks, each after a prefix.
func only(prefix string, phrases, others []string) (lines []string) {
	for _, phrase := range phrases {
		if !slices.Contains(others, phrase) {
			lines = append(lines, prefix+phrase)
		}
	}
	return lines
}
