package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

type arguments map[string]any

// A client calls Mortise's tools.
type client struct {
	session *mcp.ClientSession
}

func connect(ctx context.Context, url, token string) (*client, error) {
	if token == "" {
		return nil, errors.New("set MORTISE_TOKEN to a token from: mortise agent add")
	}
	bearer := &oauth2.Transport{Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}
	transport := &mcp.StreamableClientTransport{
		Endpoint:   strings.TrimSuffix(url, "/") + "/mcp",
		HTTPClient: &http.Client{Transport: bearer},
	}
	implementation := &mcp.Implementation{Name: "triage-agent", Version: "1.0.0"}
	session, err := mcp.NewClient(implementation, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", url, err)
	}
	return &client{session: session}, nil
}

// A refusal is a tool's answer that it has failed.
type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Code + ": " + r.Message }

// final reports whether trying again later would be refused too.
func (r *refusal) final() bool {
	return r.Code != "unavailable" && r.Code != "rate_limited" && r.Code != "internal"
}

// call fills result, unless that is nil.
func (c *client) call(ctx context.Context, tool string, in arguments, result any) error {
	answer, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: in})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", tool, err)
	case answer.IsError:
		refused := new(refusal)
		if err := convert(answer.Meta["mortise/error"], refused); err != nil {
			return err
		}
		return fmt.Errorf("%s: %w", tool, refused)
	case result == nil:
		return nil
	default:
		return convert(answer.StructuredContent, result)
	}
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}
