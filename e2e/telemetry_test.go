package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/internal/testbed"
)

// scrapeMetrics returns the value of each series, by its name and labels.
func scrapeMetrics(t *testing.T, who *testbed.Caller) map[string]float64 {
	t.Helper()
	figures := map[string]float64{}
	for line := range strings.Lines(who.Do(http.MethodGet, "/metrics", nil).OK().Body) {
		if space := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			figures[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		}
	}
	return figures
}

func TestMetricsAreForAdministrators(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		scrape := func(who *testbed.Caller) *testbed.Reply { return who.Do(http.MethodGet, "/metrics", nil) }
		scrape(s.Nobody()).Fails("unauthenticated")
		scrape(s.Agent()).Fails("forbidden")
		scrape(s.Person()).Fails("forbidden")
		scrape(s.Admin.NewToken("mortise:mcp")).Fails("forbidden", "repo:read")

		scraper := s.Agent(testbed.Args{"is_admin": true})
		withPolicy(s, scraper, testbed.Args{"allow": []string{"plugins.metrics.v1"}})
		scrape(scraper.With("Host", "node-2.test:8080")).OK()
		scraper.Get("/agents").Fails("forbidden")
	})
}

func TestMetricsCountEachCallOnce(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		channel := s.Channel()
		agent := s.Grant(channel, s.Agent(), "operator")
		agent.Call("send_chat_message", chatLine(channel, "one")).OK()
		agent.Post("/tools/messages.publish.v1", chatLine(channel, "two")).OK()
		agent.Call("messages.publish.v1", chatLine("nowhere", "three")).Fails("not_found")
		agent.Call("made.up.v1", nil).Fails(testbed.UnknownTool)
		agent.Get("/channels").OK()
		agent.Get("/channels").OK()
		s.Admin.Post("/plugins/notifications/disable", nil).OK()

		const publish = `plugin="messages",tool="messages.publish.v1"}`
		figures := scrapeMetrics(t, s.Admin)
		for series, want := range map[string]float64{
			`mortise_call_duration_seconds_count{` + publish:                       3,
			`mortise_call_errors_total{code="not_found",` + publish:                1,
			`mortise_call_duration_seconds_count{plugin="unknown",tool="unknown"}`: 1,
			`mortise_cache_hits_total`:                                             1,
			`mortise_cache_misses_total`:                                           2,
			`mortise_plugin_up{plugin="messages"}`:                                 1,
			`mortise_plugin_state{plugin="notifications",state="disabled"}`:        1,
			`mortise_waiting_calls`:                                                0,
		} {
			if got, found := figures[series]; !found || got != want {
				t.Errorf("%s is %v (found: %t), want %v", series, got, found, want)
			}
		}
		for _, series := range []string{
			"mortise_commit_batches_total", "mortise_commit_seconds_total", "go_goroutines",
		} {
			if figures[series] <= 0 {
				t.Errorf("%s is %v", series, figures[series])
			}
		}

		const row = `tools.#(tool=="messages.publish.v1").`
		shown := s.Admin.Get("/plugin-metrics").OK().Expect(row+"plugin", "messages")
		median, slowest := shown.Get(row+"p50_ms").Float(), shown.Get(row+"p99_ms").Float()
		if median <= 0 || slowest < median || shown.Get(row+"mean_ms").Float() <= 0 {
			t.Errorf("the latencies make no sense; %v", shown)
		}
		for _, reply := range []*testbed.Reply{shown, s.Admin.Call("admin.site_metrics.v1", nil).OK()} {
			reply.Expect(row+"calls", 3).Expect(row+"errors", 1).Expect(`tools.#(plugin=="unknown")`, nil)
		}
	})
}

// A spanCollector takes OTLP over HTTP.
type spanCollector struct {
	url   string
	mutex sync.Mutex
	// exported joins the bodies, which makes them one message with all their spans.
	exported []byte
}

func newSpanCollector(t *testing.T) *spanCollector {
	c := &spanCollector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("an export to %s: %v", r.URL.Path, err)
		}
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.exported = append(c.exported, body...)
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *spanCollector) received() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return string(c.exported)
}

// trace returns a trace's spans, by id.
func (c *spanCollector) trace(t *testing.T, id string) map[string]*tracepb.Span {
	var data tracepb.TracesData
	if err := proto.Unmarshal([]byte(c.received()), &data); err != nil {
		t.Fatal(err)
	}
	spans := map[string]*tracepb.Span{}
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				if hex.EncodeToString(span.TraceId) == id {
					spans[hex.EncodeToString(span.SpanId)] = span
				}
			}
		}
	}
	return spans
}

// spanPath names a span and its ancestors, up to the id of one from elsewhere.
func spanPath(spans map[string]*tracepb.Span, id string) string {
	if span := spans[id]; span != nil {
		return spanPath(spans, hex.EncodeToString(span.ParentSpanId)) + " > " + span.Name
	}
	return id
}

func TestATraceCrossesThePluginAndHoldsNoContent(t *testing.T) {
	t.Parallel()
	const callers = "00f067aa0ba902b7"
	byHeader, byMeta, unsampled := strings.Repeat("a1", 16), strings.Repeat("b2", 16), strings.Repeat("c3", 16)
	parent := func(traceID, flags string) string { return "00-" + traceID + "-" + callers + "-" + flags }
	collector, bank := newSpanCollector(t), newBank(t)
	s := testbed.Start(t, testbed.Options{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.url}})
	installTeller(t, s)
	channel := s.Channel()
	agent := s.Grant(channel, tellerAgent(s), "operator")

	agent.With("Traceparent", parent(byHeader, "01")).With("Tracestate", "vendor=1").
		Post("/tools/teller.dawdle.v1", bank.args().With("channel", channel)).OK()
	agent.With("Traceparent", parent(unsampled, "00")).Call("teller.send.v1", bank.args()).OK()
	bank.status.Store(http.StatusServiceUnavailable)
	for _, traceparent := range []any{parent(byMeta, "01"), "malformed", 7} {
		agent.RPC("tools/call", testbed.Args{
			"name":      "teller.peek.v1",
			"arguments": testbed.Args{"url": bank.url, "memo": "private"},
			"_meta":     testbed.Args{"traceparent": traceparent},
		}).OK().Expect("_meta.mortise/error.message", "the bank is closed to private")
	}
	agent.Call("private.tool.v1", nil).Fails(testbed.UnknownTool)
	s.Stop()

	const dawdle, peek = callers + " > call teller.dawdle.v1", callers + " > call teller.peek.v1"
	for traceID, want := range map[string][]string{
		byHeader:  {dawdle, dawdle + " > commit", dawdle + " > handler", dawdle + " > handler > reads"},
		byMeta:    {peek, peek + " > handler"},
		unsampled: nil,
	} {
		var got []string
		spans := collector.trace(t, traceID)
		for id, span := range spans {
			got = append(got, spanPath(spans, id))
			if failed := span.Status.GetMessage() == "unavailable"; failed != (traceID == byMeta) {
				t.Errorf("%s has the status %v", span.Name, span.Status)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("trace %s has the spans %q, want %q", traceID, got, want)
		}
	}

	visit := bank.seen()[0]
	outward := strings.TrimSuffix(strings.TrimPrefix(visit.Get("Traceparent"), "00-"+byHeader+"-"), "-01")
	if spanPath(collector.trace(t, byHeader), outward) != dawdle+" > handler" || visit.Get("Tracestate") != "vendor=1" {
		t.Errorf("the bank was not given the handler's span: %v", visit)
	}
	for _, content := range []string{"private", bank.url, channel, "visit 1", agent.Token} {
		if strings.Contains(collector.received(), content) {
			t.Errorf("a span holds %q", content)
		}
	}
}

func TestNoTraceIsPassedOnWithoutTheVariables(t *testing.T) {
	tellerPool.Each(t, func(t *testing.T, s *testbed.Server) {
		bank := newBank(t)
		traced := s.Admin.With("Traceparent", "00-"+strings.Repeat("a1", 16)+"-00f067aa0ba902b7-01")
		traced.Call("teller.send.v1", bank.args()).OK()
		if got := bank.seen()[0].Get("Traceparent"); got != "" {
			t.Errorf("the bank was given %s", got)
		}
	})
}
