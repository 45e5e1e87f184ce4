package core

import (
	"context"
	"time"

	"github.com/mortise/mortise/core/approval"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/records"
)

const choreInterval = time.Minute

// doChores does the upkeep that no call waits for. Each chore is safe to do on
// several nodes at once, and to interrupt.
func (s *Server) doChores(ctx context.Context) {
	l, directory := s.stores.Ledger, s.stores.Directory
	tables := records.Tables{Dialect: s.stores.Dialect, Ledger: l}
	chores := map[string]func() error{
		"saving times of last use": func() error { return directory.SaveUses(ctx, l) },
		"failing abandoned runs":   func() error { return s.stores.Runs.FailAbandoned(ctx, l, time.Now()) },
		"erasing old results":      func() error { return l.EraseOldResults(ctx, time.Now()) },
		"erasing old credentials":  func() error { return directory.EraseExpired(ctx, l) },
		"erasing old deliveries":   func() error { return outbox.EraseOld(ctx, l, time.Now()) },
		"expiring approvals":       func() error { return approval.ExpireOld(ctx, l, time.Now()) },
		"purging deleted scopes":   func() error { return tables.PurgeDeletedScopes(ctx) },
	}
	for {
		for name, chore := range chores {
			if err := chore(); err != nil && ctx.Err() == nil {
				s.config.Log.Warn("a chore failed, and will be tried again", "chore", name, "cause", err)
			}
		}
		select {
		case <-time.After(choreInterval):
		case <-l.Rewound():
			s.failed <- ledger.ErrRewound
			return
		case <-ctx.Done():
			return
		}
	}
}
