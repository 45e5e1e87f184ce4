package payload

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// actionPrefix starts the name of each annotation or field that describes an
// action. Those are never shown, since one of them holds the action's context.
const actionPrefix = "mortise_action_"

// An Action is a call to a registered target that an alert offers.
type Action struct {
	Label      string
	Target     string
	Context    string
	Repeatable bool
}

func describesAction(p Pair) bool { return strings.HasPrefix(p.Label, actionPrefix) }

// readActions gathers mortise_action_NAME, which is the target, and the same
// with _label, _context and _repeatable. The actions are in order of name.
func readActions(annotations []Pair) (actions []Action) {
	byName := map[string]Action{}
	for _, p := range annotations {
		if !describesAction(p) {
			continue
		}
		name, part := splitActionName(strings.TrimPrefix(p.Label, actionPrefix))
		action := byName[name]
		switch part {
		case "label":
			action.Label = p.Value
		case "context":
			action.Context = p.Value
		case "repeatable":
			action.Repeatable = keyword(p.Value) == "true"
		default:
			action.Target = p.Value
		}
		byName[name] = action
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		action := byName[name]
		action.Label = cmp.Or(action.Label, name, action.Target)
		actions = append(actions, action)
	}
	return actions
}

// splitActionName lets an alert's only action go without a name.
func splitActionName(rest string) (name, part string) {
	last := strings.LastIndexByte(rest, '_')
	switch part = rest[last+1:]; part {
	case "target", "label", "context", "repeatable":
		return rest[:max(last, 0)], part
	default:
		return rest, "target"
	}
}

// withoutActionLines is for a template that prints every annotation, as
// Grafana's default one does.
func withoutActionLines(s string) string {
	if !strings.Contains(s, actionPrefix) {
		return s
	}
	mentions := func(line string) bool { return strings.Contains(line, actionPrefix) }
	return strings.Join(slices.DeleteFunc(strings.Split(s, "\n"), mentions), "\n")
}
