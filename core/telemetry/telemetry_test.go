package telemetry_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/telemetry"
)

func TestPercentilesAreRightToAFactorOfTwo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		microseconds := rapid.SliceOfN(rapid.IntRange(126, 60_000_000), 1, 300).Draw(t, "microseconds")
		metrics := telemetry.NewMetrics()
		for _, took := range microseconds {
			metrics.CountCall("notes", "notes.add.v1", time.Duration(took)*time.Microsecond, "")
		}
		slices.Sort(microseconds)
		summary := metrics.Summaries()[0]
		for share, estimate := range map[float64]time.Duration{0.5: summary.Median, 0.99: summary.Percentile99} {
			rank := int(math.Ceil(share * float64(len(microseconds))))
			exact := time.Duration(microseconds[rank-1]) * time.Microsecond
			if estimate < exact/2 || estimate > exact*2 {
				t.Fatalf("the quantile %v is %v, and its estimate %v", share, exact, estimate)
			}
		}
	})
}

func TestAnUntracedCallAllocatesNothing(t *testing.T) {
	for _, name := range []string{"TRACES_EXPORTER", "EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT"} {
		t.Setenv("OTEL_"+name, "")
	}
	tracer, metrics := telemetry.NewTracer(t.Context(), "1", hclog.NewNullLogger()), telemetry.NewMetrics()
	allocations := testing.AllocsPerRun(100, func() {
		ctx := tracer.Continue(t.Context(), "00-11111111111111111111111111111111-2222222222222222-01", "")
		ctx, call := tracer.StartCall(ctx, "notes", "notes.add.v1", "somebody")
		ctx, step := telemetry.Start(ctx, "handler")
		telemetry.Outward(ctx)
		step.Count("mortise.reads", 1000)
		step.End(nil)
		call.End(nil)
		metrics.CountCall("notes", "notes.add.v1", time.Millisecond, "")
	})
	if allocations != 0 {
		t.Errorf("it made %v allocations", allocations)
	}
}
