package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
)

const (
	apiPrefix = "/api/v1"
	// requestTimeout outlasts the longest call that the server allows by default.
	requestTimeout = 90 * time.Second
	maxAnswerBytes = 64 << 20
)

// errNoAnswer marks a request that may or may not have taken effect.
var errNoAnswer = errors.New("the server did not answer")

// A client calls the server's HTTP API with one token.
type client struct {
	url   string
	token string
	// tokenSource says where the token came from, for when it is refused.
	tokenSource string
	// idempotencyKey, if set, goes with every request.
	idempotencyKey string
}

var httpClient = &http.Client{
	Timeout: requestTimeout,
	// Following a redirect would turn a mutation into a GET that seems to work.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func newClient(serverURL, token, tokenSource string) (*client, error) {
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return nil, fmt.Errorf("%s does not hold a token", tokenSource)
	}
	return &client{url: strings.TrimRight(serverURL, "/"), token: token, tokenSource: tokenSource}, nil
}

// route fills each %s of a path with a name, as one segment whatever it holds.
func route(pattern string, names ...string) string {
	segments := make([]any, len(names))
	for i, name := range names {
		segments[i] = url.PathEscape(name)
	}
	return fmt.Sprintf(pattern, segments...)
}

// vanishes reports whether a server drops the segment when it tidies a path,
// which leaves the path of something else.
func vanishes(segment string) bool { return segment == "" || segment == "." || segment == ".." }

func toolRoute(tool string) string { return route("/tools/%s", tool) }

func (c *client) get(path string) (jsontext.Value, error) {
	return c.send(http.MethodGet, path, nil)
}

// accepts reports whether the server takes another token than the client's.
func (c client) accepts(token string) bool {
	c.token = token
	_, err := c.get("/tools")
	return err == nil
}

// send returns the server's answer. A refusal is a *fault.Error.
func (c *client) send(method, path string, body any) (jsontext.Value, error) {
	request, err := c.newRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := httpClient.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("no server is running at %s; "+
			"start one with `mortise serve`, or set MORTISE_URL", c.url)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	defer response.Body.Close()

	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	failed := response.StatusCode >= http.StatusMultipleChoices
	if failed || !jsontext.Value(answer).IsValid() || held(response, answer) {
		return nil, c.refusal(response, answer)
	}
	return answer, nil
}

// held tells a call that waits for approval from a route that succeeds with 202.
func held(response *http.Response, answer []byte) bool {
	if response.StatusCode != http.StatusAccepted {
		return false
	}
	_, failed := failureIn(answer)
	return failed
}

func failureIn(answer []byte) (failure *fault.Error, found bool) {
	var body struct {
		Error *fault.Error `json:"error"`
	}
	found = json.Unmarshal(answer, &body) == nil && body.Error != nil
	return body.Error, found
}

func (c *client) newRequest(method, path string, body any) (*http.Request, error) {
	if slices.ContainsFunc(strings.Split(path, "/")[1:], vanishes) {
		return nil, errors.New(`a name cannot be empty, "." or ".."`)
	}
	var encoded bytes.Buffer
	if body != nil {
		if err := json.MarshalWrite(&encoded, body); err != nil {
			return nil, fmt.Errorf("an argument cannot be sent: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(context.Background(), method, c.url+apiPrefix+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if c.idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", c.idempotencyKey)
	}
	return request, nil
}

func (c *client) refusal(response *http.Response, answer []byte) error {
	failure, found := failureIn(answer)
	if !found {
		return fmt.Errorf("%w: %s gave %q and not the JSON of Mortise; check MORTISE_URL",
			errNoAnswer, c.url, response.Status)
	}
	if failure.Code == fault.Unauthenticated {
		return fmt.Errorf("%s refused the token in %s: %w", c.url, c.tokenSource, failure)
	}
	return fmt.Errorf("%w (%s)", failure, failure.Code)
}

// decode reads the answer of a request, or passes on its error.
func decode[T any](answer jsontext.Value, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("the server's answer has an unknown form: %w", err)
	}
	return value, nil
}
