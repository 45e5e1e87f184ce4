package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
)

const (
	historyTool = "messages.history.v1"
	// copiesInAnswer is two because a result comes as structure and as text.
	copiesInAnswer = 2
	// largestPage is the most messages that one read may ask for.
	largestPage = 200
	// setUpConnections is how many calls are made at once to prepare pages.
	setUpConnections = 32
)

var setUpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: setUpConnections}}

// mortise is driven through its public API alone, as an agent with the
// operator role in two channels of its own.
type mortise struct {
	url, adminToken string
	agent           endpoint
	busy, quiet     string
}

func launchMortise(ctx context.Context, o options, dir string) (*contender, error) {
	m := &mortise{url: strings.TrimSuffix(o.URL, "/"), adminToken: o.Token}
	c := &contender{server: m, name: "Mortise"}
	if o.URL != "" {
		return c, nil
	}
	dataDir := filepath.Join(dir, "data")
	read := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(dataDir, name))
		return strings.TrimSpace(string(content))
	}
	var err error
	c.process, err = program{
		path: o.Mortise,
		args: []string{"serve"},
		dir:  dir,
		env: []string{
			"MORTISE_LISTEN=127.0.0.1:0",
			"MORTISE_DATA_DIR=" + dataDir,
			"MORTISE_RATE_LIMIT=0",
			"MORTISE_TOOL_RATE_LIMIT=0",
		},
		isReady: func() bool {
			m.url, m.adminToken = strings.TrimSuffix(read("server.url"), "/"), read("admin.token")
			return m.url != "" && m.adminToken != "" && m.ask(ctx, "GET /readyz", "", nil) == nil
		},
	}.start(ctx)
	return c, err
}

func (m *mortise) setUp(ctx context.Context) (_ endpoint, err error) {
	name := freshName()
	m.busy, m.quiet = name+"-busy", name+"-quiet"
	m.agent, err = m.addAgent(ctx, name, m.busy, m.quiet)
	return m.agent, err
}

// freshName is random, since a server that is already running may have seen earlier runs.
func freshName() string { return fmt.Sprintf("bench-%012x", rand.Uint64()>>16) }

// addAgent registers an agent, and creates channels where it is an operator.
func (m *mortise) addAgent(ctx context.Context, name string, channels ...string) (endpoint, error) {
	var registered struct {
		Token string `json:"access_token"`
	}
	if err := m.ask(ctx, "POST /api/v1/agents", fmt.Sprintf(`{"name":%q}`, name), &registered); err != nil {
		return endpoint{}, err
	}
	for _, channel := range channels {
		if _, err := m.addChannel(ctx, channel); err != nil {
			return endpoint{}, err
		}
		grant := fmt.Sprintf("PUT /api/v1/channels/%s/members/agent-%s", channel, name)
		if err := m.ask(ctx, grant, `{"role":"operator"}`, nil); err != nil {
			return endpoint{}, err
		}
	}
	return endpoint{url: m.url + "/mcp", token: registered.Token}, nil
}

// addChannel creates a channel, and returns its webhook.
func (m *mortise) addChannel(ctx context.Context, name string) (endpoint, error) {
	var created struct {
		Token string `json:"publishing_token"`
	}
	err := m.ask(ctx, "POST /api/v1/channels", fmt.Sprintf(`{"name":%q}`, name), &created)
	return endpoint{url: m.url + "/hooks/" + created.Token}, err
}

func (m *mortise) publish(x *exchange, message message) { publishTo(m.busy, x, message) }

func publishTo(channel string, x *exchange, message message) {
	x.call("messages.publish.v1", `{"channel":"%s","text":"%s","idempotency_key":"%016x%016x"}`,
		channel, message, rand.Uint64(), rand.Uint64())
	x.want[0], x.marks = string(message), copiesInAnswer
}

func (m *mortise) read(x *exchange, p page) {
	x.call(historyTool, `{"channel":"%s","limit":%d,"before":"%s"}`, m.quiet, pageSize, p.before)
	x.want, x.marks = [2]string{p.newest, p.oldest}, pageSize*copiesInAnswer
}

func (m *mortise) shelve(ctx context.Context, count int) ([]page, error) {
	fill := load{
		endpoint:    m.agent,
		connections: setUpConnections,
		duration:    unlimited,
		calls:       count + pageSize - 1,
		prepare:     func(x *exchange, n int) { publishTo(m.quiet, x, compose(n)) },
	}
	if _, err := fill.run(ctx); err != nil {
		return nil, err
	}
	places, err := m.places(ctx)
	if err != nil {
		return nil, err
	}
	if len(places) != fill.calls {
		return nil, fmt.Errorf("%d messages were published and %d are listed", fill.calls, len(places))
	}
	pages := make([]page, count)
	for i := range pages {
		pages[i] = page{before: places[i].before, newest: places[i].tag, oldest: places[i+pageSize-1].tag}
	}
	return pages, nil
}

// A place is a message of the quiet channel and the cursor that leads to it.
type place struct {
	before, tag string
}

// places lists the quiet channel, newest first. Cursors are opaque, so the only
// way to one for every message is to read the messages one by one. That asks
// for no page that is measured later.
func (m *mortise) places(ctx context.Context) ([]place, error) {
	stretches, err := m.walk(ctx, m.quiet, "", largestPage, unlimited)
	if err != nil {
		return nil, err
	}
	places := make([][]place, len(stretches))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(setUpConnections)
	for i, stretch := range stretches {
		group.Go(func() error {
			singles, err := m.walk(ctx, m.quiet, stretch.before, 1, len(stretch.Messages))
			for _, single := range singles {
				for _, message := range single.Messages {
					places[i] = append(places[i], place{before: single.before, tag: message.Text.tag()})
				}
			}
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(places...), err
}

func (m *mortise) published(ctx context.Context) (int, error) {
	listings, err := m.walk(ctx, m.busy, "", largestPage, unlimited)
	count := 0
	for _, listing := range listings {
		count += len(listing.Messages)
	}
	return count, err
}

// A listing is a result of historyTool and the cursor that it was asked with.
type listing struct {
	before   string
	Messages []struct {
		Text message `json:"text"`
	} `json:"messages"`
	NextCursor string `json:"next_cursor"`
	HasMore    bool   `json:"has_more"`
}

// walk reads up to steps listings of limit messages each.
func (m *mortise) walk(ctx context.Context, channel, before string, limit, steps int) ([]listing, error) {
	conn, err := dial(m.agent)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var listings []listing
	for more := true; more && len(listings) < steps; {
		var x exchange
		x.call(historyTool, `{"channel":"%s","limit":%d,"before":"%s"}`, channel, limit, before)
		body, err := conn.roundTrip(&x)
		if err != nil {
			return nil, err
		}
		var answer struct {
			Result struct {
				Listing *listing `json:"structuredContent"`
			} `json:"result"`
		}
		if json.Unmarshal(body, &answer) != nil || answer.Result.Listing == nil {
			return nil, fmt.Errorf("%s failed: %.500s", historyTool, body)
		}
		found := *answer.Result.Listing
		found.before, before, more = before, found.NextCursor, found.HasMore
		listings = append(listings, found)
	}
	return listings, nil
}

// ask makes a request, such as "GET /readyz", as the administrator.
func (m *mortise) ask(ctx context.Context, route, body string, result any) error {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, m.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+m.adminToken)
	request.Header.Set("Content-Type", "application/json")
	response, err := setUpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s: %s: %.500s", route, response.Status, bytes.TrimSpace(answer))
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer, result)
}
