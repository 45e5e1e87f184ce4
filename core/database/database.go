// Package database opens SQLite or PostgreSQL, and holds every difference
// between them. The SQL that other packages write runs unchanged on both, with
// ? for its parameters.
//
// Reads go through a pool. All writes go through Write, which admits one
// writer at a time across every node, and returns once the commit is durable.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/uptrace/bun"
)

// A DB is an open database whose core tables are up to date.
type DB struct {
	Dialect
	pool   *bun.DB
	engine engine
}

// An engine is what SQLite and PostgreSQL each do in their own way.
type engine interface {
	query(ctx context.Context, tx *sql.Tx, s Statement) (*sql.Rows, error)
	write(ctx context.Context, opening Statement, plan Plan) error
	lockMigrations(ctx context.Context) (unlock func(), err error)
	listen(ctx context.Context, ring func())
	claim() error
	shared() bool
	close() error
}

// A Statement is SQL and its arguments. One with arguments is expected to
// recur, and is prepared once.
type Statement struct {
	SQL  string
	Args []any
	// planEachTime is set where the best plan depends on the arguments.
	planEachTime bool
	// termsRow is the position whose terms the statement changes, if it does.
	termsRow any
}

// SQL returns a statement.
func SQL(text string, args ...any) Statement {
	return Statement{SQL: text, Args: args}
}

// Open opens the PostgreSQL database at url or, if url is empty, the SQLite
// file at path. It applies the migrations that are missing, and refuses a
// database that a newer version has written.
func Open(ctx context.Context, url, path string) (*DB, error) {
	var db *DB
	var err error
	switch scheme, _, _ := strings.Cut(url, "://"); {
	case url == "":
		db, err = openSQLite(ctx, path)
	case scheme == "postgres" || scheme == "postgresql":
		db, err = openPostgres(ctx, url)
	default:
		err = errors.New("MORTISE_DATABASE_URL must start with postgres://; leave it unset for SQLite")
	}
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Claim marks the database as served by this process. It fails if the database
// allows one server only and has one.
func (db *DB) Claim() error { return db.engine.claim() }

// Shared reports whether other servers may be writing to the database.
func (db *DB) Shared() bool { return db.engine.shared() }

// Ping checks that the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.pool.PingContext(ctx) }

// Close closes every connection. No Write may be under way.
func (db *DB) Close() error {
	return errors.Join(db.engine.close(), db.pool.Close())
}

// A Reader runs queries: through bun's builder, or prepared where speed counts.
type Reader struct {
	bun.IDB
	engine engine
	tx     *sql.Tx
}

// Reader returns a reader whose every query sees the latest commit.
func (db *DB) Reader() Reader { return Reader{IDB: db.pool, engine: db.engine} }

// Snapshot calls read with a reader whose queries all see the same commits.
func (db *DB) Snapshot(ctx context.Context, read func(Reader)) error {
	options := &sql.TxOptions{ReadOnly: true, Isolation: db.snapshotLevel}
	tx, err := db.pool.BeginTx(ctx, options)
	if err != nil {
		return fmt.Errorf("opening a snapshot: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	read(Reader{IDB: tx, engine: db.engine, tx: tx.Tx})
	return nil
}

// Rows is a query's result.
type Rows interface {
	Next() bool
	Scan(into ...any) error
	Err() error
}

// Read runs a prepared query and passes its rows to read, which need not
// finish them.
func (r Reader) Read(ctx context.Context, s Statement, read func(Rows) error) error {
	rows, err := r.engine.query(ctx, r.tx, s)
	if err != nil {
		return err
	}
	return errors.Join(read(rows), rows.Err(), rows.Close())
}

// Row scans the first row of a prepared query, and reports whether it had one.
func (r Reader) Row(ctx context.Context, s Statement, into ...any) (found bool, err error) {
	err = r.Read(ctx, s, func(rows Rows) error {
		if found = rows.Next(); !found {
			return nil
		}
		return rows.Scan(into...)
	})
	return found, err
}

// One returns the row of the bun model T that meets a condition, or nil.
func One[T any](ctx context.Context, r Reader, condition string, args ...any) (*T, error) {
	row := new(T)
	err := r.NewSelect().Model(row).Where(condition, args...).Limit(1).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return row, nil
}

// A Plan decides what a transaction writes, given the rows of its opening query.
type Plan func(Rows) ([]Statement, error)

// Write takes the database's one write lock, runs the opening query, and
// commits the statements that plan then returns. Only one goroutine may call it.
//
// On failure nothing was written, unless the error is ErrUncertain. It is
// ErrRejected if one of the statements was at fault.
func (db *DB) Write(ctx context.Context, opening Statement, plan Plan) error {
	return db.engine.write(ctx, opening, plan)
}
