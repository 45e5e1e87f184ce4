package ledger_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/internal/testdb"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

// eachDatabase gives a test two nodes on one database.
func eachDatabase(t *testing.T, test func(t *testing.T, a, b *ledger.Ledger)) {
	t.Helper()
	testdb.Each(t, func(t *testing.T, url string) {
		path := filepath.Join(t.TempDir(), "test.db")
		open := func() *ledger.Ledger {
			db, err := database.Open(t.Context(), url, path)
			must(t, err)
			l, err := ledger.Open(t.Context(), db)
			must(t, err)
			t.Cleanup(func() {
				l.Close()
				must(t, db.Close())
			})
			return l
		}
		test(t, open(), open())
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(ctx context.Context, d *ledger.Draft, name string) (number int, err error) {
	d.Depend(ledger.KeyOf(name))
	_, err = d.DB.Row(ctx, database.SQL("SELECT value FROM installation WHERE name = ?", name), &number)
	return number, err
}

func write(d *ledger.Draft, name string, number int) {
	d.Entry.Tool = "test"
	d.Touch(ledger.KeyOf(name))
	d.Stage(database.SQL(`INSERT INTO installation (name, value) VALUES (?, ?)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, strconv.Itoa(number)))
}

func TestContendedChangesOnTwoNodesAllCount(t *testing.T) {
	eachDatabase(t, func(t *testing.T, a, b *ledger.Ledger) {
		const calls = 60
		var group sync.WaitGroup
		for i := range calls {
			group.Go(func() {
				err := []*ledger.Ledger{a, b}[i%2].Transact(t.Context(), func(d *ledger.Draft) error {
					number, err := read(t.Context(), d, "counter")
					write(d, "counter", number+1)
					return err
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		must(t, a.CatchUp(t.Context()))
		if number, _ := read(t.Context(), a.Draft(), "counter"); number != calls || a.Head() != calls {
			t.Errorf("the counter is %d after %d entries, want %d of each", number, a.Head(), calls)
		}
	})
}

func TestARejectedStatementHarmsNobodyElseInItsBatch(t *testing.T) {
	eachDatabase(t, func(t *testing.T, l, _ *ledger.Ledger) {
		const calls = 64
		failures := make([]error, calls)
		var group sync.WaitGroup
		for i := range calls {
			group.Go(func() {
				failures[i] = l.Transact(t.Context(), func(d *ledger.Draft) error {
					write(d, "row"+strconv.Itoa(i), 1)
					if i%8 == 3 {
						d.Stage(database.SQL("INSERT INTO installation (name, value) VALUES (?, NULL)", "bad"))
					}
					return nil
				})
			})
		}
		group.Wait()
		for i, failure := range failures {
			written, err := read(t.Context(), l.Draft(), "row"+strconv.Itoa(i))
			must(t, err)
			if bad := i%8 == 3; bad != errors.Is(failure, database.ErrRejected) || bad != (written == 0) {
				t.Errorf("call %d ended with %v and wrote %d", i, failure, written)
			}
		}
		if l.Head() != calls-calls/8 {
			t.Errorf("the ledger has %d entries, want one for each call that succeeded", l.Head())
		}
	})
}

func TestACachedFactLastsUntilAnyNodeTouchesIt(t *testing.T) {
	eachDatabase(t, func(t *testing.T, a, b *ledger.Ledger) {
		cache, loads := ledger.NewCache[string, int](8), 0
		expect := func(want, wantLoads int) {
			t.Helper()
			must(t, a.CatchUp(t.Context()))
			d := a.Draft()
			got, err := cache.Get(d, "fact", func() (int, error) {
				loads++
				return read(t.Context(), d, "fact")
			})
			if err != nil || got != want || loads != wantLoads {
				t.Fatalf("got %d, %v after %d loads, want %d after %d", got, err, loads, want, wantLoads)
			}
		}
		set := func(name string, number int) {
			must(t, b.Transact(t.Context(), func(d *ledger.Draft) error { write(d, name, number); return nil }))
		}
		expect(0, 1)
		set("other", 5)
		expect(0, 1)
		set("fact", 7)
		expect(7, 2)
	})
}

func TestOldResultsAreErasedAndTheirKeysKept(t *testing.T) {
	eachDatabase(t, func(t *testing.T, l, _ *ledger.Ledger) {
		entry := ledger.Entry{Tool: "test", PrincipalID: "p", Key: "k"}
		must(t, l.Transact(t.Context(), func(d *ledger.Draft) error {
			d.Entry = entry
			d.KeepResult([]byte(`{"n":1}`), []string{"record"}, "")
			return nil
		}))
		for _, step := range []struct {
			days int
			want string
		}{{6, `{"n":1}`}, {8, ""}} {
			must(t, l.EraseOldResults(t.Context(), time.Now().AddDate(0, 0, step.days)))
			d := l.Draft()
			d.Entry = entry
			precedent, err := d.Precedent(t.Context())
			if err != nil || precedent == nil || string(precedent.Result) != step.want {
				t.Fatalf("after %d days the precedent is %+v, %v; want the result %q", step.days, precedent, err,
					step.want)
			}
		}
	})
}

func TestARunFailsADayAfterItsLastEvent(t *testing.T) {
	eachDatabase(t, func(t *testing.T, l, _ *ledger.Ledger) {
		runs := ledger.NewRuns()
		var idle, busy string
		must(t, l.Transact(t.Context(), func(d *ledger.Draft) error {
			idle, busy = runs.Start(d, "p", "idle"), runs.Start(d, "p", "busy")
			d.Entry = ledger.Entry{Tool: "test", RunID: idle}
			return nil
		}))
		between := time.Now().Add(time.Microsecond)
		time.Sleep(time.Millisecond)
		must(t, l.Transact(t.Context(), func(d *ledger.Draft) error {
			d.Entry = ledger.Entry{Tool: "test", RunID: busy}
			return nil
		}))

		must(t, runs.FailAbandoned(t.Context(), l, between.Add(24*time.Hour)))
		for id, want := range map[string]string{idle: ledger.Failed, busy: ledger.Running} {
			run, err := runs.Get(t.Context(), l.Draft(), id)
			if err != nil || run.State != want {
				t.Errorf("got %+v, %v; want the state %s", run, err, want)
			}
		}
	})
}

func TestEntriesAreFoundByTime(t *testing.T) {
	eachDatabase(t, func(t *testing.T, l, _ *ledger.Ledger) {
		for range 9 {
			must(t, l.Transact(t.Context(), func(d *ledger.Draft) error { d.Entry.Tool = "test"; return nil }))
		}
		all, err := ledger.Entries(t.Context(), l.Draft(), ledger.EntryFilter{OldestFirst: true}, paging.Request{})
		must(t, err)
		for from := range all.Items {
			for to := from; to < len(all.Items); to++ {
				filter := ledger.EntryFilter{Since: all.Items[from].At, Until: all.Items[to].At}
				page, err := ledger.Entries(t.Context(), l.Draft(), filter, paging.Request{})
				if err != nil || len(page.Items) != to-from+1 || page.Items[0].Sequence != all.Items[to].Sequence {
					t.Fatalf("entries %d to %d: got %d, %v", from, to, len(page.Items), err)
				}
			}
		}
	})
}

// Keys are stored in every entry, and their hashes in every search index.
func TestKeysNeverChange(t *testing.T) {
	if got := ledger.KeyOf("record", "x"); got != 7486023156502035764 {
		t.Errorf("got %d", got)
	}
}

func TestANodeNoticesThatTheDatabaseHasLostCommits(t *testing.T) {
	eachDatabase(t, func(t *testing.T, a, b *ledger.Ledger) {
		commit := func(d *ledger.Draft) error { write(d, "row", 1); return nil }
		must(t, a.Transact(t.Context(), commit))
		must(t, b.Transact(t.Context(), func(d *ledger.Draft) error {
			d.Stage(database.SQL("DELETE FROM ledger"))
			return nil
		}))
		if err := a.Transact(t.Context(), commit); !errors.Is(err, ledger.ErrRewound) {
			t.Fatalf("got %v", err)
		}
		<-a.Rewound()
	})
}
