package access

import (
	"context"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

// NextToPurge returns a scope that is deleted, or lies below one that is, and
// has no children. It returns nil if there is none.
func NextToPurge(ctx context.Context, d *ledger.Draft) (*Scope, error) {
	scope, err := database.One[Scope](ctx, d.DB, "deleted")
	for scope != nil {
		var child *Scope
		if child, err = database.One[Scope](ctx, d.DB, "parent_id = ?", scope.ID); child == nil {
			break
		}
		scope = child
	}
	return scope, err
}

// Purge stages the removal of what NextToPurge returned, once its records are
// gone. Nobody has had a role there since the deletion, so no answer changes.
func Purge(d *ledger.Draft, scope *Scope) {
	d.Stage(
		database.SQL("DELETE FROM grants WHERE scope_id = ?", scope.ID),
		database.SQL("DELETE FROM credentials WHERE scope_id = ? AND scope_id <> ''", scope.ID),
		database.SQL("DELETE FROM scopes WHERE id = ?", scope.ID),
	)
}
