package e2e

import (
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// statusOfPlugin returns the path of one member of a plugin's row in GET /plugins.
func statusOfPlugin(name, member string) string {
	return `plugins.#(name=="` + name + `").` + member
}

func signalProbe(t *testing.T, s *testbed.Server, signal syscall.Signal) {
	t.Helper()
	pid := s.Admin.Get("/plugins").OK().Int(statusOfPlugin("probe", "pid"))
	if pid <= 0 {
		t.Fatal("the probe is not running")
	}
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func TestKilledOrFrozenPluginCostsOnlyItsCallsInFlight(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	installProbe(t, s)
	org, channel := newOrg(t, s), s.Channel()
	var kept []string

	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		args := org.adding(titled("interrupted"))
		resume := holdCall(t, org.owner, "probe.add.v1", args)
		signalProbe(t, s, signal)

		s.Admin.Call("messages.publish.v1", testbed.Args{"channel": channel, "text": "meanwhile"}).OK()
		org.owner.RPC("tools/list", nil).OK().Text(`tools.#(name=="probe.add.v1")`)
		resume().Fails("unavailable", "probe")

		// This query reads the clock, so its answer never comes from the cache.
		testbed.Eventually(t, "the probe is back", func() bool {
			return org.owner.Call("probe.whoami.v1", nil).Succeeded()
		})
		org.owner.Call("probe.add.v1", args.With("records", []testbed.Args{titled(signal.String())})).OK()
		kept = append(kept, signal.String())
		org.holds(kept...)
		plugins := s.Admin.Get("/plugins").OK()
		plugins.Expect(statusOfPlugin("probe", "restarts"), i+1).Expect(statusOfPlugin("messages", "restarts"), 0)
	}
}

func TestHandlerPastItsDeadlineCommitsNothing(t *testing.T) {
	t.Parallel()
	org := newOrg(t, probePool.On(t, testdb.SQLite))
	org.owner.Call("probe.stall.v1", org.args()).Fails("unavailable", "probe")
	org.holds()
}

func TestUnsoundPluginIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	s := probePool.On(t, testdb.SQLite)
	for variant, reason := range map[string][]string{
		"malformed-schema": {"unruly", "schema"},
		"schema-in-a-file": {"unruly", "file:///no/such/schema.json"},
		"core-argument":    {"unruly", "idempotency_key"},
	} {
		s.Install(probeVariant(t, variant)).Fails("conflict", reason...)
		s.Admin.Call("unruly.act.v1", nil).Fails(testbed.UnknownTool)
	}

	s.Install(probeVariant(t, "panic")).Fails("invalid_argument", "the probe was told to panic")

	s.Install(probeVariant(t, "dishonest-results")).OK()
	s.Admin.Call("unruly.act.v1", nil).Fails("internal")
}

func TestPluginThatFailsAtStartIsLeftOutAndTheServerStarts(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	s.Install(probeVariant(t, "dishonest-results")).OK()
	become := func(variant string) {
		mood := filepath.Join(s.Admin.PluginDirectory("unruly"), "variant")
		if err := os.WriteFile(mood, []byte(variant), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	for variant, reason := range map[string]string{"panic": "told to panic", "malformed-schema": "approved"} {
		become(variant)
		s.Restart()
		plugins := s.Admin.Get("/plugins").OK().Expect(statusOfPlugin("messages", "state"), "running")
		if got := plugins.Text(statusOfPlugin("unruly", "reason")); !strings.Contains(got, reason) {
			t.Errorf("the reason is %q, want one with %q", got, reason)
		}
		s.Admin.Call("unruly.act.v1", nil).Fails(testbed.UnknownTool)
		s.Admin.Get("/channels").OK()
	}
}

// openDatabase connects to a server's database behind its back.
func openDatabase(t *testing.T, options testbed.Options) *sql.DB {
	t.Helper()
	driver, source := "pgx", options.DatabaseURL
	if source == "" {
		driver, source = "sqlite", filepath.Join(options.DataDir, "mortise.db")
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestDatabaseOutageIsUnavailableAndLosesNothing(t *testing.T) {
	t.Parallel()
	options := testbed.Options{
		DatabaseURL: testdb.Postgres.Create(t),
		Env:         []string{"MORTISE_PLUGINS=channels,messages"},
	}
	s := testbed.Start(t, options)
	channel := s.Channel()
	publish := func(text string) *testbed.Reply {
		return s.Admin.WithKey(text).Post("/channels/"+channel+"/messages", testbed.Args{"text": text})
	}
	var name string
	if err := openDatabase(t, options).QueryRow("SELECT current_database()").Scan(&name); err != nil {
		t.Fatal(err)
	}
	// PostgreSQL does not let a session lock itself out.
	outside := openDatabase(t, testbed.Options{DatabaseURL: testdb.Postgres.Create(t)})
	execute := func(statement string) {
		if _, err := outside.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	publish("before").OK()

	execute("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false")
	execute("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '" + name + "'")
	for range 3 {
		publish("during").Fails("unavailable", "database")
	}
	s.Nobody().Do(http.MethodGet, "/healthz", nil).OK()
	s.Nobody().Do(http.MethodGet, "/readyz", nil).HasStatus(http.StatusServiceUnavailable)

	execute("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true")
	testbed.Eventually(t, "the retry succeeds", func() bool { return publish("during").Succeeded() })
	s.Admin.Get("/channels/"+channel+"/messages").OK().Expect("messages.#.text", []string{"during", "before"})
}

func TestDatabaseOfANewerVersionIsRefusedUntouched(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		s.Stop()
		db := openDatabase(t, s.Options())
		// A start that went on would create the tables of the plugins that are new to it.
		census := func() (rows [3]int) {
			const query = `SELECT (SELECT count(*) FROM migrations), (SELECT count(*) FROM ledger),
				(SELECT count(*) FROM collections)`
			if err := db.QueryRow(query).Scan(&rows[0], &rows[1], &rows[2]); err != nil {
				t.Fatal(err)
			}
			return rows
		}
		if _, err := db.Exec("INSERT INTO migrations (name, group_id) VALUES ('9999', 2)"); err != nil {
			t.Fatal(err)
		}
		before := census()

		options := s.Options()
		options.Env = nil
		if said := testbed.StartFails(t, options); !strings.Contains(said, "newer version") {
			t.Errorf("the server said: %s", said)
		}
		if after := census(); after != before {
			t.Errorf("the counts of rows went from %v to %v", before, after)
		}
	}, "MORTISE_PLUGINS=channels")
}
