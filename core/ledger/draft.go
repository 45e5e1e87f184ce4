package ledger

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/sdk/wire"
)

// positionBits leaves room for wire.MaxWrites positions in each commit.
const positionBits = 10

// maxEffects bounds the effects that one summary spells out.
const maxEffects = 4

// A Draft is one attempt at a call: what it has read, and what it would write.
// One goroutine uses it at a time.
type Draft struct {
	// DB runs the draft's reads. Whoever reads also calls Depend.
	DB database.Reader
	// Now is the time that the draft's writes are stamped with.
	Now time.Time
	// Entry is what Commit appends. Without a Tool it appends nothing, which
	// suits only writes that change no answer and no right.
	Entry Entry
	// Volatile is set by whoever reads what has no key, such as the clock or
	// the ledger itself. An answer that rests on that is not cached.
	Volatile bool
	// Slow gives the commit time to change the schema of a large table.
	Slow bool

	ledger *Ledger
	// since is a commit that all of the draft's reads have seen.
	since      int64
	reads      []Key
	touches    []Key
	statements []database.Statement
	effects    []string
	positions  int64
	turn       *turn
}

// Draft starts an attempt.
func (l *Ledger) Draft() *Draft {
	return &Draft{
		DB:     l.db.Reader(),
		Now:    time.Now().UTC().Truncate(time.Microsecond),
		ledger: l,
		since:  l.Head(),
		reads:  make([]Key, 0, 16),
	}
}

// Depend notes that the draft has read, or found absent, what the keys name.
func (d *Draft) Depend(keys ...Key) { d.reads = append(d.reads, keys...) }

// Touch notes that the draft changes what the keys name.
func (d *Draft) Touch(keys ...Key) { d.touches = append(d.touches, keys...) }

// Stage adds statements for Commit to run.
func (d *Draft) Stage(statements ...database.Statement) {
	d.statements = append(d.statements, statements...)
}

// StageQuery adds a query from bun's builder.
func (d *Draft) StageQuery(query fmt.Stringer) { d.Stage(database.SQL(query.String())) }

// Effect adds a phrase to the entry's summary. It may hold ids and names, and
// never content.
func (d *Draft) Effect(words ...string) {
	d.effects = append(d.effects, strings.Join(words, " "))
}

func (d *Draft) summary() string {
	switch extra := len(d.effects) - maxEffects; {
	case len(d.effects) == 0:
		return "changed nothing"
	case extra > 0:
		return fmt.Sprintf("%s; and %d more", strings.Join(d.effects[:maxEffects], "; "), extra)
	}
	return strings.Join(d.effects, "; ")
}

// Stale reports whether this node knows of a change to what the draft has read.
func (d *Draft) Stale() bool { return d.ledger.versions.anyChanged(d.reads, d.since) }

// Snapshot calls read, during which all of the draft's reads see the same commits.
func (d *Draft) Snapshot(ctx context.Context, read func()) error {
	latest := d.DB
	defer func() { d.DB = latest }()
	return d.ledger.db.Snapshot(ctx, func(snapshot database.Reader) {
		d.DB = snapshot
		read()
	})
}

// NextPosition returns a statement argument that becomes a number at commit.
// Positions are unique, and rise in commit order.
func (d *Draft) NextPosition() driver.Valuer {
	d.positions++
	return position{draft: d, offset: d.positions - 1}
}

// Horizon returns the position after which later commits' positions lie.
func (d *Draft) Horizon() int64 { return (d.since+1)<<positionBits - 1 }

type position struct {
	draft  *Draft
	offset int64
}

func (p position) Value() (driver.Value, error) {
	return p.draft.Entry.Sequence<<positionBits | p.offset, nil
}

// sequenceOf is a statement argument that becomes the draft's sequence.
type sequenceOf struct{ draft *Draft }

func (s sequenceOf) Value() (driver.Value, error) { return s.draft.Entry.Sequence, nil }

// NewIDPrefix returns what wire.NthID makes ids from: the time, so that new ids
// land together in an index, and sixty random bits.
func (d *Draft) NewIDPrefix() string {
	const timeLength = 10
	var prefix [wire.IDLength - 2]byte
	_, _ = rand.Read(prefix[timeLength:])
	for i, milliseconds := timeLength-1, d.Now.UnixMilli(); i >= 0; i, milliseconds = i-1, milliseconds>>5 {
		prefix[i] = byte(milliseconds & 31)
	}
	for i, digit := range prefix {
		prefix[i] = wire.IDAlphabet[digit&31]
	}
	return string(prefix[:])
}

// NewID returns a fresh id.
func (d *Draft) NewID() string { return wire.NthID(d.NewIDPrefix(), 0) }
