package host_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/sandbox"
	"github.com/mortise/mortise/internal/prerequisite"
	"github.com/mortise/mortise/sdk/wire"
)

const denied = "permission denied"

func confiningHost(t *testing.T, private ...string) *host.Host {
	t.Helper()
	h, err := host.New(hclog.NewNullLogger(), private...)
	must(t, err)
	t.Cleanup(h.Close)
	if h.SandboxLevel() != sandbox.Full {
		prerequisite.Missing(t, "MORTISE_TEST_REQUIRE_SANDBOX", fmt.Errorf("the sandbox is %s", h.SandboxLevel()))
	}
	return h
}

func startOn(t *testing.T, h *host.Host, spec host.Spec) *host.Plugin {
	t.Helper()
	p, err := h.Start(t.Context(), spec)
	must(t, err)
	return p
}

// fileAt makes a file that holds the word "content".
func fileAt(t *testing.T, elements ...string) string {
	t.Helper()
	path := filepath.Join(elements...)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte("content"), 0o600))
	return path
}

func TestByDefaultAPluginHasNoProgramsAndNoCapabilities(t *testing.T) {
	p := startOn(t, confiningHost(t), self("as-plugin"))
	wantIn(t, call(t, p, "shell", "true"), "not permitted")
	status := call(t, p, "file", "/proc/self/status")
	for _, line := range []string{"CapPrm:\t0000000000000000", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"} {
		wantIn(t, status, line)
	}
	wantIn(t, call(t, p, "zone", "Europe/Paris"), "<nil>")
	wantIn(t, p.Status().Sandbox, sandbox.Full)
}

func TestAnUnconfinedPluginSaysSo(t *testing.T) {
	spec := self("as-plugin")
	spec.Unconfined = true
	p := startOn(t, confiningHost(t), spec)
	wantIn(t, call(t, p, "file", fileAt(t, t.TempDir(), "any")), "content")
	wantIn(t, p.Status().Sandbox, sandbox.None)
}

func TestAPrivateDirectoryStaysClosedUnderAGrantedPath(t *testing.T) {
	top := t.TempDir()
	data, link := filepath.Join(top, "srv", "data"), filepath.Join(top, "link")
	key, beside := fileAt(t, data, "key"), fileAt(t, top, "srv", "beside")
	must(t, os.Symlink(data, link))
	h, spec := confiningHost(t, link), withPrograms()
	spec.Sandbox.Directory, spec.Directory = true, filepath.Join(data, "own")
	spec.WritePaths = []string{top}

	p := startOn(t, h, spec)
	wantIn(t, call(t, p, "file", beside), "content")
	wantIn(t, call(t, p, "file", key), denied)
	wantIn(t, call(t, p, "file", filepath.Join(link, "key")), denied)
	wantIn(t, call(t, p, "shell", "cat "+key), "Permission denied")
	wantIn(t, call(t, p, "shell", "ln "+key+" $TMPDIR/key || echo refused"), "refused")
	wantIn(t, call(t, p, "shell", "cd $MORTISE_PLUGIN_DIR && echo kept > file && cat file"), "kept")

	for path, reason := range map[string]string{link: "is closed", key: "is closed", top + "/absent": "no such"} {
		spec.ReadPaths = []string{path}
		_, err := h.Start(t.Context(), spec)
		wantIn(t, fmt.Sprint(err), reason)
	}
}

func TestAReadPathCannotBeWritten(t *testing.T) {
	spec, file := withPrograms(), fileAt(t, t.TempDir(), "file")
	spec.ReadPaths = []string{filepath.Dir(file)}
	p := startOn(t, confiningHost(t), spec)
	wantIn(t, call(t, p, "shell", "echo changed > "+file), "Permission denied")
	wantIn(t, call(t, p, "file", file), "content")
}

func TestAPluginCannotPointAGrantedPathElsewhere(t *testing.T) {
	shelf, private := t.TempDir(), fileAt(t, t.TempDir(), "private")
	read, written := fileAt(t, shelf, "read"), fileAt(t, shelf, "written")
	h, spec := confiningHost(t), withPrograms()
	spec.ReadPaths, spec.WritePaths = []string{read}, []string{shelf, written}

	first := startOn(t, h, spec)
	wantIn(t, call(t, first, "file", read), "content")
	swap := fmt.Sprintf("ln -sf %s %s && ln -sf %[1]s %[3]s && echo swapped", private, read, written)
	wantIn(t, call(t, first, "shell", swap), "swapped")
	wantIn(t, call(t, startOn(t, h, spec), "file", private), denied)
}

func TestTheNetworkComesWithItsSettingsAndNoUnixSockets(t *testing.T) {
	certificates := fileAt(t, t.TempDir(), "certificates")
	t.Setenv("SSL_CERT_FILE", certificates)
	t.Setenv("NO_PROXY", "example.test")
	h, spec := confiningHost(t), self("as-plugin")
	wantIn(t, call(t, startOn(t, h, spec), "file", certificates), denied)

	spec.Sandbox = &wire.Sandbox{Network: true}
	p := startOn(t, h, spec)
	wantIn(t, call(t, p, "file", certificates), "content")
	wantIn(t, call(t, p, "file", "/etc/hosts"), "localhost")
	wantIn(t, call(t, p, "environment", ""), "NO_PROXY=example.test")
	for _, c := range []struct{ network, address, want string }{
		{network: "tcp", address: "127.0.0.1:0", want: "<nil>"},
		{network: "unix", address: shortTempDir(t) + "/s", want: denied},
		{network: "unix", address: fmt.Sprintf("@mortise-test-%d", os.Getpid()), want: "not permitted"},
	} {
		listener, err := net.Listen(c.network, c.address)
		must(t, err)
		wantIn(t, call(t, p, "connect", c.network+" "+listener.Addr().String()), c.want)
		must(t, listener.Close())
	}
}

func TestAScriptRunsOnANodeOutsideTheSystemsDirectories(t *testing.T) {
	installed, err := exec.LookPath("node")
	if err != nil {
		prerequisite.Missing(t, "MORTISE_TEST_REQUIRE_NODE", err)
	}
	installed, err = filepath.EvalSymlinks(installed)
	must(t, err)
	// One that lies elsewhere already may need the libraries beside it.
	bin := filepath.Dir(installed)
	if strings.HasPrefix(bin, "/usr/") {
		bin = filepath.Join(t.TempDir(), "bin")
		must(t, os.Mkdir(bin, 0o700))
		must(t, exec.Command("cp", installed, bin).Run())
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	library := filepath.Join(t.TempDir(), "library.js")
	must(t, os.WriteFile(library, []byte("module.exports = 'found'"), 0o600))

	// The script is no plugin, so its last words are in the error.
	h, spec := confiningHost(t), host.Spec{Path: filepath.Join(t.TempDir(), "plugin")}
	lastWords := func(code string) string {
		replace(t, spec.Path, "#!/usr/bin/env node\nconsole.log("+code+")")
		_, err := h.Start(t.Context(), spec)
		return fmt.Sprint(err)
	}
	wantIn(t, lastWords("process.execPath"), "printed: "+bin)

	spec.Sandbox, spec.ReadPaths = &wire.Sandbox{Programs: true}, []string{filepath.Dir(library)}
	child := fmt.Sprintf(`require("child_process").execFileSync("node", ["-p", "require('%s')"]).toString()`, library)
	wantIn(t, lastWords(child), "printed: found")
}

func TestAHandlerThatOnlyWaitsPastItsDeadlineKeepsItsProcess(t *testing.T) {
	t.Parallel()
	p, _ := start(t, self("as-plugin"))
	abandon(t, p, "sleep")
	time.Sleep(4 * time.Second)
	if status := p.Status(); status.Restarts != 0 || status.LastError != "" {
		t.Fatalf("got %+v", status)
	}
}

func TestAHandlerThatSpinsPastItsDeadlineIsEndedBetweenCalls(t *testing.T) {
	t.Parallel()
	p, _ := start(t, self("as-plugin"))
	spared := sleepIn(t.Context(), p, 4*time.Second)
	abandon(t, p, "spin")
	must(t, <-spared)
	wantIn(t, awaitRestart(t, p).LastError, "keeping a processor busy")
}

func abandon(t *testing.T, p *host.Plugin, tool string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := try(ctx, p, tool, "60000")
	wantUnavailable(t, err, "did not answer in time")
}
