package database

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var (
	// ErrRejected means that the database refused a statement and stays usable.
	ErrRejected = errors.New("the database rejected a statement")
	// ErrUncertain means that a commit was sent and no answer came.
	ErrUncertain = errors.New("the commit may or may not have happened")
)

// Down reports whether err says that the database cannot serve anybody just
// now, as opposed to a fault in one statement.
func Down(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR,
			sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_READONLY:
			return true
		}
		return false
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, read-only or idle transaction, resources, lock timeout,
		// operator intervention and system errors.
		for _, class := range []string{"08", "25", "53", "55P03", "57", "58"} {
			if strings.HasPrefix(failure.Code, class) {
				return true
			}
		}
		return false
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// statementFailed marks the error of a statement that was not a commit.
func statementFailed(err error) error {
	if err == nil || Down(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrRejected, err)
}
