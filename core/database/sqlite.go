package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	"modernc.org/sqlite"
)

// maxPrepared bounds the statements that stay prepared. Further ones still run.
const maxPrepared = 2048

type sqliteEngine struct {
	path  string
	pool  *sql.DB
	reads prepared
	// writer stays out of the pool, so that a commit never waits for readers.
	writer *sql.Conn
	writes prepared
	lock   *os.File
}

func openSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of this one.
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, fmt.Errorf("creating the database: %w", err)
		}
	}
	// As durable as fsync, without the wait for timestamps. macOS has none.
	_, _ = sqlite.Fdatasync(true)
	settings := url.Values{"_pragma": {
		"busy_timeout(10000)",
		"journal_mode(WAL)",
		"synchronous(FULL)",
		"fullfsync(1)",
		"secure_delete(FAST)",
		"wal_autocheckpoint(4000)",
		"journal_size_limit(67108864)",
	}}
	address := url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	connections := 1 + max(4, 2*runtime.GOMAXPROCS(0))
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)

	writer, err := pool.Conn(ctx)
	if err == nil {
		_, err = writer.ExecContext(ctx, "PRAGMA cache_size = -16384")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database %s: %w", path, err), pool.Close())
	}
	engine := &sqliteEngine{
		path:   path,
		pool:   pool,
		reads:  prepared{prepare: pool.PrepareContext},
		writer: writer,
		writes: prepared{prepare: writer.PrepareContext},
	}
	return &DB{Dialect: sqliteDialect, pool: bun.NewDB(pool, sqlitedialect.New()), engine: engine}, nil
}

func (e *sqliteEngine) query(ctx context.Context, tx *sql.Tx, s Statement) (*sql.Rows, error) {
	// Watching a context costs two goroutines, more than an indexed read does.
	ctx = context.WithoutCancel(ctx)
	if tx != nil {
		// Preparing takes a second connection, which snapshots could all be
		// waiting for.
		if statement := e.reads.known(s.SQL); statement != nil {
			return tx.StmtContext(ctx, statement).QueryContext(ctx, s.Args...)
		}
		return tx.QueryContext(ctx, s.SQL, s.Args...)
	}
	statement, err := e.reads.get(ctx, s.SQL)
	switch {
	case err != nil:
		return nil, err
	case statement == nil:
		return e.pool.QueryContext(ctx, s.SQL, s.Args...)
	}
	return statement.QueryContext(ctx, s.Args...)
}

func (e *sqliteEngine) write(ctx context.Context, opening Statement, plan Plan) (err error) {
	ctx = context.WithoutCancel(ctx)
	if _, err := e.writer.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			// This fails only where SQLite has rolled back by itself.
			_, _ = e.writer.ExecContext(ctx, "ROLLBACK")
		}
	}()

	statements, err := e.open(ctx, opening, plan)
	if err != nil {
		return err
	}
	for _, s := range termsLast(statements) {
		if err := e.exec(ctx, s); err != nil {
			return statementFailed(err)
		}
	}
	if _, err := e.writer.ExecContext(ctx, "COMMIT"); err != nil {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return nil
}

// termsLast moves the changes of terms to the end, by row. FTS5 writes a segment
// whenever rows do not come in order, and before many other statements.
func termsLast(statements []Statement) []Statement {
	type change struct {
		row   int64
		place int
	}
	var changes []change
	ordered := make([]Statement, 0, len(statements))
	for place, s := range statements {
		if s.termsRow == nil {
			ordered = append(ordered, s)
			continue
		}
		value, _ := driver.DefaultParameterConverter.ConvertValue(s.termsRow) // Running it reports a bad one.
		row, _ := value.(int64)
		changes = append(changes, change{row: row, place: place})
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.row, b.row) })
	for _, c := range changes {
		ordered = append(ordered, statements[c.place])
	}
	return ordered
}

func (e *sqliteEngine) open(ctx context.Context, opening Statement, plan Plan) ([]Statement, error) {
	// The opening query is the first to be prepared, so there is room for it.
	statement, err := e.writes.get(ctx, opening.SQL)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(ctx, opening.Args...)
	if err != nil {
		return nil, err
	}
	statements, err := plan(rows)
	return statements, errors.Join(err, rows.Err(), rows.Close())
}

func (e *sqliteEngine) exec(ctx context.Context, s Statement) (err error) {
	var statement *sql.Stmt
	if len(s.Args) > 0 {
		if statement, err = e.writes.get(ctx, s.SQL); err != nil {
			return err
		}
	}
	if statement == nil {
		_, err = e.writer.ExecContext(ctx, s.SQL, s.Args...)
	} else {
		_, err = statement.ExecContext(ctx, s.Args...)
	}
	return err
}

func (e *sqliteEngine) lockMigrations(context.Context) (func(), error) {
	directory, err := lockFile(filepath.Dir(e.path), os.O_RDONLY, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	return func() { _ = directory.Close() }, nil
}

func (e *sqliteEngine) claim() (err error) {
	e.lock, err = lockFile(e.path+".lock", os.O_RDONLY|os.O_CREATE, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another server is using %s; several nodes need PostgreSQL", e.path)
	}
	return err
}

func (e *sqliteEngine) shared() bool { return false }

func (e *sqliteEngine) close() error {
	e.reads.close()
	e.writes.close()
	if e.lock != nil {
		defer func() { _ = e.lock.Close() }()
	}
	return e.writer.Close()
}

// lockFile takes a lock that ends when the file is closed or the process dies.
func lockFile(path string, flags, how int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// prepared keeps statements by their text.
type prepared struct {
	prepare    func(context.Context, string) (*sql.Stmt, error)
	mutex      sync.RWMutex
	statements map[string]*sql.Stmt
}

func (p *prepared) known(text string) *sql.Stmt {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return p.statements[text]
}

// get returns the prepared statement, or nil if there is no room for it.
func (p *prepared) get(ctx context.Context, text string) (*sql.Stmt, error) {
	p.mutex.RLock()
	statement, full := p.statements[text], len(p.statements) >= maxPrepared
	p.mutex.RUnlock()
	if statement != nil || full {
		return statement, nil
	}
	statement, err := p.prepare(ctx, text)
	if err != nil {
		return nil, err
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	if earlier := p.statements[text]; earlier != nil {
		return earlier, statement.Close()
	}
	if p.statements == nil {
		p.statements = map[string]*sql.Stmt{}
	}
	p.statements[text] = statement
	return statement, nil
}

func (p *prepared) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, statement := range p.statements {
		_ = statement.Close()
	}
}
