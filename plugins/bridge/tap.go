package bridge

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client/transport"
)

// A tap, in a request's context, receives the server's response as it was sent.
// The client's own decoding rounds numbers and drops what it does not know, and
// fails a whole list or result for one odd part.
type tap struct{ response *transport.JSONRPCResponse }

type tapKey struct{}

// A refusalError is a JSON-RPC error from the server.
type refusalError struct{ message string }

func (e *refusalError) Error() string { return e.message }

// tapped makes a request with a method of the client, and returns the raw result.
func tapped[Request, Result any](
	ctx context.Context, method func(context.Context, Request) (Result, error), request Request,
) (jsontext.Value, error) {
	var t tap
	_, err := method(context.WithValue(ctx, tapKey{}, &t), request)
	switch {
	case t.response == nil:
		return nil, err
	case t.response.Error != nil:
		return nil, &refusalError{message: t.response.Error.Message}
	default:
		return jsontext.Value(t.response.Result), nil
	}
}

// sendTapped returns when ctx ends, even if a program has stopped reading.
func sendTapped(
	ctx context.Context, link transport.Interface, request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	var response *transport.JSONRPCResponse
	done := make(chan error, 1)
	go func() {
		var err error
		response, err = link.SendRequest(ctx, request)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if t, found := ctx.Value(tapKey{}).(*tap); found {
			t.response = response
		}
		return response, err
	}
}

// Each transport is embedded as itself, for the client to find its optional methods.
type (
	tappedHTTP  struct{ *transport.StreamableHTTP }
	tappedStdio struct{ *transport.Stdio }
)

func (t tappedHTTP) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendTapped(ctx, t.StreamableHTTP, r)
}

func (t tappedStdio) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendTapped(ctx, t.Stdio, r)
}
