package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
)

// kettle returns a binary of testdata/kettle with a version and traits.
func kettle(t *testing.T, words string) string {
	t.Helper()
	content, err := os.ReadFile(testbed.Build(t, "e2e/testdata/kettle"))
	path := filepath.Join(t.TempDir(), "kettle")
	if err := errors.Join(err, os.WriteFile(path, append(content, "\n"+words...), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// staged returns the arguments that name a binary, and do not approve it.
func staged(s *testbed.Server, binary string) testbed.Args {
	return testbed.Args{"sha256": s.Stage(binary), "unconfined": true}
}

func kettleStatus(s *testbed.Server) *testbed.Reply { return s.Admin.Get("/plugins/kettle").OK() }

func expectReason(t *testing.T, status *testbed.Reply, state, words string) {
	t.Helper()
	if got := status.Expect("plugin.state", state).Text("plugin.reason"); !strings.Contains(got, words) {
		t.Errorf("the reason is %q, want one with %q", got, words)
	}
}

func binariesOf(s *testbed.Server) string { return s.Admin.Get("/plugins").OK().Text("directory") }

func expectBinaries(t *testing.T, s *testbed.Server, want ...string) {
	t.Helper()
	files, err := os.ReadDir(binariesOf(s))
	var got []string
	for _, file := range files {
		got = append(got, file.Name())
	}
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		t.Errorf("the plugin directory holds %v, want %v (%v)", got, want, err)
	}
}

func TestPluginIsReviewedApprovedAndRemovedWithItsDataKept(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		s.Install(kettle(t, "1 needy")).Fails("conflict", "teapot, saucer")
		s.Install(kettle(t, "1 rival")).Fails("conflict", "messages", "send_chat_message")
		s.Install(kettle(t, "1 broken")).Fails("conflict", "its element is broken")
		// What was refused is swept once it is old.
		strays, _ := filepath.Glob(filepath.Join(binariesOf(s), "*"))
		for _, stray := range strays {
			if err := os.Chtimes(stray, time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
				t.Fatal(err)
			}
		}

		binary := kettle(t, "1 network remote")
		args := staged(s, binary)
		s.Admin.Post("/plugins/review", args).OK().
			Expect("permissions", []string{"use the network"}).
			Expect("routes", []string{"POST /kettle"}).
			Expect("tools.#(closed==true)#.name", []string{"kettle.order.v1"})
		s.Admin.Post("/plugins", args).Fails("confirmation_required", "approve")
		s.Admin.Get("/plugins/kettle").Fails("not_found")
		s.Install(binary).OK().Expect("plugin.state", "running").Expect("plugin.sha256", args["sha256"])
		expectBinaries(t, s, args["sha256"].(string))

		agent := s.Agent()
		agent.Mutate("kettle.boil.v1", nil).OK()
		agent.Call("kettle.order.v1", nil).Fails(testbed.UnknownTool)

		s.Admin.Delete("/plugins/messages").Fails("conflict", "bundled")
		s.Admin.Delete("/plugins/kettle").OK()
		agent.Call("kettle.count.v1", nil).Fails(testbed.UnknownTool)
		expectBinaries(t, s)
		s.Install(kettle(t, "2")).OK()
		agent.Call("kettle.count.v1", nil).OK().Expect("cups", 1)
	})
}

func TestUnconfinedIsNeededAndHeededOnlyWithoutASandbox(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	args := staged(s, kettle(t, "1")).With("approve", true)
	level := s.Admin.Get("/plugins/channels").OK().Text("plugin.sandbox")

	if confined := s.Admin.Post("/plugins", args.With("unconfined", false)); level == "none" {
		confined.Fails("confirmation_required", "--unconfined")
	} else {
		confined.OK()
	}
	s.Admin.Post("/plugins", args).OK().Expect("plugin.sandbox", level)
}

func TestChangedBinaryDoesNotRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		approved := kettle(t, "1")
		installed := filepath.Join(binariesOf(s), s.Install(approved).OK().Text("plugin.sha256"))
		if err := os.Rename(kettle(t, "1 changed"), installed); err != nil {
			t.Fatal(err)
		}
		s.Admin.Post("/plugins/kettle/enable", nil).Fails("conflict", "checksum")

		s.Restart()
		expectReason(t, kettleStatus(s), "failed", "checksum")
		s.Admin.Call("kettle.count.v1", nil).Fails(testbed.UnknownTool)
		s.Install(approved).OK().Expect("plugin.state", "running")
	})
}

func TestInstallCommandShowsWhatIsAskedAndNeedsApproval(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	install := func(words string, succeeds bool, args []string, want ...string) {
		t.Helper()
		command := append([]string{"plugin", "install", "--unconfined", kettle(t, words)}, args...)
		expectCommand(t, s, succeeds, command, want...)
	}
	install("1 network", false, nil, "kettle.boil.v1 (mutation)", "POST /kettle", "use the network", "--yes")
	expectBinaries(t, s)
	install("1", true, []string{"--yes"}, "Installed kettle 1")
	install("2 second", true, nil, "+ tool kettle.boil.v2", "Installed kettle 2")
	install("3 strict", false, []string{"--yes"}, "Incompatible changes", "millis is newly required")
	expectCommand(t, s, true, []string{"plugin", "list"}, "SANDBOX", kettleStatus(s).Text("plugin.sandbox"))
	expectCommand(t, s, true, []string{"plugin", "remove", "kettle"}, "Removed kettle")
}

func expectCommand(t *testing.T, s *testbed.Server, succeeds bool, args []string, want ...string) {
	t.Helper()
	stdout, stderr, err := s.Command(args...)
	lacks := func(words string) bool { return !strings.Contains(stdout+stderr, words) }
	if (err == nil) != succeeds || slices.ContainsFunc(want, lacks) {
		t.Errorf("%v ended with %v, and should have printed %q:\n%s%s", args, err, want, stdout, stderr)
	}
}
