package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mortise/mortise/core/fault"
)

// A Span is a timed step of a call. The zero Span, which is that of a call that
// is not traced, does nothing and allocates nothing.
type Span struct{ span trace.Span }

// Start starts a step of the call that ctx belongs to, if that is traced.
func Start(ctx context.Context, name string) (context.Context, Span) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return ctx, Span{}
	}
	ctx, span := parent.TracerProvider().Tracer(serviceName).Start(ctx, name)
	return ctx, Span{span: span}
}

// Outward returns the W3C trace context for another process to continue.
func Outward(ctx context.Context) (traceparent, tracestate string) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return "", ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[parentKey], carrier[stateKey]
}

// Count records a number.
func (s Span) Count(name string, count int) {
	if s.span != nil {
		s.span.SetAttributes(attribute.Int(name, count))
	}
}

// Mark records that something is true.
func (s Span) Mark(name string) {
	if s.span != nil {
		s.span.SetAttributes(attribute.Bool(name, true))
	}
}

// End ends the step. Of an error it records only the code, since a message may
// quote an argument.
func (s Span) End(err error) {
	if s.span == nil {
		return
	}
	if err != nil {
		code := string(fault.From(err).Code)
		s.span.SetAttributes(attribute.String("error.type", code))
		s.span.SetStatus(codes.Error, code)
	}
	s.span.End()
}
