package e2e

import (
	"testing"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// consolePool is on SQLite alone, since a page reaches the database only
// through tools that other tests run on both.
var consolePool testbed.Pool

func consoleServer(t *testing.T) *testbed.Server {
	t.Helper()
	testbed.RequireBrowser(t)
	t.Parallel()
	return consolePool.On(t, testdb.SQLite)
}

func TestBrowserSignsInAndOut(t *testing.T) {
	s := consoleServer(t)
	person := s.Person()
	b := testbed.NewBrowser(t).SignIn(s, person.Username).Shows(person.Username, s.URL()+"/api/mcp")
	b.Click("Sign out").Open(s.URL()).Lacks(person.Username)
}
