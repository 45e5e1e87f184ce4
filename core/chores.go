package core

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/records"
)

const choreInterval = time.Minute

// doChores does the upkeep that no call waits for. Each chore is safe to do on
// several nodes at once, and to interrupt.
func (s *Server) doChores(ctx context.Context) {
	l, directory := s.stores.Ledger, s.stores.Directory
	chores := map[string]func() error{
		"saving times of last use": func() error { return directory.SaveUses(ctx, l) },
		"failing abandoned runs":   func() error { return s.stores.Runs.FailAbandoned(ctx, l, time.Now()) },
		"erasing old results":      func() error { return l.EraseOldResults(ctx, time.Now()) },
		"erasing old credentials":  func() error { return directory.EraseExpired(ctx, l) },
		"purging deleted scopes":   func() error { return s.purgeScopes(ctx) },
	}
	for {
		for name, chore := range chores {
			if err := chore(); err != nil && ctx.Err() == nil {
				s.config.Log.Warn("a chore failed, and will be tried again", "chore", name, "cause", err)
			}
		}
		select {
		case <-time.After(choreInterval):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) purgeScopes(ctx context.Context) error {
	l := s.stores.Ledger
	for {
		scope, err := access.NextToPurge(ctx, l.Draft())
		if scope == nil {
			return err
		}
		if err := (records.Tables{Dialect: s.stores.Dialect, Ledger: l}).Purge(ctx, scope.ID); err != nil {
			return err
		}
		err = l.Transact(ctx, func(d *ledger.Draft) error {
			access.Purge(d, scope)
			return nil
		})
		if err != nil {
			return err
		}
	}
}
