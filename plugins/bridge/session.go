package bridge

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxMessageBytes = 12 << 20
	maxListPages    = 100
)

// errNotSent is part of the error of a call that cannot have reached the server.
var errNotSent = errors.New("the call was not sent")

// An offer holds the definitions that a server lists, by its names for them.
type offer map[string]jsontext.Value

// A session is one connection to a server, or one run of its program.
type session struct {
	// opened closes once the fields below it are set.
	opened  chan struct{}
	failure error
	client  *client.Client
	// program is nil for a URL.
	program *program

	users sync.WaitGroup
}

func (s *session) open(ctx context.Context, u *upstream) error {
	link, err := s.connect(u)
	if err != nil {
		return err
	}
	// A call is sent once, even if the server asks for more input.
	s.client = client.NewClient(link, client.WithManualInputRoundTrips())
	if err := s.client.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo = mcp.Implementation{Name: "mortise-bridge", Version: version}
	if _, err = s.client.Initialize(ctx, hello); err != nil && s.program != nil {
		return s.program.explain(err)
	}
	return err
}

func (s *session) connect(u *upstream) (_ transport.Interface, err error) {
	if u.server.URL != "" {
		// Its default client follows no redirect to another origin.
		link, err := transport.NewStreamableHTTP(u.server.URL,
			transport.WithHTTPHeaders(u.headers), transport.WithHTTPMaxMessageBytes(maxMessageBytes))
		return tappedHTTP{link}, err
	}
	if s.program, err = startProgram(u); err != nil {
		return nil, err
	}
	return tappedStdio{transport.NewIO(s.program, s.program.stdin, nil)}, nil
}

func (s *session) awaitOpening(ctx context.Context) error {
	select {
	case <-s.opened:
		return s.failure
	case <-ctx.Done():
		return fmt.Errorf("it was not ready within %s, and may still be starting", listTimeout)
	}
}

func (s *session) release() { s.users.Done() }

func (s *session) closeWhenIdle() {
	s.users.Wait()
	if s.client != nil {
		_ = s.client.Close()
	}
	if s.program != nil {
		s.program.stop()
	}
}

func (s *session) list(ctx context.Context) (offer, error) {
	offered := offer{}
	var request mcp.ListToolsRequest
	for range maxListPages {
		text, err := tapped(ctx, s.client.ListToolsByPage, request)
		if err != nil {
			return nil, err
		}
		var page struct {
			Tools      []jsontext.Value `json:"tools"`
			NextCursor mcp.Cursor       `json:"nextCursor"`
		}
		if err := json.Unmarshal(text, &page, lenient); err != nil {
			return nil, err
		}
		for _, text := range page.Tools {
			var named struct {
				Name string `json:"name"`
			}
			_ = json.Unmarshal(text, &named, lenient) // A review says what is wrong with it.
			offered[named.Name] = text
		}
		if request.Params.Cursor = page.NextCursor; page.NextCursor == "" {
			return offered, nil
		}
	}
	return nil, fmt.Errorf("the list has over %d pages", maxListPages)
}

func (s *session) call(ctx context.Context, name string, arguments jsontext.Value) (jsontext.Value, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	var request mcp.CallToolRequest
	request.Params.Name, request.Params.Arguments = name, stdjson.RawMessage(arguments)
	text, err := tapped(ctx, s.client.CallTool, request)
	if err != nil && s.program == nil && !connected.Load() {
		return nil, fmt.Errorf("%w: %w", errNotSent, err)
	}
	return text, err
}
