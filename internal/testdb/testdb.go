// Package testdb runs a test on each database that Mortise supports.
//
// PostgreSQL is a throwaway cluster, started by the first test that needs it
// and gone when the test process ends, however it ends. Where its programs are
// not installed, its tests are skipped. Two variables change that:
//
//	MORTISE_TEST_REQUIRE_POSTGRES=1   fail instead of skipping
//	MORTISE_TEST_DATABASE=sqlite      run one database only (or postgres)
package testdb

import (
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/mortise/mortise/internal/prerequisite"
)

const (
	requireVariable = "MORTISE_TEST_REQUIRE_POSTGRES"
	onlyVariable    = "MORTISE_TEST_DATABASE"
)

// A Kind is a database that Mortise supports.
type Kind string

// The kinds, which are also the names of their subtests.
const (
	SQLite   Kind = "sqlite"
	Postgres Kind = "postgres"
)

var (
	// running is the cluster of this process, once a test has needed it.
	running   *cluster
	startOnce = sync.OnceValue(func() (err error) {
		running, err = startCluster()
		return err
	})
)

// Main runs a package's tests, stops the cluster and returns the exit code.
func Main(m *testing.M) int {
	code := m.Run()
	if running != nil {
		running.stop()
	}
	return code
}

// Each runs test once for each kind, with the URL of an empty database.
// SQLite's URL is empty, which stands for a file in the data directory.
func Each(t *testing.T, test func(t *testing.T, databaseURL string)) {
	t.Helper()
	EachKind(t, func(t *testing.T, kind Kind) { test(t, kind.Create(t)) })
}

// EachKind runs test once for each kind, and creates no database.
func EachKind(t *testing.T, test func(t *testing.T, kind Kind)) {
	t.Helper()
	for _, kind := range []Kind{SQLite, Postgres} {
		t.Run(string(kind), func(t *testing.T) {
			kind.Require(t)
			test(t, kind)
		})
	}
}

// Require skips the test unless this kind of database is wanted and at hand.
func (k Kind) Require(t testing.TB) {
	t.Helper()
	only := Kind(os.Getenv(onlyVariable))
	if only != "" && only != SQLite && only != Postgres {
		t.Fatalf("%s is %q; it may be %s or %s", onlyVariable, only, SQLite, Postgres)
	}
	skip := t.Skipf
	if k == Postgres && os.Getenv(requireVariable) == "1" {
		skip = t.Fatalf
	}
	if only != "" && only != k {
		skip("%s=%s leaves %s out", onlyVariable, only, k)
	}
	if k == SQLite {
		return
	}
	switch err := startOnce(); {
	case errors.Is(err, errNotInstalled):
		prerequisite.Missing(t, requireVariable, err)
	case err != nil:
		t.Fatalf("starting PostgreSQL: %v", err)
	}
}

// Create returns the URL of an empty database that lasts as long as the test.
func (k Kind) Create(t testing.TB) string {
	t.Helper()
	url := k.CreateLasting(t)
	if k == Postgres {
		t.Cleanup(func() {
			if err := running.drop(url); err != nil {
				t.Errorf("dropping the test's database: %v", err)
			}
		})
	}
	return url
}

// CreateLasting returns the URL of an empty database that outlives the test,
// for several tests to share.
func (k Kind) CreateLasting(t testing.TB) string {
	t.Helper()
	k.Require(t)
	if k == SQLite {
		return ""
	}
	url, err := running.create()
	if err != nil {
		t.Fatalf("creating a database: %v", err)
	}
	return url
}
