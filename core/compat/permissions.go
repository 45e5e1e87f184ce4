package compat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/sdk/wire"
)

// defaultMemoryMiB is what a plugin gets without asking.
const defaultMemoryMiB = 512

// A permission is something that an operator approves.
type permission struct {
	phrase string
	// Of two with one subject, the greater extent covers the lesser.
	subject string
	extent  int64
}

// Permissions lists all that a manifest asks for, each as what the plugin may do.
func Permissions(manifest *wire.Manifest) []string { return NewPermissions(nil, manifest) }

// NewPermissions lists what after asks for and before does not cover.
func NewPermissions(before, after *wire.Manifest) (phrases []string) {
	approved := permissionsOf(before)
	for _, asked := range permissionsOf(after) {
		covers := func(p permission) bool { return p.subject == asked.subject && p.extent >= asked.extent }
		if !slices.ContainsFunc(approved, covers) {
			phrases, approved = append(phrases, asked.phrase), append(approved, asked)
		}
	}
	if before == nil {
		return phrases
	}
	return slices.Concat(phrases, widenedTools(before, after), widenedRecords(before, after))
}

type named interface{ GetName() string }

// namesake returns the declaration with the same name as like, if there is one.
func namesake[T named](all []T, like T) (found T, exists bool) {
	if i := slices.IndexFunc(all, func(other T) bool { return other.GetName() == like.GetName() }); i >= 0 {
		return all[i], true
	}
	return found, false
}

// widenedTools also counts a new tool that is not closed, though its plugin can
// reach outside: that it is not external is only the plugin's word.
func widenedTools(before, after *wire.Manifest) (phrases []string) {
	reachesOut := after.GetSandbox().GetNetwork() || after.GetSandbox().GetPrograms()
	for _, tool := range after.GetTools() {
		old, existed := namesake(before.GetTools(), tool)
		switch {
		case existed && mayAdmitOthers(old, tool):
			phrases = append(phrases, "change who may call "+tool.Name)
		case !existed && reachesOut && !tool.External:
			phrases = append(phrases, "offer "+tool.Name+", which is not marked as external")
		}
	}
	return phrases
}

// widenedRecords notes every change to the rules over what is already stored.
func widenedRecords(before, after *wire.Manifest) (phrases []string) {
	rules := func(c *wire.Collection) [5]any {
		return [5]any{c.ReadRole, c.WriteRole, c.ReaderField, c.OwnerOverrideRole, c.Exported}
	}
	for _, collection := range after.GetCollections() {
		if old, existed := namesake(before.GetCollections(), collection); existed && rules(old) != rules(collection) {
			phrases = append(phrases, "change who may read or write its "+collection.Name)
		}
	}
	for _, kind := range after.GetKinds() {
		if old, existed := namesake(before.GetKinds(), kind); existed && !proto.Equal(old, kind) {
			phrases = append(phrases, "change the rules of its scopes of the kind "+kind.Name)
		}
	}
	return phrases
}

// mayAdmitOthers does not work out whether another guard or audience is the
// narrower. A tool that stops being external stops being closed.
func mayAdmitOthers(before, after *wire.Tool) bool {
	return !proto.Equal(before.Guard, after.Guard) || before.Audience != after.Audience ||
		before.External && !after.External || !before.Publishers && after.Publishers
}

func permissionsOf(manifest *wire.Manifest) (all []permission) {
	for _, phrase := range slices.Concat(ofTheCore(manifest), ofTheMachine(manifest), ofOtherPlugins(manifest)) {
		all = append(all, permission{phrase: phrase, subject: phrase})
	}
	if memory := manifest.GetSandbox().GetMemoryMib(); memory > defaultMemoryMiB {
		all = append(all, permission{
			phrase:  fmt.Sprintf("use %d MiB of memory", memory),
			subject: "memory",
			extent:  int64(memory),
		})
	}
	for _, schedule := range manifest.GetSchedules() {
		all = append(all, permission{
			phrase:  fmt.Sprintf("run %s every %s", schedule.Tool, time.Duration(schedule.EverySeconds)*time.Second),
			subject: "schedule " + schedule.Tool,
			extent:  -int64(schedule.EverySeconds),
		})
	}
	return all
}

func ofTheCore(manifest *wire.Manifest) (phrases []string) {
	known := map[wire.Permission]string{
		wire.Permission_PERMISSION_AUDIT:  "read the ledger, runs and metrics, when an administrator calls",
		wire.Permission_PERMISSION_PEOPLE: "read, create and disable people's accounts, when an administrator calls",
	}
	for _, asked := range manifest.GetPermissions() {
		phrases = append(phrases, cmp.Or(known[asked], "hold the permission "+asked.String()))
	}
	return phrases
}

func ofTheMachine(manifest *wire.Manifest) (phrases []string) {
	sandbox := manifest.GetSandbox()
	if sandbox.GetNetwork() {
		phrases = append(phrases, "use the network")
	}
	if sandbox.GetDirectory() {
		phrases = append(phrases, "keep files in a directory of its own")
	}
	if sandbox.GetPrograms() {
		phrases = append(phrases, "run the system's programs")
	}
	return phrases
}

// ofOtherPlugins includes the kinds of scope that the plugin borrows, since it
// may read such scopes and their grants.
func ofOtherPlugins(manifest *wire.Manifest) (phrases []string) {
	for _, name := range manifest.GetNeeds() {
		phrases = append(phrases, "read the exported records of plugin "+name+", and call its tools")
	}
	own := []string{"", access.Account, access.Installation}
	var used []string
	for _, kind := range manifest.GetKinds() {
		own = append(own, kind.Name)
		for _, parent := range kind.Parents {
			used = append(used, parent.Kind)
		}
	}
	for _, collection := range manifest.GetCollections() {
		used = append(used, collection.Kind)
	}
	for _, tool := range manifest.GetTools() {
		used = append(used, tool.GetGuard().GetName().GetKind())
	}
	for _, kind := range used {
		if !slices.Contains(own, kind) {
			phrases = append(phrases, "work in its callers' scopes of the kind "+kind)
		}
	}
	return phrases
}
