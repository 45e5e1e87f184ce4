// Package records keeps plugins' collections as tables, and answers their reads
// and stages their writes on a caller's behalf.
//
// Authorization is part of each query: it names the scopes that the caller may
// read, and every index starts with the scope. Whatever a write must check, such
// as a unique key, is read beforehand and noted in the draft, so the commit
// itself only runs statements.
package records

import (
	"context"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/seal"
)

// A Session is one draft's reads and writes of records.
type Session struct {
	dialect database.Dialect
	box     *seal.Box
	draft   *ledger.Draft
	rights  *access.Rights

	// seen holds, by id, the records that the draft has read or written, as
	// its writes would leave them. A deleted one is nil.
	seen map[string]*Record
	// keys holds the ids behind the unique keys that the draft's writes take,
	// and "" for those that they free.
	keys map[ledger.Key]string
	// counted holds the records that the draft increments.
	counted map[string]bool

	// Horizon is the position that the cursor "now" stands for.
	Horizon int64
	// feeds counts the pages read that the caller can resume, and news their records.
	feeds, news int
}

// NewSession returns a session with the caller's rights.
func NewSession(dialect database.Dialect, box *seal.Box, d *ledger.Draft, rights *access.Rights) *Session {
	return &Session{dialect: dialect, box: box, draft: d, rights: rights, Horizon: d.Horizon()}
}

// CaughtUp reports whether the draft has read feeds, and found nothing in any.
func (s *Session) CaughtUp() bool { return s.feeds > 0 && s.news == 0 }

func (s *Session) remember(id string, record *Record) {
	if s.seen == nil {
		s.seen = map[string]*Record{}
	}
	s.seen[id] = record
}

// Held returns the ids of the stored records that the draft has read or
// changed, and that its result may therefore quote. It also reports whether the
// draft deletes one.
func (s *Session) Held() (ids []string, deletes bool) {
	for id, record := range s.seen {
		if record == nil {
			deletes = true
		} else if record.stored {
			ids = append(ids, id)
		}
	}
	return ids, deletes
}

// mayRead reports whether the caller may read a record.
func (s *Session) mayRead(ctx context.Context, record *Record) (bool, error) {
	c := record.Collection
	if c.reader != nil && c.reader.of(record) != s.rights.Caller.Principal.ID {
		return false, nil
	}
	h, err := s.rights.In(ctx, record.ScopeID)
	if !h.MayRead(c.rules) {
		return false, err
	}
	s.rights.Shown(h, c.rules.Read)
	return true, nil
}

// Adopt makes what an earlier session read count for Held.
func (s *Session) Adopt(earlier *Session) {
	for id, record := range earlier.seen {
		if _, seen := s.seen[id]; !seen {
			s.remember(id, record)
		}
	}
}
