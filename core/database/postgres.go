package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
)

// Advisory locks. The numbers only have to be the same on every node.
const (
	commitLock    = "7450398001"
	migrationLock = "7450398002"
)

// writerSettings keep a frozen node from holding the commit lock for long, and
// keep a server's laxer default from weakening durability.
const writerSettings = `
	SET lock_timeout = '15s';
	SET idle_in_transaction_session_timeout = '5s';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

type postgresEngine struct {
	config *pgx.ConnConfig
	pool   *sql.DB
	writer *pgx.Conn
	// node tells this server's notifications from those of others.
	node string
}

func openPostgres(ctx context.Context, url string) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx's error quotes the URL, and hides its password only if it parses.
		return nil, errors.New("MORTISE_DATABASE_URL is not a valid PostgreSQL URL")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["standard_conforming_strings"] = "on"

	// bun writes values into its SQL, so its queries are not worth preparing.
	reading := config.Copy()
	reading.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool := stdlib.OpenDB(*reading)
	connections := min(16, max(8, 2*runtime.GOMAXPROCS(0)))
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	if err := pool.PingContext(ctx); err != nil {
		err = fmt.Errorf("the database of MORTISE_DATABASE_URL cannot be reached: %w", err)
		return nil, errors.Join(err, pool.Close())
	}
	engine := &postgresEngine{config: config, pool: pool, node: rand.Text()}
	return &DB{Dialect: postgresDialect, pool: bun.NewDB(pool, pgdialect.New()), engine: engine}, nil
}

func (e *postgresEngine) query(ctx context.Context, tx *sql.Tx, s Statement) (*sql.Rows, error) {
	mode := pgx.QueryExecModeCacheStatement
	if s.planEachTime {
		mode = pgx.QueryExecModeCacheDescribe
	}
	args := append([]any{mode}, s.Args...)
	if tx != nil {
		return tx.QueryContext(ctx, numberParameters(s.SQL), args...)
	}
	return e.pool.QueryContext(ctx, numberParameters(s.SQL), args...)
}

// write takes two round trips: one to lock and read, one to write and commit.
func (e *postgresEngine) write(ctx context.Context, opening Statement, plan Plan) (err error) {
	defer func() {
		if err != nil {
			e.abandon(ctx)
		}
	}()
	results, err := e.begin(ctx, opening)
	if err != nil && ctx.Err() == nil {
		// The server may have dropped the connection while it was idle.
		e.abandon(ctx)
		results, err = e.begin(ctx, opening)
	}
	if err != nil {
		return err
	}
	rows, _ := results.Query() // Its error is also that of rows.
	statements, err := plan(rows)
	rows.Close()
	if err := errors.Join(err, rows.Err(), results.Close()); err != nil {
		return err
	}
	return e.commit(ctx, statements)
}

// begin takes the commit lock. The opening query comes after it, and so sees
// every earlier commit.
func (e *postgresEngine) begin(ctx context.Context, opening Statement) (_ pgx.BatchResults, err error) {
	if e.writer == nil {
		if e.writer, err = pgx.ConnectConfig(ctx, e.config); err != nil {
			return nil, err
		}
		if _, err := e.writer.Exec(ctx, writerSettings); err != nil {
			return nil, err
		}
	}
	var batch pgx.Batch
	batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	batch.Queue("SELECT pg_advisory_xact_lock(" + commitLock + ")")
	batch.Queue(numberParameters(opening.SQL), opening.Args...)
	results := e.writer.SendBatch(ctx, &batch)
	for range 2 {
		if _, err := results.Exec(); err != nil {
			_ = results.Close()
			return nil, err
		}
	}
	return results, nil
}

func (e *postgresEngine) commit(ctx context.Context, statements []Statement) error {
	batch := &pgx.Batch{}
	for _, s := range statements {
		if len(s.Args) > 0 {
			batch.Queue(numberParameters(s.SQL), s.Args...)
			continue
		}
		// A batch prepares all that it holds before it runs any, which suits
		// neither a change of schema nor SQL that never recurs.
		if batch.Len() > 0 {
			if err := e.writer.SendBatch(ctx, batch).Close(); err != nil {
				return statementFailed(err)
			}
			batch = &pgx.Batch{}
		}
		if _, err := e.writer.Exec(ctx, s.SQL); err != nil {
			return statementFailed(err)
		}
	}
	batch.Queue("SELECT pg_notify('mortise', $1)", e.node)
	batch.Queue("COMMIT")
	err := e.writer.SendBatch(ctx, batch).Close()
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if err == nil || answered && refusal.SeverityUnlocalized == "ERROR" {
		return statementFailed(err)
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}

// abandon ends the writer's transaction, by closing its connection if need be.
func (e *postgresEngine) abandon(ctx context.Context) {
	if e.writer == nil {
		return
	}
	if _, err := e.writer.Exec(ctx, "ROLLBACK"); err != nil {
		_ = e.close()
	}
}

func (e *postgresEngine) lockMigrations(ctx context.Context) (func(), error) {
	connection, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return nil, err
	}
	unlock := func() { _ = connection.Close(ctx) }
	if _, err := connection.Exec(ctx, "SELECT pg_advisory_lock("+migrationLock+")"); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (e *postgresEngine) claim() error { return nil }

func (e *postgresEngine) shared() bool { return true }

func (e *postgresEngine) close() error {
	if e.writer == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	writer := e.writer
	e.writer = nil
	return writer.Close(ctx)
}

// numberParameters turns each ? into $1, $2 and so on. Prepared SQL holds no
// other question mark, since values always travel as arguments.
func numberParameters(text string) string {
	var numbered strings.Builder
	numbered.Grow(len(text) + 32)
	for n := 1; ; n++ {
		before, after, found := strings.Cut(text, "?")
		numbered.WriteString(before)
		if !found {
			return numbered.String()
		}
		numbered.WriteByte('$')
		numbered.WriteString(strconv.Itoa(n))
		text = after
	}
}
