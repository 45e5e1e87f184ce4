package testbed

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
)

// A Browser is a tab of headless Chromium with cookies of its own, which finds
// controls by the words that a person sees:
//
//	b := testbed.NewBrowser(t).Open(s.URL() + "/sign-in")
//	b.Fill("Username", name).Fill("Password", testbed.Password).Click("Sign in").Shows("Connect")
//
// A script error or a violation of the content security policy fails the test.
// Its methods belong on the test's own goroutine.
type Browser struct {
	// Status is the HTTP status of the page that was loaded last.
	Status int

	t   testing.TB
	tab context.Context
}

// NewBrowser opens a tab that lasts as long as the test. See [RequireBrowser].
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	RequireBrowser(t)
	chromium, err := sharedChromium()
	if err != nil {
		t.Fatalf("starting the browser: %v", err)
	}
	tab, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	messages, watched := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err == nil && isPageError(message) {
				t.Errorf("the browser complains at %s: %s", message.URL, message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-watched
	})
	return (&Browser{t: t, tab: tab}).Resize(1280, 800)
}

// isPageError leaves out the network's errors, which include every refusal's status.
func isPageError(message chromedp.ConsoleMessage) bool {
	return message.Type == chromedp.ConsoleException ||
		message.Type == chromedp.ConsoleError && message.Source != "network"
}

// SignIn signs in on the console's page, as somebody whom [Server.Person] made.
func (b *Browser) SignIn(s *Server, username string) *Browser {
	b.t.Helper()
	return b.Open(s.URL()+"/sign-in").Fill("Username", username).Fill("Password", Password).Click("Sign in")
}

// Open loads a URL.
func (b *Browser) Open(url string) *Browser {
	b.t.Helper()
	return b.load("opening "+url, chromedp.Navigate(url))
}

// Reload loads the page again, which repeats the form that it answered.
func (b *Browser) Reload() *Browser {
	b.t.Helper()
	return b.load("reloading", chromedp.Reload())
}

// Click clicks the link or button with this name, and waits for the next page.
func (b *Browser) Click(name string) *Browser {
	b.t.Helper()
	return b.load("clicking "+name, chromedp.Click(b.find("a, button", name)))
}

// Toggle clicks a control that loads no page, such as a check box or a summary.
func (b *Browser) Toggle(name string) *Browser {
	b.t.Helper()
	Perform(b, chromedp.Click(b.find("button, summary, input", name)))
	return b
}

// Fill sets the value of the field with this label.
func (b *Browser) Fill(label, value string) *Browser {
	b.t.Helper()
	field := b.find("input, textarea, select", label)
	Perform(b, chromedp.Evaluate[string](fmt.Sprintf("%s.value = %s", field, b.literal(value))))
	return b
}

// URL returns the page's address.
func (b *Browser) URL() string {
	b.t.Helper()
	return Perform(b, chromedp.Location())
}

// Text returns the visible text of the first element that matches a CSS selector.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return Perform(b, chromedp.Evaluate[string]("document.querySelector("+b.literal(selector)+").innerText"))
}

// Shows checks that the page shows each of the texts.
func (b *Browser) Shows(texts ...string) *Browser {
	b.t.Helper()
	return b.expect(true, texts)
}

// Lacks checks that the page shows none of the texts.
func (b *Browser) Lacks(texts ...string) *Browser {
	b.t.Helper()
	return b.expect(false, texts)
}

// Resize sets the size of the window.
func (b *Browser) Resize(width, height int64) *Browser {
	b.t.Helper()
	Perform(b, chromedp.EmulateViewport(width, height))
	return b
}

// Prefer sets the colour scheme to "light" or "dark".
func (b *Browser) Prefer(scheme string) *Browser {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	return b.must("setting the colour scheme", err)
}

// WithoutScript turns the pages' scripts off.
func (b *Browser) WithoutScript() *Browser {
	b.t.Helper()
	off := emulation.SetScriptExecutionDisabledParams{Value: true}
	_, err := chromedp.Call(b.tab, emulation.SetScriptExecutionDisabled, off)
	return b.must("turning scripts off", err)
}

// Perform runs any chromedp action in the tab, and ends the test if it fails.
func Perform[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	b.must("in the browser", err)
	return result
}

func (b *Browser) load(doing string, action chromedp.Action[chromedp.Void]) *Browser {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	b.must(doing, err)
	b.Status = int(response.Status)
	return b
}

// findScript picks the first visible element that has a name. A label's name is
// its first line, so that a hint may follow.
const findScript = `[...document.querySelectorAll(%s)].find(element => element.checkVisibility() &&
	(element.ariaLabel ?? (element.labels?.[0] ?? element).innerText).trim().split("\n")[0] === %s)`

func (b *Browser) find(selector, name string) chromedp.JSPath {
	b.t.Helper()
	script := fmt.Sprintf(findScript, b.literal(selector), b.literal(name))
	if !Perform(b, chromedp.Evaluate[bool]("!!"+script)) {
		b.t.Fatalf("%s has no control named %q:\n%s", b.URL(), name, b.Text("body"))
	}
	return chromedp.JSPath(script)
}

func (b *Browser) expect(shown bool, texts []string) *Browser {
	b.t.Helper()
	page := b.Text("body")
	for _, text := range texts {
		if strings.Contains(page, text) != shown {
			b.t.Errorf("%s shows %q: got %t, want %t\n%s", b.URL(), text, !shown, shown, page)
		}
	}
	return b
}

func (b *Browser) literal(text string) string {
	b.t.Helper()
	quoted, err := json.Marshal(text)
	b.must("quoting a text", err)
	return string(quoted)
}

func (b *Browser) must(doing string, err error) *Browser {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%s: %v", doing, err)
	}
	return b
}
