package testdb

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestEveryDatabaseStartsEmpty(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), Postgres.Create(t))
		if err != nil {
			t.Fatal(err)
		}
		// The connection stays open: it must not keep the database from being dropped.
		if _, err := conn.Exec(t.Context(), "CREATE TABLE only_once (n integer)"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestClusterLeavesNothingOnceItsLifelineCloses(t *testing.T) {
	Postgres.Require(t)
	c, err := startCluster()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), c.url("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	c.stop()
	if conn.Ping(t.Context()) == nil {
		t.Error("the cluster still answers")
	}
	if _, err := os.Stat(c.directory); !os.IsNotExist(err) {
		t.Errorf("the cluster's directory is still there: %v", err)
	}
}
