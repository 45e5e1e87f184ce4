package e2e

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestSealedValuesReachOnlyTheTarget(t *testing.T) {
	const secret, title = "context-secret-4f1d", "db-3 is down"
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		room := newChatRoom(s)
		target := newActionTarget(t, s, func(w http.ResponseWriter, r targetRequest, _ int) {
			http.Error(w, r.header.Get("Authorization")+" "+r.body, http.StatusBadRequest)
		})
		published := room.notify(cardWithActions(target.action().With("context", testbed.Args{"key": secret})), "")
		id := published.OK().Text("notification.id")
		// The process that took the card has seen its context, on the way to storage.
		pid := replacePluginProcess(t, s, "notifications")

		results := []*testbed.Reply{
			published,
			room.invoke(id, "once").OK().Expect("status", "failed"),
			room.invoke(id, "once"),
			s.Admin.Get("/notifications/" + id),
			s.Admin.Get("/notifications/watch"),
			s.Admin.Get("/action-targets"),
			s.Admin.Get("/failed-deliveries"),
			s.Admin.Call("admin.audit_log.v1", nil),
		}
		if body := target.got(1)[0].body; !strings.Contains(body, secret) {
			t.Errorf("the target got %s", body)
		}
		places := map[string]string{"the database": storedBytes(t, s.Options())}
		if runtime.GOOS == "linux" {
			places["the plugin's memory"] = writableMemory(t, pid)
		}
		for _, reply := range results {
			places["the results"] += reply.OK().Body
		}
		for place, content := range places {
			if !strings.Contains(content, title) {
				t.Errorf("%s lacks the title, so the search proves nothing", place)
			}
		}
		places["the log"] = s.Log()
		for place, content := range places {
			for _, sealed := range []string{secret, target.bearer} {
				if strings.Contains(content, sealed) || strings.Contains(content, hex.EncodeToString([]byte(sealed))) {
					t.Errorf("%s holds %s", place, sealed)
				}
			}
		}
	})
}

// signalPlugin returns the id of the process that it has signalled.
func signalPlugin(t *testing.T, s *testbed.Server, name string, signal syscall.Signal) int {
	t.Helper()
	pid := s.Admin.Get("/plugins").OK().Int(statusOfPlugin(name, "pid"))
	if pid <= 0 {
		t.Fatalf("%s is not running", name)
	}
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
	return pid
}

func replacePluginProcess(t *testing.T, s *testbed.Server, name string) (pid int) {
	old := signalPlugin(t, s, name, syscall.SIGKILL)
	testbed.Eventually(t, "the plugin is back", func() bool {
		plugins := s.Admin.Get("/plugins").OK()
		pid = int(plugins.Get(statusOfPlugin(name, "pid")).Int())
		return pid > 0 && pid != old && plugins.Text(statusOfPlugin(name, "state")) == "running"
	})
	return pid
}

// storedBytes returns SQLite's files, or every row in PostgreSQL.
func storedBytes(t *testing.T, options testbed.Options) (all string) {
	if options.DatabaseURL != "" {
		const dump = `SELECT schema_to_xml(current_schema(), false, false, '')::text`
		db := openDatabase(t, options)
		db.SetMaxOpenConns(1) // The setting holds for one connection.
		if _, err := db.Exec("SET xmlbinary = hex"); err != nil {
			t.Fatal(err)
		}
		if err := db.QueryRow(dump).Scan(&all); err != nil {
			t.Fatal(err)
		}
		return strings.ToLower(all)
	}
	files, _ := filepath.Glob(filepath.Join(options.DataDir, "mortise.db*"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all += string(content)
	}
	return all
}

// writableMemory returns the heap and stacks of a process that the test's
// server started. It leaves out the race detector's vast mappings.
func writableMemory(t *testing.T, pid int) string {
	const largest = 64 << 20
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		t.Fatal(err)
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	var all strings.Builder
	for line := range strings.Lines(string(mappings)) {
		var start, end int64
		if _, err := fmt.Sscanf(line, "%x-%x rw-p", &start, &end); err == nil && end-start <= largest {
			region := make([]byte, end-start)
			read, _ := memory.ReadAt(region, start) // The process may have unmapped it since.
			all.Write(region[:read])
		}
	}
	return all.String()
}
