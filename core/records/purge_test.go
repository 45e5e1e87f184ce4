package records_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/internal/testdb"
	"github.com/mortise/mortise/sdk/wire"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPurgingErasesADeletedSubtreeAndNothingElse(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		ctx := t.Context()
		db, err := database.Open(ctx, url, filepath.Join(t.TempDir(), "test.db"))
		must(t, err)
		defer func() { must(t, db.Close()) }()
		l, err := ledger.Open(ctx, db)
		must(t, err)
		defer l.Close()

		kinds := access.BuiltinKinds()
		must(t, kinds.Add("test", &wire.ScopeKind{Name: "shelf", Roles: []string{"owner"}}))
		must(
			t,
			kinds.Add("test",
				&wire.ScopeKind{Name: "box", Roles: []string{"owner"}, Parents: []*wire.Parent{{Kind: "shelf"}}}),
		)
		notes, err := records.Define("test", &wire.Collection{Name: "notes", Kind: "box", Fields: []*wire.Field{
			{Name: "text", Type: wire.FieldType_FIELD_TYPE_TEXT, Search: true},
		}}, kinds)
		must(t, err)
		tables := records.Tables{Dialect: db.Dialect, Ledger: l}
		must(t, tables.Prepare(ctx, map[string]*records.Collection{"notes": notes}))

		authority := access.New(identity.NewDirectory())
		caller := &identity.Caller{
			Principal:  &identity.Principal{ID: "me", Kind: identity.Person},
			Credential: &identity.Credential{},
		}
		fill := func(count int) (shelf string) {
			must(t, l.Transact(ctx, func(d *ledger.Draft) error {
				d.Entry.Tool = "test"
				rights, box := authority.For(caller, kinds, d), d.NewID()
				shelf = d.NewID()
				must(t, rights.CreateScope(ctx, "test", &wire.CreateScope{Id: shelf, Kind: "shelf"}))
				must(t, rights.CreateScope(ctx, "test", &wire.CreateScope{Id: box, Kind: "box", ParentId: shelf}))
				session := records.NewSession(db.Dialect, nil, d, rights)
				for range count {
					must(
						t,
						session.Insert(ctx, notes,
							&wire.Insert{Id: d.NewID(), ScopeId: box, Fields: []byte(`{"text":"word"}`)}),
					)
				}
				d.KeepResult([]byte(`{"text":"word"}`), nil, "")
				return nil
			}))
			return shelf
		}
		doomed := fill(520)
		fill(3)
		must(t, l.Transact(ctx, func(d *ledger.Draft) error {
			d.Entry.Tool = "test"
			return authority.For(caller, kinds, d).DeleteScope(ctx, "test", doomed)
		}))

		must(t, tables.PurgeDeletedScopes(ctx))
		for table, want := range map[string]int{
			`"test.notes"`: 3, `"test.notes:terms"`: 3, "results": 1, "grants": 2, "scopes": 3,
		} {
			var count int
			_, err := db.Reader().Row(ctx, database.SQL(fmt.Sprint("SELECT count(*) FROM ", table)), &count)
			if err != nil || count != want {
				t.Errorf("%s has %d rows (%v), want %d", table, count, err, want)
			}
		}
	})
}
