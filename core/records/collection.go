package records

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

const (
	maxFields      = 64
	maxIndexes     = 16
	maxIndexFields = 4
)

var (
	collectionName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,23}$`)
	fieldName      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,39}$`)
)

// A Collection is a checked declaration, and the SQL that goes with it.
type Collection struct {
	*wire.Collection
	Plugin string
	// Table is "plugin.collection", which is also its name for other plugins.
	Table string

	rules   access.RecordRules
	fields  []*field
	byName  map[string]*field
	indexes map[string]*index
	uniques []*index
	// reader is the field that names the one principal who may read a record.
	reader   *field
	hasTerms bool

	// columns lists what scan expects. insert is a whole statement.
	columns, insert string
}

// An index is a declared index, or one that every collection has.
type index struct {
	name   string
	fields []*field
	unique bool
	global bool
	sparse bool
	// stored is its name in the database, which changes when its shape does.
	stored  string
	columns []string
	// predicate selects the rows that it holds. A query must repeat it.
	predicate string
}

// Names of the indexes that are not declared. No declared name can match them.
const (
	byCreation = ""
	byChange   = "(changes)"
)

// Define checks a plugin's declaration.
func Define(plugin string, declared *wire.Collection, kinds access.Kinds) (*Collection, error) {
	if !collectionName.MatchString(declared.Name) {
		return nil, errors.New("its name must be up to 24 of a-z, 0-9 and _, starting with a letter")
	}
	kind := kinds[declared.Kind]
	if kind == nil {
		return nil, &access.MissingKindError{Kind: declared.Kind}
	}
	if err := kind.HasRoles(declared.ReadRole, declared.WriteRole, declared.OwnerOverrideRole); err != nil {
		return nil, err
	}
	c, err := layOut(plugin, declared)
	if err != nil {
		return nil, err
	}
	c.rules = access.RecordRules{
		Kind:     kind,
		Read:     kind.RankOr(declared.ReadRole, 1),
		Write:    kind.RankOr(declared.WriteRole, kind.Top()),
		Override: kind.Rank(declared.OwnerOverrideRole),
	}
	return c, nil
}

// layOut works out a collection's table, which does not depend on any role.
func layOut(plugin string, declared *wire.Collection) (*Collection, error) {
	c := &Collection{Collection: declared, Plugin: plugin, Table: plugin + "." + declared.Name}
	if len(declared.Fields) > maxFields || len(declared.Indexes) > maxIndexes {
		return nil, fmt.Errorf("it may have at most %d fields and %d indexes", maxFields, maxIndexes)
	}
	if err := c.defineFields(); err != nil {
		return nil, err
	}
	if err := c.defineIndexes(); err != nil {
		return nil, err
	}
	if declared.ReaderField != "" {
		c.reader = c.byName[declared.ReaderField]
		if c.reader == nil || c.reader.Type != wire.FieldType_FIELD_TYPE_TEXT || !c.reader.indexable() {
			return nil, fmt.Errorf("its reader, %q, must be author or a text field", declared.ReaderField)
		}
	}
	c.writeStatements()
	return c, nil
}

func (c *Collection) defineFields() error {
	c.byName = stampFields()
	taken := map[string]bool{"scope": true, "version": true}
	for name := range c.byName {
		taken[name] = true
	}
	for place, declared := range c.Fields {
		f := &field{Field: declared, place: place, column: "f_" + strings.ToLower(declared.Name)}
		if !fieldName.MatchString(f.Name) || taken[strings.ToLower(f.Name)] {
			return fmt.Errorf("field %q needs another name: up to 40 letters, digits and _, "+
				"used neither twice nor by the core", f.Name)
		}
		if err := f.check(); err != nil {
			return fmt.Errorf("field %q: %w", f.Name, err)
		}
		taken[strings.ToLower(f.Name)] = true
		c.fields, c.byName[f.Name] = append(c.fields, f), f
		c.hasTerms = c.hasTerms || f.Search || f.Elements
	}
	return nil
}

func (c *Collection) defineIndexes() error {
	c.indexes = map[string]*index{}
	c.addIndex(&index{name: byCreation, columns: []string{"scope", "position"}})
	if c.Feed {
		c.addIndex(&index{name: byChange, columns: []string{"scope", "changed"}})
	}
	for _, declared := range c.Indexes {
		if !fieldName.MatchString(declared.Name) || c.indexes[declared.Name] != nil {
			return fmt.Errorf("index %q needs a name of its own: up to 40 letters, digits and _", declared.Name)
		}
		x, err := c.defineIndex(declared)
		if err != nil {
			return fmt.Errorf("index %q: %w", declared.Name, err)
		}
		c.addIndex(x)
	}
	return nil
}

func (c *Collection) defineIndex(declared *wire.Index) (*index, error) {
	x := &index{name: declared.Name, unique: declared.Unique, global: declared.Global, sparse: declared.Sparse}
	if len(declared.Fields) == 0 || len(declared.Fields) > maxIndexFields {
		return nil, fmt.Errorf("it needs 1 to %d fields", maxIndexFields)
	}
	if x.global && !x.unique {
		return nil, errors.New("only a unique index can be global")
	}
	if !x.global {
		x.columns = []string{"scope"}
	}
	var required []string
	for i, name := range declared.Fields {
		f := c.byName[name]
		if f == nil || !f.indexable() {
			return nil, fmt.Errorf("%q is not a field that can be indexed", name)
		}
		f.indexed = true
		x.fields, x.columns = append(x.fields, f), append(x.columns, f.column)
		if x.needs(i) {
			required = append(required, f.column+" <> "+f.zeroSQL())
		}
	}
	x.predicate = strings.Join(required, " AND ")
	if !x.unique {
		x.columns = append(x.columns, "position")
	}
	return x, nil
}

// needs reports whether the index leaves out a record whose ith field is zero.
func (x *index) needs(i int) bool {
	return x.sparse && i == 0 || x.unique && x.fields[i].Type == wire.FieldType_FIELD_TYPE_TEXT
}

func (c *Collection) addIndex(x *index) {
	shape := ledger.KeyOf(strings.Join(x.columns, ","), x.predicate, strconv.FormatBool(x.unique))
	x.stored = c.Table + ":" + strconv.FormatUint(uint64(shape), 36)
	c.indexes[x.name] = x
	if x.unique {
		c.uniques = append(c.uniques, x)
	}
}

func (c *Collection) writeStatements() {
	table := database.Quote(c.Table)
	columns := []string{"position", "changed", "id", "scope", "author", "run_id", "version", "created_at", "updated_at"}
	for _, f := range c.fields {
		columns = append(columns, f.column)
	}
	c.columns = strings.Join(columns, ", ")
	c.insert = "INSERT INTO " + table + " (" + c.columns + ") VALUES (" + database.Parameters(len(columns)) + ")"
}

// update returns the statement that stamps a change and makes more assignments.
func (c *Collection) update(assignments string) string {
	return "UPDATE " + database.Quote(c.Table) + " SET version = version + 1, changed = ?, updated_at = ?" +
		assignments + " WHERE id = ?"
}

// Referred returns the collection, as its plugin names it, that a field refers to.
func (c *Collection) Referred(fieldName string) string {
	return cmp.Or(c.byName[fieldName], &field{}).GetRefersTo()
}

func (c *Collection) isKeyField(f *field) bool {
	return slices.ContainsFunc(c.uniques, func(x *index) bool { return slices.Contains(x.fields, f) })
}

func recordKey(id string) ledger.Key { return ledger.KeyOf("record", id) }

// scopeKey is touched by every write to the collection in a scope. With no
// scope, it is touched by every write to the collection.
func (c *Collection) scopeKey(scopeID string) ledger.Key {
	return ledger.KeyOf("records", c.Table, scopeID)
}
