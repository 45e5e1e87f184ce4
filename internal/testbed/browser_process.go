package testbed

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mortise/mortise/internal/prerequisite"
)

const requireBrowserVariable = "MORTISE_TEST_REQUIRE_BROWSER"

var errNoBrowser = errors.New("no browser is installed: chromium is not on PATH")

// sharedChromium is started by the first test that needs it, and ends with the
// keeper's process group.
var sharedChromium = sync.OnceValues(startChromium)

// RequireBrowser skips the test if no browser is installed. With
// MORTISE_TEST_REQUIRE_BROWSER=1 it fails the test instead.
func RequireBrowser(t testing.TB) {
	t.Helper()
	if _, err := findChromium(); err != nil {
		prerequisite.Missing(t, requireBrowserVariable, err)
	}
}

func findChromium() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errNoBrowser
}

func startChromium() (context.Context, error) {
	path, err := findChromium()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.UserDataDir(filepath.Join(scratch, "chromium")),
		chromedp.Env("TMPDIR="+scratch),
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) { cmd.SysProcAttr = inKeepersGroup() }),
		chromedp.DisableGPU,
		// Each of these costs a process for a window or a page, and no test needs them.
		chromedp.Flag("disable-features", "Translate,BackForwardCache,WebUIOmniboxPopup,WebUIOmniboxAimPopup"),
		// Chromium does not start as root with its sandbox on.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// The browser reaches the tests' servers and nothing else.
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	allocator, _ := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	return ctx, chromedp.Do(ctx)
}
