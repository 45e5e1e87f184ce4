package host_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/sdk/wire"
)

func TestAFailedStartGivesItsReason(t *testing.T) {
	text := host.Spec{Path: filepath.Join(t.TempDir(), "text"), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("hi")))}
	must(t, os.WriteFile(text.Path, []byte("hi"), 0o600))

	h, _ := newHost(t)
	for reason, spec := range map[string]host.Spec{
		"no such file":                   {Path: filepath.Join(t.TempDir(), "absent")},
		"not a program for this machine": text,
		"and not the approved 00":        {Path: text.Path, SHA256: "00"},
		"panic: no settings":             self("as-panic-at-start"),
		"panic: no manifest":             self("as-panic-in-describe"),
		"speaks version 7":               script(t, `echo "1|7|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc"; sleep 60`),
		`protocol "netrpc"`:              script(t, `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|netrpc"; sleep 60`),
		"not on a Unix socket in":        script(t, `echo "1|1|unix|$0.socket|grpc"; sleep 60`),
		"it gave no manifest":            script(t, `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc"; sleep 60`),

		`exit status 3, having printed: \x1b[2Jbye`: script(t, `printf '\033[2Jbye' >&2; exit 3`),
	} {
		_, err := h.Start(t.Context(), spec)
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestAStartThatHangsEndsWithItsContext(t *testing.T) {
	h, _ := newHost(t)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := h.Start(ctx, script(t, "sleep 60"))
	wantIn(t, fmt.Sprint(err), "deadline exceeded")
}

func TestAPrintBeforeTheHandshakeIsOnlyLogged(t *testing.T) {
	_, log := start(t, script(t, "echo warming up; PLUGIN;"))
	wantIn(t, log.String(), "warming up")
}

func TestThePluginSeesNothingOfTheCoresEnvironment(t *testing.T) {
	t.Setenv("MORTISE_SECRET_KEY", "hidden")
	t.Setenv("HTTPS_PROXY", "only with the network")
	expected := regexp.MustCompile(`^(PLUGIN_\w+|MORTISE_PLUGIN|TMPDIR|HOME|GOMEMLIMIT)=`)
	p, _ := start(t, self("as-plugin"))
	for variable := range strings.Lines(call(t, p, "environment", "")) {
		if !expected.MatchString(variable) {
			t.Errorf("the plugin sees %s", variable)
		}
	}
}

func TestOnlyTheCoreMayCallAPlugin(t *testing.T) {
	p, _ := start(t, self("as-plugin"))
	sockets, _ := filepath.Glob(call(t, p, "socket-directory", "") + "/*")
	conn, err := grpc.NewClient("unix://"+sockets[0], grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	client := wire.NewPluginClient(conn)

	wrongSecret := metadata.AppendToOutgoingContext(t.Context(), wire.SecretHeader, "wrong")
	for _, ctx := range []context.Context{t.Context(), wrongSecret} {
		_, describeErr := client.Describe(ctx, &wire.DescribeRequest{})
		stream, err := client.Calls(ctx)
		must(t, err)
		_, callErr := stream.Recv()
		if status.Code(describeErr) != codes.Unauthenticated || status.Code(callErr) != codes.Unauthenticated {
			t.Errorf("got %v and %v, want both refused", describeErr, callErr)
		}
	}
}

func TestTheChecksumIsVerifiedAtEveryLaunch(t *testing.T) {
	spec := script(t, `echo "running $0"; PLUGIN;`)
	content, err := os.ReadFile(spec.Path)
	must(t, err)
	spec.SHA256 = fmt.Sprintf("%x", sha256.Sum256(content))
	p, log := start(t, spec)
	wantIn(t, log.String(), "running "+call(t, p, "socket-directory", ""))

	rewrite(t, spec, "PLUGIN;")
	signal(t, p.Status().PID, syscall.SIGKILL)
	eventually(t, "the change is noticed", func() bool { return strings.Contains(p.Status().LastError, "checksum") })
}

func TestSocketsFitUnderALongTemporaryDirectory(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("d", 100))
	must(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	start(t, self("as-plugin"))
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	h, _ := newHost(t)
	p, err := h.Start(t.Context(), self("as-plugin"))
	must(t, err)
	pid, dir := p.Status().PID, filepath.Dir(call(t, p, "socket-directory", ""))
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the directory is not private: %v, %v", info, err)
	}

	h.Close()
	if _, err := os.Stat(dir); err == nil || syscall.Kill(pid, 0) == nil {
		t.Error("the directory or the process is still there")
	}
	_, err = h.Start(t.Context(), self("as-plugin"))
	wantIn(t, fmt.Sprint(err), "shutting down")
}
