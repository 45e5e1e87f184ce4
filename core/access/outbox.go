package access

import (
	"errors"
	"slices"
)

// MayQueue checks that a call may leave work in the outbox, for its own scope.
func (r *Rights) MayQueue(h Holding) error {
	if h.Rank == 0 || r.admitted == nil || r.admitted.ID != h.ID {
		return errors.New("only a call whose guard found a scope, and a role there, can queue work")
	}
	return h.writable()
}

// TargetOpen reports whether a target works in a scope. By default that is
// where an administrator created the scope, so that nobody reaches a target by
// creating a scope of their own.
func TargetOpen(scope *Scope, listed bool, scopeIDs []string) bool {
	if listed {
		return !scope.Deleted && slices.Contains(scopeIDs, scope.ID)
	}
	return !scope.Deleted && scope.ByAdmin
}
