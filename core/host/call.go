package host

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/sdk/wire"
)

// maxRoundTrips bounds how often one call may ask for reads.
const maxRoundTrips = 1000

// ErrNotCalled is part of the error of a call that never reached the plugin.
var ErrNotCalled = errors.New("the plugin was not called")

var (
	errTooManyRoundTrips = fmt.Errorf("asked for reads more than %d times in one call", maxRoundTrips)
	errEmptyMessage      = errors.New("the plugin sent neither reads nor an outcome")
)

// Call runs one handler until it has an outcome or ctx ends. It calls answer,
// on this goroutine, each time that the handler reads. Every error is a
// fault.Unavailable, and comes at once while the plugin is down.
func (p *Plugin) Call(
	ctx context.Context, call *wire.Call, answer func(*wire.Reads) *wire.Answers,
) (*wire.Outcome, error) {
	in := p.running.Load()
	if in == nil || p.stopping.Load() {
		return nil, p.unavailable("is " + p.downState() + "; try again shortly").Because(ErrNotCalled)
	}
	outcome, err := in.call(ctx, call, answer)
	if err != nil {
		return nil, p.unavailable(in.describeFailure(ctx, err)).Because(err)
	}
	return outcome, nil
}

func (in *instance) call(
	ctx context.Context, call *wire.Call, answer func(*wire.Reads) *wire.Answers,
) (outcome *wire.Outcome, err error) {
	in.process.noteCall()
	s, err := in.streams.take(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotCalled, err)
	}
	detach := context.AfterFunc(ctx, s.cancel)
	defer func() {
		if detach() && outcome != nil {
			in.streams.keep(s)
		} else {
			in.streams.discard(s)
			in.suspectSpinning()
		}
	}()
	return in.converse(s, call, answer)
}

// converse sends the call, and answers reads until the outcome comes.
func (in *instance) converse(
	s *stream, call *wire.Call, answer func(*wire.Reads) *wire.Answers,
) (*wire.Outcome, error) {
	next := &wire.CoreMessage{Message: &wire.CoreMessage_Call{Call: call}}
	for trips := 0; ; trips++ {
		if err := s.Send(next); err != nil {
			return nil, err
		}
		reply, err := s.Recv()
		if err != nil {
			return nil, err
		}
		in.heard.Add(1)
		switch {
		case reply.GetOutcome() != nil:
			return reply.GetOutcome(), nil
		case reply.GetReads() == nil:
			return nil, errEmptyMessage
		case trips == maxRoundTrips:
			return nil, errTooManyRoundTrips
		}
		next = &wire.CoreMessage{Message: &wire.CoreMessage_Answers{Answers: answer(reply.GetReads())}}
	}
}

func (p *Plugin) downState() string {
	if p.stopped() {
		return Stopped
	}
	return Restarting
}

func (p *Plugin) unavailable(predicate string) *fault.Error {
	return fault.New(fault.Unavailable, "the %s plugin %s", p.spec.Name, predicate)
}

// describeFailure words an error for the caller, with none of the plugin's text.
func (in *instance) describeFailure(ctx context.Context, err error) string {
	switch ending := context.Cause(in.process.life); {
	case errors.Is(ending, errOverLimit):
		return "failed during the call: " + ending.Error()
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "did not answer in time; try again"
	case ctx.Err() != nil:
		return "had not answered when the call was cancelled"
	case errors.Is(err, errTooManyRoundTrips):
		return err.Error()
	case status.Code(err) == codes.ResourceExhausted:
		return fmt.Sprintf("cannot send or take a message of more than %d MiB", wire.MaxMessageBytes>>20)
	default:
		return "failed during the call; try again shortly"
	}
}
