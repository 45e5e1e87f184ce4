package sdktest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mortise/mortise/sdk"
	"github.com/mortise/mortise/sdk/sdktest"
)

// A lenient test takes the failures that sdktest reports, and passes.
type lenient struct {
	*testing.T
	failures chan string
}

func (l lenient) Errorf(format string, args ...any) { l.failures <- fmt.Sprintf(format, args...) }

func start(t testing.TB) *sdktest.Server {
	t.Helper()
	return sdktest.Start(t, sdktest.Options{Package: "testdata/impure"})
}

func TestAMutationThatIsNotSafeToRunAgainFailsTheTest(t *testing.T) {
	t.Parallel()
	remote := httptest.NewServer(http.NotFoundHandler())
	defer remote.Close()
	watched := lenient{T: t, failures: make(chan string, 100)}
	server := start(watched)
	server.Channel("ops")

	for _, c := range []struct{ sin, verdict string }{
		{"count", "it returned"},
		{"random", "staged other writes"},
		{"read", "read something else"},
		{"file", "changed the plugin's directory"},
		{"request", "made an HTTP request"},
		{"later", "it returned"},
	} {
		server.Admin.Call("impure.act.v1", sdktest.Args{"channel": "ops", "sin": c.sin, "url": remote.URL})
		server.Eventually("the test fails for "+c.sin, func() bool { return len(watched.failures) > 0 })
		if got := <-watched.failures; !strings.Contains(got, "impure.act.v1") || !strings.Contains(got, c.verdict) {
			t.Errorf("for %s the test failed with %q, want %q", c.sin, got, c.verdict)
		}
	}
}

func TestARehearsedMutationCommitsOnceAndAnExternalOneRunsOnce(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer remote.Close()
	server := start(t)
	server.Channel("ops")
	agent := server.Agent("bot").Grant("ops", "operator")

	agent.Call("impure.act.v1", sdktest.Args{"channel": "ops"}).Expect("count", 0)
	args := sdktest.Args{"channel": "ops", "sin": "request", "url": remote.URL}
	agent.WithKey("once").Call("impure.act.v2", args).Expect("count", 1)
	if again := agent.WithKey("once").Call("impure.act.v2", args).OK(); !again.Replayed || requests.Load() != 1 {
		t.Errorf("replayed is %t after %d requests", again.Replayed, requests.Load())
	}

	tools := agent.Request(http.MethodGet, "/tools", nil)
	tools.Expect(`tools.#(name=="impure.act.v1").description`, "Deprecated: Use impure.act.v2. Act.")

	entry := regexp.MustCompile(`\[WARN\] .*plugin=impure line=acted call=\w{22} sin=request tool=impure.act.v2`)
	server.Eventually("the plugin's entry is logged", func() bool { return entry.MatchString(server.Log()) })
}

func TestEveryKindOfCallerHasItsOwnRights(t *testing.T) {
	t.Parallel()
	server := start(t)
	publisher := server.Channel("ops")
	args := sdktest.Args{"channel": "ops"}

	server.AdminAgent("root").Call("impure.act.v1", args).OK()
	server.Person("ada").Grant("ops", "viewer").Call("impure.act.v1", args).Fails(sdk.Forbidden)
	server.Agent("stranger").Call("impure.act.v1", args).Fails(sdk.NotFound)
	server.Nobody().Call("impure.act.v1", args).Fails("unauthenticated")
	publisher.Request(http.MethodPost, "/notifications", sdktest.Args{"title": "Disk full"}).OK()
}

func TestAPluginThatImportsOnlyTheSDKLinksNoneOfTheCore(t *testing.T) {
	t.Parallel()
	packages, err := exec.Command("go", "list", "-deps", "./testdata/impure").Output()
	if err != nil {
		t.Fatal(err)
	}
	if linked := regexp.MustCompile(`mortise/(core|plugins)\S*`).FindAll(packages, -1); linked != nil {
		t.Errorf("it links %s", linked)
	}
}
