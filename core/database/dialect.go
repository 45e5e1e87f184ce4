package database

import (
	"database/sql"
	"strconv"
)

// A Dialect spells what the two databases spell differently.
type Dialect struct {
	// Text is a column type that sorts by bytes.
	Text string
	// Bytes is the column type of binary data.
	Bytes string
	// Serial is an integer primary key that the writer assigns in rising order.
	Serial string

	postgres      bool
	snapshotLevel sql.IsolationLevel
}

var (
	sqliteDialect = Dialect{
		Text:   "TEXT",
		Bytes:  "BLOB",
		Serial: "INTEGER PRIMARY KEY",
	}
	postgresDialect = Dialect{
		Text:          `TEXT COLLATE "C"`,
		Bytes:         "BYTEA",
		Serial:        "BIGINT PRIMARY KEY",
		postgres:      true,
		snapshotLevel: sql.LevelRepeatableRead,
	}
)

// Quote returns a name, which must hold no double quote, as an identifier.
func Quote(name string) string { return `"` + name + `"` }

// AddIntegers returns the sum of a column and a parameter. It stops at the
// bounds of an int64, where PostgreSQL would fail and SQLite would go on in
// floating point.
func (d Dialect) AddIntegers(column string) string {
	if d.postgres {
		return "least(greatest(" + column + "::numeric + ?::bigint, -9223372036854775808), 9223372036854775807)"
	}
	return "CAST(" + column + " + ? AS INTEGER)"
}

// A Term is a word, or anything else that a record is found by, as a hash.
// Neither database interprets it, so both find the same records.
type Term uint64

// appendToken spells a term as one token of SQLite's ascii tokenizer. The
// first letter keeps it from ever being a keyword.
func (t Term) appendToken(text []byte) []byte {
	return strconv.AppendUint(append(text, 't'), uint64(t), 32)
}

func termTable(table string) string { return Quote(table + ":terms") }

// CreateTerms returns the statements that give a table an index of terms.
func (d Dialect) CreateTerms(table string) []Statement {
	terms := termTable(table)
	if d.postgres {
		return []Statement{
			SQL("CREATE TABLE " + terms + " (rowid BIGINT PRIMARY KEY, terms BIGINT[] NOT NULL)"),
			SQL("CREATE INDEX " + Quote(table+":gin") + " ON " + terms + " USING GIN (terms)"),
		}
	}
	return []Statement{SQL("CREATE VIRTUAL TABLE " + terms +
		" USING fts5(terms, content='', contentless_delete=1, detail=none, tokenize=ascii)")}
}

// DropTerms returns the statement that undoes CreateTerms.
func (d Dialect) DropTerms(table string) Statement { return SQL("DROP TABLE " + termTable(table)) }

// AddTerms returns the statement that indexes the row at a position.
func (d Dialect) AddTerms(table string, position any, terms []Term) Statement {
	insert := "INSERT INTO " + termTable(table) + " (rowid, terms) VALUES (?, ?)"
	if d.postgres {
		return SQL(insert, position, signed(terms))
	}
	return Statement{SQL: insert, Args: []any{position, string(appendTokens(nil, terms, " "))}, termsRow: position}
}

// RemoveTerms returns the statement that forgets the row at a position.
func (d Dialect) RemoveTerms(table string, position any) Statement {
	remove := "DELETE FROM " + termTable(table) + " WHERE rowid = ?"
	return Statement{SQL: remove, Args: []any{position}, termsRow: position}
}

func appendTokens(text []byte, terms []Term, separator string) []byte {
	for i, term := range terms {
		if i > 0 {
			text = append(text, separator...)
		}
		text = term.appendToken(text)
	}
	return text
}

func signed(terms []Term) []int64 {
	numbers := make([]int64, len(terms))
	for i, term := range terms {
		numbers[i] = int64(term)
	}
	return numbers
}
