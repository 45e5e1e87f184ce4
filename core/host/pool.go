package host

import (
	"context"
	"sync"

	"github.com/mortise/mortise/sdk/wire"
)

// maxCalls bounds a plugin's calls in flight. More wait for their turn.
const maxCalls = 256

// A stream carries one call at a time, for as long as each one ends cleanly.
type stream struct {
	wire.Plugin_CallsClient
	cancel context.CancelFunc
}

// A pool lends out the streams to one process. Opening a stream costs about as
// much as a call, so they are kept.
type pool struct {
	life    context.Context
	service wire.PluginClient
	// turns holds a token for every call in flight.
	turns chan struct{}

	mu   sync.Mutex
	idle []*stream
}

func newPool(life context.Context, service wire.PluginClient) *pool {
	return &pool{life: life, service: service, turns: make(chan struct{}, maxCalls)}
}

// take waits for a turn and returns a stream, to be given to keep or discard.
func (p *pool) take(ctx context.Context) (*stream, error) {
	if err := p.awaitTurn(ctx); err != nil {
		return nil, err
	}
	if s := p.pop(); s != nil {
		return s, nil
	}
	s, err := p.open(ctx)
	if err != nil {
		<-p.turns
	}
	return s, err
}

// keep takes back a stream whose call has ended with an outcome.
func (p *pool) keep(s *stream) {
	p.mu.Lock()
	p.idle = append(p.idle, s)
	p.mu.Unlock()
	<-p.turns
}

// discard ends a stream on which a late message could reach the next call.
func (p *pool) discard(s *stream) {
	s.cancel()
	<-p.turns
}

func (p *pool) inFlight() int { return len(p.turns) }

// drain takes every turn, so it returns when no call is in flight or ctx ends.
func (p *pool) drain(ctx context.Context) {
	for range maxCalls {
		if p.awaitTurn(ctx) != nil {
			return
		}
	}
}

func (p *pool) awaitTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A turn is nearly always free, and this is cheaper than the full select.
	select {
	case p.turns <- struct{}{}:
		return nil
	default:
	}
	select {
	case p.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-p.life.Done():
		return p.life.Err()
	}
}

// pop returns the stream used last, whose goroutines have warm stacks, or nil.
func (p *pool) pop() *stream {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	s := p.idle[last]
	p.idle = p.idle[:last]
	return s
}

// open returns a stream that outlives ctx, which bounds only the opening.
func (p *pool) open(ctx context.Context) (*stream, error) {
	life, cancel := context.WithCancel(p.life)
	defer context.AfterFunc(ctx, cancel)()
	calls, err := p.service.Calls(life)
	if err != nil {
		cancel()
		return nil, err
	}
	return &stream{Plugin_CallsClient: calls, cancel: cancel}, nil
}
