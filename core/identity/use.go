package identity

import (
	"context"
	"maps"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

// A use is when a credential was last presented. It changes no answer and no
// right, so it is stored lazily and without a ledger entry.
type use struct {
	principalID string
	at          int64
}

func (dir *Directory) noteUse(c *Credential, now time.Time) {
	dir.mutex.Lock()
	defer dir.mutex.Unlock()
	dir.uses[c.ID] = use{principalID: c.PrincipalID, at: now.UnixMicro()}
	if c.ConsentID != "" {
		dir.uses[c.ConsentID] = dir.uses[c.ID]
	}
}

// showUses brings principals up to date with the uses that are not stored yet.
func (dir *Directory) showUses(principals []*Principal) {
	latest := map[string]int64{}
	dir.mutex.Lock()
	defer dir.mutex.Unlock()
	for _, u := range dir.uses {
		latest[u.principalID] = max(latest[u.principalID], u.at)
	}
	for _, principal := range principals {
		principal.LastUsedAt = max(principal.LastUsedAt, latest[principal.ID])
	}
}

func (dir *Directory) showTokenUses(credentials []*Credential) {
	dir.mutex.Lock()
	defer dir.mutex.Unlock()
	for _, credential := range credentials {
		credential.LastUsedAt = max(credential.LastUsedAt, dir.uses[credential.ID].at)
	}
}

// SaveUses stores when credentials and their principals were last used.
func (dir *Directory) SaveUses(ctx context.Context, l *ledger.Ledger) error {
	dir.mutex.Lock()
	saving := maps.Clone(dir.uses)
	dir.mutex.Unlock()
	if len(saving) == 0 {
		return nil
	}

	err := l.Transact(ctx, func(d *ledger.Draft) error {
		const update = " SET last_used_at = ? WHERE id = ? AND last_used_at < ?"
		for id, u := range saving {
			d.Stage(
				database.SQL("UPDATE credentials"+update, u.at, id, u.at),
				database.SQL("UPDATE principals"+update, u.at, u.principalID, u.at),
			)
		}
		return nil
	})
	if err != nil {
		return err
	}

	dir.mutex.Lock()
	defer dir.mutex.Unlock()
	maps.DeleteFunc(dir.uses, func(id string, u use) bool { return saving[id] == u })
	return nil
}
