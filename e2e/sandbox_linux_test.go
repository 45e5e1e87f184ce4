package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/prerequisite"
	"github.com/mortise/mortise/internal/testbed"
)

// A rogueServer is a server with the plugin that misbehaves.
type rogueServer struct {
	*testbed.Server
	t *testing.T
}

func startRogue(t *testing.T) rogueServer {
	t.Helper()
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	if level := s.Admin.Get("/plugins").OK().Text(statusOfPlugin("messages", "sandbox")); level != "full" {
		prerequisite.Missing(t, "MORTISE_TEST_REQUIRE_SANDBOX", fmt.Errorf("the sandbox is %s", level))
	}
	s.Install(testbed.Build(t, "e2e/testdata/rogue")).OK()
	return rogueServer{Server: s, t: t}
}

func (r rogueServer) try(act, on string) *testbed.Reply {
	return r.Admin.Call("rogue.try.v1", testbed.Args{"act": act, "on": on})
}

func (r rogueServer) isDenied(act, on string) {
	r.t.Helper()
	outcome := r.try(act, on).OK().Text("outcome")
	if !strings.HasSuffix(outcome, "permission denied") && !strings.HasSuffix(outcome, "operation not permitted") {
		r.t.Errorf("%s %s: got %q, want a refusal", act, on, outcome)
	}
}

// recoversFrom waits until the status gives the reason and the rogue answers again.
func (r rogueServer) recoversFrom(reason string) {
	r.t.Helper()
	testbed.Eventually(r.t, "the status says "+reason, func() bool {
		return strings.Contains(r.Admin.Get("/plugins").Get(statusOfPlugin("rogue", "reason")).String(), reason)
	})
	testbed.Eventually(r.t, "the rogue answers", func() bool { return r.try("nothing", "").Succeeded() })
}

func (r rogueServer) harmedNobody() {
	r.t.Helper()
	r.Admin.Call("messages.publish.v1", testbed.Args{"channel": r.Channel(), "text": "still here"}).OK()
	plugins := r.Admin.Get("/plugins").OK()
	for _, name := range []string{"channels", "messages", "notifications", "admin"} {
		plugins.Expect(statusOfPlugin(name, "state"), "running").Expect(statusOfPlugin(name, "restarts"), 0)
	}
}

func TestPluginReachesOnlyItsOwnFiles(t *testing.T) {
	r := startRogue(t)
	data, outside := r.Options().DataDir, t.TempDir()
	neighbour := r.Admin.Get("/plugins").OK().Int(statusOfPlugin("messages", "pid"))
	neighbours, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", neighbour))
	if err != nil {
		t.Fatal(err)
	}

	for _, name := range []string{"mortise.db", "admin.token", "secret.key"} {
		for _, act := range []string{"read", "write", "remove"} {
			r.isDenied(act, filepath.Join(data, name))
		}
	}
	r.isDenied("list", data)
	r.isDenied("list", neighbours)
	r.isDenied("write", filepath.Join(outside, "new"))
	r.isDenied("write", "$MORTISE_PLUGIN_DIR/../new")
	for _, pid := range []int{r.PID(), neighbour} {
		r.isDenied("read", fmt.Sprintf("/proc/%d/environ", pid))
		r.isDenied("read", fmt.Sprintf("/proc/%d/cmdline", pid))
		r.isDenied("signal", strconv.Itoa(pid))
	}
	token := filepath.Join(data, "admin.token")
	r.try("chmod", token).OK()
	if info, err := os.Stat(token); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file is now %v, %v", info, err)
	}

	r.try("write", "$MORTISE_PLUGIN_DIR/kept").OK().Expect("outcome", "done")
	r.try("write", "$TMPDIR/passing").OK().Expect("outcome", "done")
	r.harmedNobody()
}

func TestPluginWithoutTheNetworkConnectsToNothing(t *testing.T) {
	r := startRogue(t)
	keep := func(listener io.Closer, err error) {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
	}
	abstract := fmt.Sprintf("@mortise-test-%d", os.Getpid())
	streams := map[string]string{"127.0.0.1:0": "tcp", t.TempDir() + "/s": "unix", abstract: "unix"}
	for address, network := range streams {
		listener, err := net.Listen(network, address)
		keep(listener, err)
		r.isDenied("connect", network+" "+listener.Addr().String())
	}
	for address, network := range map[string]string{"127.0.0.1:0": "udp", t.TempDir() + "/s": "unixgram"} {
		listener, err := net.ListenPacket(network, address)
		keep(listener, err)
		r.isDenied("connect", network+" "+listener.LocalAddr().String())
	}
}

func TestPluginThatTakesTooMuchIsKilledAndToldWhy(t *testing.T) {
	r := startRogue(t)
	for _, excess := range []struct{ act, reason string }{
		{act: "eat memory", reason: "more than its 256 MiB of memory"},
		{act: "fork", reason: "more than 64 processes"},
		{act: "eat memory in a child", reason: "more than its 256 MiB of memory"},
	} {
		r.try(excess.act, "").Fails("unavailable", "rogue", excess.reason)
		r.recoversFrom(excess.reason)
	}
	r.harmedNobody()
}

func TestPluginThatHangsOrSpinsCostsOnlyItsOwnCalls(t *testing.T) {
	r := startRogue(t)
	for _, act := range []string{"hang", "spin"} {
		r.Admin.Call("rogue.try_briefly.v1", testbed.Args{"act": act}).
			Fails("unavailable", "rogue", "did not answer in time")
		r.try("nothing", "").OK()
	}
	r.recoversFrom("keeping a processor busy")
	r.harmedNobody()
}

func TestPluginsOutputAndResultsAreBounded(t *testing.T) {
	r := startRogue(t)
	r.try("answer hugely", "").Fails("unavailable", "rogue", "a message of more than")
	for _, invalid := range []string{`{"outcome":1}`, `{"outcome":`, `[]`} {
		r.try("answer", invalid).Fails("internal", "rogue")
	}

	r.try("flood", "").OK()
	r.recoversFrom("lines a second")
	if lines := strings.Count(r.Log(), "rogue line"); lines == 0 || lines > 5000 {
		t.Errorf("the log has %d of the rogue's lines", lines)
	}
	r.harmedNobody()
}
