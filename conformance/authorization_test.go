package conformance

import (
	"bufio"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/internal/testbed"
)

var proofField = regexp.MustCompile(`name="proof" value="([^"]+)"`)

func TestAuthorizationScenarios(t *testing.T) {
	requireSuite(t)
	s := testbed.Start(t, testbed.Options{})
	browser := s.SignIn(s.Person().Username, testbed.Password)
	port := freePort(t)
	callback := "http://127.0.0.1:" + port + "/callback"
	client := s.Nobody().Do(http.MethodPost, "/oauth/register", testbed.Args{
		"client_name":   "Conformance suite",
		"redirect_uris": []string{callback},
	}).OK().Text("client_id")

	results := t.TempDir()
	run := suite(t, "authorization", "--url", s.URL(), "--resource", s.URL()+"/api/mcp",
		"--client-id", client, "--port", port, "--output-dir", results)
	run.Stderr = t.Output()
	output, err := run.StdoutPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	// The suite prints an address, starts to listen, and waits for somebody to
	// consent at that address.
	var location string
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		t.Log(lines.Text())
		if path, ours := strings.CutPrefix(lines.Text(), s.URL()); ours {
			location = consent(t, browser, path)
		}
		if strings.HasPrefix(lines.Text(), "Callback server started") {
			returnTo(t, callback, location)
		}
	}
	if err := run.Wait(); err != nil {
		t.Fatalf("the suite ended with %v", err)
	}
	requireOnlySuccess(t, results)
}

// freePort returns a loopback port for the suite, which cannot pick one itself.
func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// consent approves the request at a path, and returns where the browser is sent.
func consent(t *testing.T, browser *testbed.Caller, path string) string {
	t.Helper()
	page := browser.Do(http.MethodGet, path, nil).OK()
	proof := proofField.FindStringSubmatch(page.Body)
	if proof == nil {
		t.Fatalf("want the consent form; %v", page)
	}
	form := url.Values{"proof": {proof[1]}, "decision": {"approve"}}
	return browser.With("Content-Type", "application/x-www-form-urlencoded").
		Do(http.MethodPost, path, form.Encode()).OK().Header.Get("Location")
}

// returnTo follows a redirect, which must lead to the suite's callback.
func returnTo(t *testing.T, callback, location string) {
	t.Helper()
	if !strings.HasPrefix(location, callback+"?") {
		t.Fatalf("the browser is sent to %q, want %s", location, callback)
	}
	response, err := http.Get(location)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

// requireOnlySuccess is stricter than the suite's exit status, which lets a
// check warn or be skipped.
func requireOnlySuccess(t *testing.T, results string) {
	t.Helper()
	reports, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	if len(reports) != 2 {
		t.Fatalf("the suite wrote %q, want reports on the metadata and on the code grant", reports)
	}
	for _, report := range reports {
		var checks []struct {
			ID      string `json:"id"`
			Status  string `json:"status"`
			Message string `json:"errorMessage"`
		}
		content, err := os.ReadFile(report)
		if err == nil {
			err = json.Unmarshal(content, &checks)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, check := range checks {
			if check.Status != "SUCCESS" {
				t.Errorf("%s: %s %s", check.ID, check.Status, check.Message)
			}
		}
	}
}
