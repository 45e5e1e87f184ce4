package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	serviceName       = "mortise"
	lastExportTimeout = 5 * time.Second
	// The members of a W3C trace context.
	parentKey = "traceparent"
	stateKey  = "tracestate"
)

// A Tracer exports spans by OTLP over HTTP. A nil one does nothing.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// NewTracer follows the standard OTEL_ variables, and returns nil unless they
// ask for traces. They are often set for a whole machine, so those that it
// cannot follow cost a warning and not the start.
func NewTracer(ctx context.Context, version string, log hclog.Logger) *Tracer {
	if !tracesWanted() {
		return nil
	}
	warn := func(err error) { log.Warn("traces are not being exported", "cause", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	provider, err := newProvider(ctx, version)
	if err != nil {
		warn(err)
		return nil
	}
	return &Tracer{provider: provider, tracer: provider.Tracer(serviceName)}
}

func tracesWanted() bool {
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	if exporter == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	return exporter != "" || exporterSetting("ENDPOINT") != ""
}

func exporterSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func newProvider(ctx context.Context, version string) (*sdktrace.TracerProvider, error) {
	if name := os.Getenv("OTEL_TRACES_EXPORTER"); name != "" && name != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER must be otlp or none, not %q", name)
	}
	if protocol := exporterSetting("PROTOCOL"); protocol != "" && !strings.HasPrefix(protocol, "http/") {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, not %q", protocol)
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", serviceName),
			attribute.String("service.version", version),
		),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv(),
	)
	if err != nil {
		return nil, err
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service)), nil
}

// Close exports the spans that are left, unless the collector is slow or ctx ends.
func (t *Tracer) Close(ctx context.Context) {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastExportTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// Continue makes the calls under ctx part of a caller's trace. It ignores a
// traceparent that is missing or malformed.
func (t *Tracer) Continue(ctx context.Context, traceparent, tracestate string) context.Context {
	if t == nil || traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{parentKey: traceparent, stateKey: tracestate})
}

// Around continues the trace that each request's headers name.
func (t *Tracer) Around(next http.Handler) http.Handler {
	if t == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := t.Continue(r.Context(), r.Header.Get(parentKey), strings.Join(r.Header.Values(stateKey), ","))
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// StartCall starts the span that a call's other spans lie in.
func (t *Tracer) StartCall(ctx context.Context, plugin, tool, principalID string) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	ctx, span := t.tracer.Start(ctx, "call "+tool, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
		attribute.String("mortise.plugin", plugin),
		attribute.String("mortise.tool", tool),
		attribute.String("mortise.principal.id", principalID),
	))
	return ctx, Span{span: span}
}
