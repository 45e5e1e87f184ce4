package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uptrace/bun"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// slice is how many rows one commit of background work handles.
const slice = 500

// Tables keeps collections' tables in step with their declarations.
type Tables struct {
	Dialect database.Dialect
	Ledger  *ledger.Ledger
}

// A storedCollection says what a table holds.
type storedCollection struct {
	bun.BaseModel `bun:"table:collections"`

	Name       string
	Definition string
	// Indexed is the termsShape that all of its rows are indexed by.
	Indexed string
}

func (stored *storedCollection) layOut() (*Collection, error) {
	var declared wire.Collection
	lenient := protojson.UnmarshalOptions{DiscardUnknown: true}
	if err := lenient.Unmarshal([]byte(stored.Definition), &declared); err != nil {
		return nil, err
	}
	plugin, _, _ := strings.Cut(stored.Name, ".")
	return layOut(plugin, &declared)
}

func tableKey(name string) ledger.Key { return ledger.KeyOf("table", name) }

// Prepare creates the collections' tables, or adds what they lack. It changes
// all of them or none, and refuses a change that would lose data.
func (t Tables) Prepare(ctx context.Context, collections map[string]*Collection) error {
	var unindexed []*Collection
	err := t.Ledger.Transact(ctx, func(d *ledger.Draft) (err error) {
		unindexed, err = t.stageTables(ctx, d, collections)
		return err
	})
	if errors.Is(err, database.ErrRejected) {
		return fmt.Errorf("its stored records do not fit its new indexes: %w", err)
	}
	for _, c := range unindexed {
		if err == nil {
			err = t.reindex(ctx, c)
		}
	}
	return err
}

// Check refuses the declarations that Prepare would, and changes nothing.
func (t Tables) Check(ctx context.Context, collections map[string]*Collection) error {
	_, err := t.stageTables(ctx, t.Ledger.Draft(), collections)
	return err
}

// stageTables returns the collections whose rows must then be indexed again.
func (t Tables) stageTables(
	ctx context.Context,
	d *ledger.Draft,
	collections map[string]*Collection,
) (unindexed []*Collection, err error) {
	for _, name := range slices.Sorted(maps.Keys(collections)) {
		c := collections[name]
		indexed, err := t.stageTable(ctx, d, c)
		if err != nil {
			return nil, fmt.Errorf("collection %s: %w", name, err)
		}
		if indexed != c.termsShape() {
			unindexed = append(unindexed, c)
		}
	}
	return unindexed, nil
}

// stageTable returns the termsShape that the table's rows are indexed by.
func (t Tables) stageTable(ctx context.Context, d *ledger.Draft, c *Collection) (indexed string, err error) {
	d.Depend(tableKey(c.Table))
	stored, err := database.One[storedCollection](ctx, d.DB, "name = ?", c.Table)
	if err != nil {
		return "", err
	}
	old, indexed := &Collection{Collection: &wire.Collection{Kind: c.GetKind()}}, c.termsShape()
	if stored == nil {
		d.Stage(t.createTable(c))
	} else {
		if old, err = stored.layOut(); err != nil {
			return "", err
		}
		if indexed = stored.Indexed; proto.Equal(old.Collection, c.Collection) {
			return indexed, nil
		}
	}
	if err := checkAdditive(old, c); err != nil {
		return "", err
	}
	if stored != nil {
		if err := checkNewKeys(ctx, d, old, c); err != nil {
			return "", err
		}
	}
	d.Stage(t.alterTable(old, c)...)
	d.Stage(database.SQL(`INSERT INTO collections (name, definition, indexed) VALUES (?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET definition = excluded.definition`,
		c.Table, protojson.Format(c.Collection), indexed))
	d.Touch(tableKey(c.Table))
	d.Entry.Tool, d.Slow = "collections.prepare", true
	d.Effect("prepared the table", c.Table)
	return indexed, nil
}

func checkAdditive(old, c *Collection) error {
	if old.GetKind() != c.GetKind() {
		return fmt.Errorf("its records are in scopes of kind %s, and cannot move to %s", old.GetKind(), c.GetKind())
	}
	for _, was := range old.fields {
		switch now := c.byName[was.Name]; {
		case now == nil:
			return fmt.Errorf("removing the field %q would lose data; keep it declared", was.Name)
		case now.Type != was.Type || now.Sealed != was.Sealed:
			return fmt.Errorf("changing the type of the field %q would lose data; add a new field instead", was.Name)
		}
	}
	return nil
}

// checkNewKeys refuses a unique index that two stored records would break.
func checkNewKeys(ctx context.Context, d *ledger.Draft, old, c *Collection) error {
	for _, x := range c.uniques {
		isNew := func(f *field) bool { return old.byName[f.Name] == nil }
		if old.storedIndexes()[x.stored] != nil || slices.ContainsFunc(x.fields, isNew) {
			continue
		}
		query := database.SQL("SELECT 1 FROM " + database.Quote(c.Table) + " WHERE " + cmp.Or(x.predicate, "TRUE") +
			" GROUP BY " + strings.Join(x.columns, ", ") + " HAVING count(*) > 1 LIMIT 1")
		if repeated, err := d.DB.Row(ctx, query, new(int)); repeated || err != nil {
			return cmp.Or(err, fmt.Errorf("stored records break the unique index %q", x.name))
		}
	}
	return nil
}

func (t Tables) createTable(c *Collection) database.Statement {
	text := t.Dialect.Text + " NOT NULL"
	return database.SQL("CREATE TABLE " + database.Quote(c.Table) + " (" + strings.Join([]string{
		"position " + t.Dialect.Serial,
		"changed BIGINT NOT NULL",
		"id " + text + " UNIQUE",
		"scope " + text,
		"author " + text,
		"run_id " + text,
		"version BIGINT NOT NULL",
		"created_at BIGINT NOT NULL",
		"updated_at BIGINT NOT NULL",
	}, ", ") + ")")
}

func (t Tables) alterTable(old, c *Collection) (statements []database.Statement) {
	table := database.Quote(c.Table)
	add := func(text string) { statements = append(statements, database.SQL(text)) }
	for _, f := range c.fields {
		if old.byName[f.Name] == nil {
			add("ALTER TABLE " + table + " ADD COLUMN " + f.definition(t.Dialect))
		}
	}
	before, after := old.storedIndexes(), c.storedIndexes()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil {
			add("DROP INDEX " + database.Quote(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == nil {
			add(after[name].create(table))
		}
	}
	switch {
	case c.hasTerms && !old.hasTerms:
		statements = append(statements, t.Dialect.CreateTerms(c.Table)...)
	case old.hasTerms && !c.hasTerms:
		statements = append(statements, t.Dialect.DropTerms(c.Table))
	}
	return statements
}

func (c *Collection) storedIndexes() map[string]*index {
	indexes := map[string]*index{}
	for _, x := range c.indexes {
		indexes[x.stored] = x
	}
	return indexes
}

func (x *index) create(table string) string {
	text := "INDEX " + database.Quote(x.stored) + " ON " + table + " (" + strings.Join(x.columns, ", ") + ")"
	if x.predicate != "" {
		text += " WHERE " + x.predicate
	}
	if x.unique {
		return "CREATE UNIQUE " + text
	}
	return "CREATE " + text
}

// termsShape changes whenever a record's terms would.
func (c *Collection) termsShape() string {
	var parts []string
	for _, f := range c.fields {
		if f.Search || f.Elements {
			parts = append(parts, fmt.Sprintf("%s:%t:%t:%s", f.column, f.Search, f.Elements, termsVersion))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// reindex works in slices, so that other commits go on, and starts over if it
// is interrupted.
func (t Tables) reindex(ctx context.Context, c *Collection) error {
	for after, done := int64(0), false; !done; {
		var rows []*Record
		err := t.Ledger.Transact(ctx, func(d *ledger.Draft) (err error) {
			d.Depend(c.scopeKey(""))
			if c.hasTerms {
				if rows, err = c.selectSlice(ctx, d, "position > ? ORDER BY position", after); err != nil {
					return err
				}
			}
			for _, r := range rows {
				d.Stage(t.Dialect.RemoveTerms(c.Table, r.Position), t.Dialect.AddTerms(c.Table, r.Position, r.terms()))
			}
			indexed := "(under way)"
			if done = len(rows) < slice; done {
				indexed = c.termsShape()
			}
			d.Stage(database.SQL("UPDATE collections SET indexed = ? WHERE name = ?", indexed, c.Table))
			return nil
		})
		if err != nil {
			return fmt.Errorf("indexing %s: %w", c.Table, err)
		}
		if !done {
			after = rows[len(rows)-1].Position
		}
	}
	return nil
}

func (c *Collection) selectSlice(
	ctx context.Context,
	d *ledger.Draft,
	where string,
	arg any,
) (records []*Record, err error) {
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d", c.columns, database.Quote(c.Table), where, slice)
	err = d.DB.Read(ctx, database.SQL(query, arg), func(rows database.Rows) error {
		for rows.Next() {
			record, err := c.scan(rows)
			if err != nil {
				return err
			}
			records = append(records, record)
		}
		return nil
	})
	return records, err
}
