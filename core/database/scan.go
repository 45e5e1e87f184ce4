package database

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// A Scan reads rows, in order, from a table with "scope" and "position" columns.
// Without terms it costs one index probe for each scope, however large the
// table is.
type Scan struct {
	Table   string
	Columns string
	// Index starts with the scope and gives the order. Terms take its place.
	Index  string
	Scopes []string
	// Rows must have all of AllTerms. AnyTerm, if it is given, holds a term of
	// each scope, and only narrows the search sooner.
	AllTerms, AnyTerm []Term
	// Conditions are joined by AND, and Args fill their parameters.
	Conditions []string
	Args       []any
	// Order ends in a column that is unique. With terms it is the position alone.
	Order      []string
	Descending bool
	// After holds the Order values of the row to resume after.
	After []any
	Limit int
}

// Select returns the query for a scan.
func (d Dialect) Select(s Scan) Statement {
	table := Quote(s.Table)
	switch {
	case len(s.AllTerms) > 0:
		return d.selectByTerms(s)
	case !d.postgres:
		// Given several scopes, SQLite leaves each as soon as its rows can no
		// longer make the page.
		scope, arg := d.inScopes(s.Scopes)
		return s.query(table+" INDEXED BY "+Quote(s.Index), scope, arg)
	case len(s.Scopes) == 1:
		return s.query(table, "scope = ?", s.Scopes[0])
	}
	return s.mergeScopes(table)
}

// mergeScopes looks at each scope's first row, since a page of n rows lies in
// the n scopes whose first rows come first, and then reads only those.
func (s Scan) mergeScopes(table string) Statement {
	each := s
	each.Columns = "*"
	rows := each.query(table, "scope = near.near_id")
	each.Limit = 1
	first := each.query(table, "scope = readable.readable_id")

	near := "SELECT scope AS near_id FROM unnest(?::text[]) AS readable(readable_id), " +
		"LATERAL (" + first.SQL + ") AS head" + s.orderAndLimit()
	return Statement{
		SQL: "SELECT " + s.Columns + " FROM (" + near + ") AS near, " +
			"LATERAL (" + rows.SQL + ") AS page" + s.orderAndLimit(),
		Args: slices.Concat([]any{s.Scopes}, first.Args, rows.Args),
	}
}

func (d Dialect) selectByTerms(s Scan) Statement {
	scope, scopeArg := d.inScopes(s.Scopes)
	// The order and the cursor must be the term index's own for it to use them.
	s.Order = []string{"matched.rowid"}
	join := " AS matched CROSS JOIN " + Quote(s.Table)
	where := "position = matched.rowid AND "

	if d.postgres {
		where, args := where+"terms @> ? AND ", []any{signed(s.AllTerms)}
		// GIN gathers every row of each such term, which pays only for a few.
		if len(s.AnyTerm) > 0 && len(s.AnyTerm) <= 4 {
			where, args = where+"terms && ? AND ", append(args, signed(s.AnyTerm))
		}
		// A common word is best found by walking the rows, a rare one by index.
		statement := s.query(termTable(s.Table)+join, where+scope, append(args, scopeArg)...)
		statement.planEachTime = true
		return statement
	}

	match := appendTokens(nil, s.AllTerms, " AND ")
	if len(s.AnyTerm) > 0 {
		match = append(appendTokens(append(match, " AND ("...), s.AnyTerm, " OR "), ')')
	}
	// The plus keeps SQLite from probing the scope index for every match.
	return s.query(termTable(s.Table)+"(?)"+join, where+"+"+scope, string(match), scopeArg)
}

func (d Dialect) inScopes(scopes []string) (condition string, arg any) {
	switch {
	case len(scopes) == 1:
		return "scope = ?", scopes[0]
	case d.postgres:
		return "scope = ANY(?)", scopes
	}
	list, _ := json.Marshal(scopes) // Ids are always valid text.
	return "scope IN (SELECT value FROM json_each(?))", string(list)
}

// query joins the scan's own conditions to the given start.
func (s Scan) query(from, where string, args ...any) Statement {
	conditions := append([]string{where}, s.Conditions...)
	if len(s.After) > 0 {
		comparison := ") > ("
		if s.Descending {
			comparison = ") < ("
		}
		conditions = append(conditions, "("+strings.Join(s.Order, ", ")+comparison+Parameters(len(s.After))+")")
	}
	return Statement{
		SQL: "SELECT " + s.Columns + " FROM " + from + " WHERE " + strings.Join(conditions,
			" AND ") + s.orderAndLimit(),
		Args: slices.Concat(args, s.Args, s.After),
	}
}

// orderAndLimit writes the limit out, since SQLite plans a statement anew
// whenever a parameter in that place is bound.
func (s Scan) orderAndLimit() string {
	direction := ""
	if s.Descending {
		direction = " DESC"
	}
	return " ORDER BY " + strings.Join(s.Order, direction+", ") + direction + " LIMIT " + strconv.Itoa(s.Limit)
}

// Parameters returns n question marks with commas between them.
func Parameters(n int) string {
	return strings.TrimSuffix(strings.Repeat("?, ", n), ", ")
}
