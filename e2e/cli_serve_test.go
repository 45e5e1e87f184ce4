package e2e

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mortise/mortise/internal/testbed"
)

func TestBadSettingStopsTheStartAndIsNamed(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"MORTISE_LISTEN=8080",
		"MORTISE_LISTEN=127.0.0.1:99999",
		"MORTISE_DATA_DIR=" + os.DevNull + "/data",
		"MORTISE_DATABASE_URL=mysql://root:hunter2@/mortise",
		"MORTISE_PUBLIC_URL=example.com",
		"MORTISE_TRUSTED_PROXIES=10.0.0.0/8,proxy",
		"MORTISE_SECRET_KEY=hunter2",
		"MORTISE_PLUGINS=channels,mesages",
		"MORTISE_RATE_LIMIT=many",
		"MORTISE_RATE_LIMIT=-1",
		"MORTISE_TOOL_RATE_LIMIT=-1",
		"MORTISE_LOG_LEVEL=loud",
	} {
		t.Run(setting, func(t *testing.T) {
			said := testbed.StartFails(t, testbed.Options{Env: []string{setting}})
			name, _, _ := strings.Cut(setting, "=")
			requireMentions(t, said, name)
			if strings.Contains(said, "hunter2") {
				t.Errorf("a secret was printed: %s", said)
			}
		})
	}
}

func TestPortInUseIsNamed(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	said := testbed.StartFails(t, testbed.Options{Args: []string{"--listen", taken.Addr().String()}})
	requireMentions(t, said, taken.Addr().String(), "in use")
}

func TestDatabaseThatIsDownIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	noSocket := t.TempDir()
	said := testbed.StartFails(t, testbed.Options{DatabaseURL: "postgres://me:hunter2@/mortise?host=" + noSocket})
	requireMentions(t, said, "database", noSocket)
	if strings.Contains(said, "hunter2") {
		t.Errorf("the password was printed: %s", said)
	}
}

func TestWrongSecretKeyStopsTheStartAndLosesNothing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		s.Stop()
		wrong := s.Options()
		wrong.Env = []string{"MORTISE_SECRET_KEY=" + base64.StdEncoding.EncodeToString(make([]byte, 32))}
		requireMentions(t, testbed.StartFails(t, wrong), "secret key")

		s.Restart()
		s.Admin.Get("/me").OK()
	}, onePluginOnly)
}

func TestFirstStartKeepsItsFilesPrivate(t *testing.T) {
	t.Parallel()
	// An empty variable means the default.
	s := testbed.Start(t, testbed.Options{Args: []string{"--demo"}, Env: []string{"MORTISE_RATE_LIMIT="}})
	awaitPrinted(t, s, "curl ", 1)

	for name, want := range map[string]fs.FileMode{
		".": 0o700, "secret.key": 0o600, "admin.token": 0o600, "demo.token": 0o600,
	} {
		info, err := os.Stat(filepath.Join(s.Options().DataDir, name))
		if err != nil {
			t.Error(err)
		} else if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
}

// holdPublish starts publishing a message, and returns once the server waits
// for the request's body. Calling finish sends that and returns the status.
func holdPublish(t *testing.T, s *testbed.Server, channel string) (finish func() (int, error)) {
	t.Helper()
	const body = `{"text":"in flight"}`
	address := strings.TrimPrefix(s.URL(), "http://")
	connection, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })

	answers := bufio.NewReader(connection)
	exchange := func(text string) (int, error) {
		if _, err := io.WriteString(connection, text); err != nil {
			return 0, err
		}
		response, err := http.ReadResponse(answers, nil)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	status, err := exchange(fmt.Sprintf("POST /api/v1/channels/%s/messages HTTP/1.1\r\nHost: %s\r\n"+
		"Authorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n",
		channel, address, s.Admin.Token, len(body)))
	if status != http.StatusContinue {
		t.Fatalf("want 100 Continue, got %d, %v", status, err)
	}
	return func() (int, error) { return exchange(body) }
}

func sendSignal(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if pid <= 0 {
		t.Fatalf("%d is not a process", pid)
	}
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func TestSignalLetsACallInFlightFinish(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		finish := holdPublish(t, s, channel)

		sendSignal(t, s.PID(), syscall.SIGTERM)
		testbed.Eventually(t, "new calls are turned away", func() bool { return !s.Admin.Get("/me").Succeeded() })
		if status, err := finish(); err != nil || status >= http.StatusMultipleChoices {
			t.Fatalf("the call in flight got %d, %v", status, err)
		}
		testbed.Eventually(t, "the server ends", func() bool { return s.URL() == "" })

		s.Restart()
		s.Admin.Call("messages.history.v1", testbed.Args{"channel": channel}).OK().
			Expect("messages.#.text", []string{"in flight"})
	}, "MORTISE_PLUGINS=channels,messages")
}

func TestSecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	finish := holdPublish(t, s, s.Channel())

	sendSignal(t, s.PID(), syscall.SIGINT)
	awaitPrinted(t, s, "signal again", 1)
	sendSignal(t, s.PID(), syscall.SIGINT)
	awaitPrinted(t, s, "stopping at once", 1)
	testbed.Eventually(t, "the server ends", func() bool { return s.URL() == "" })
	if status, err := finish(); err == nil {
		t.Errorf("the call in flight was still answered, with %d", status)
	}
}

func TestBundledPluginRestartsAfterTheBinaryIsReplaced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can start a program whose file is gone")
	}
	t.Parallel()
	home := t.TempDir()
	installed := filepath.Join(home, "mortise")
	if err := os.Link(testbed.Binary(t), installed); err != nil {
		t.Fatal(err)
	}
	command := func(binary string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Dir = home
		cmd.Env = []string{"MORTISE_LISTEN=127.0.0.1:0", onePluginOnly, "GORACE=atexit_sleep_ms=0"}
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd
	}
	server := command(installed, "serve")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	awaitPluginOtherThan := func(old int) (pid int) {
		testbed.Eventually(t, "the plugin runs", func() bool {
			listed, _ := command(testbed.Binary(t), "plugin", "list", "--json").Output()
			plugin := gjson.GetBytes(listed, `plugins.#(name=="channels")`)
			pid = int(plugin.Get("pid").Int())
			return plugin.Get("state").String() == "running" && pid != old
		})
		return pid
	}
	first := awaitPluginOtherThan(0)

	if err := os.Remove(installed); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(installed, []byte("half of an upgrade"), 0o700); err != nil {
		t.Fatal(err)
	}
	sendSignal(t, first, syscall.SIGKILL)
	awaitPluginOtherThan(first)
}
