package records

import (
	"context"
	"fmt"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/ledger"
)

// PurgeDeletedScopes erases what deleting scopes has hidden, children first.
func (t Tables) PurgeDeletedScopes(ctx context.Context) error {
	for {
		scope, err := access.NextToPurge(ctx, t.Ledger.Draft())
		if scope == nil {
			return err
		}
		if err := t.purge(ctx, scope.ID); err != nil {
			return err
		}
		err = t.Ledger.Transact(ctx, func(d *ledger.Draft) error {
			access.Purge(d, scope)
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// purge erases a deleted scope's records from every collection, those of
// plugins that are off included.
func (t Tables) purge(ctx context.Context, scopeID string) error {
	var all []*storedCollection
	if err := t.Ledger.Draft().DB.NewSelect().Model(&all).Scan(ctx); err != nil {
		return err
	}
	for _, stored := range all {
		c, err := stored.layOut()
		for left := true; left && err == nil; {
			err = t.Ledger.Transact(ctx, func(d *ledger.Draft) error {
				rows, err := c.selectSlice(ctx, d, "scope = ?", scopeID)
				for _, r := range rows {
					erase(t.Dialect, d, r)
				}
				left = len(rows) == slice
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("purging %s: %w", stored.Name, err)
		}
	}
	return nil
}
