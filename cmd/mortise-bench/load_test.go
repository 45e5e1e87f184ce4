package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

// loadOn returns 50 calls, each of which expects message 7, to a server that
// always gives the same answer.
func loadOn(t *testing.T, status int, answer string) (load, *atomic.Int64) {
	t.Helper()
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		served.Add(1)
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return load{
		endpoint:    endpoint{url: server.URL},
		connections: 4,
		duration:    unlimited,
		calls:       50,
		prepare: func(x *exchange, _ int) {
			x.call("echo", "{}")
			x.want[0], x.marks = compose(7).tag(), 1
		},
	}, &served
}

func TestALoadCountsEveryCallOfShortAndChunkedAnswers(t *testing.T) {
	for _, padding := range []int{0, 100_000} {
		l, served := loadOn(t, http.StatusOK, `{"result":"~7."}`+strings.Repeat(" ", padding))
		s, err := l.run(t.Context())
		if err != nil || s.calls != 50 || served.Load() != 50 {
			t.Errorf("counted %d and served %d calls: %v", s.calls, served.Load(), err)
		}
	}
}

func TestAWrongAnswerEndsTheRun(t *testing.T) {
	for _, c := range []struct {
		status         int
		answer, reason string
	}{
		{http.StatusTooManyRequests, `{"result":"~7."}`, "HTTP 429"},
		{http.StatusOK, `{"error":"~7."}`, "failed"},
		{http.StatusOK, `{"result":{"isError":true,"text":"~7."}}`, "failed"},
		{http.StatusOK, `{"result":"~77."}`, "lacks"},
		{http.StatusOK, `{"result":"~7. ~8."}`, "holds 2 messages"},
	} {
		l, _ := loadOn(t, c.status, c.answer)
		if _, err := l.run(t.Context()); !strings.Contains(fmt.Sprint(err), c.reason) {
			t.Errorf("%s: got %v, want %q", c.answer, err, c.reason)
		}
	}
}

func TestMessagesAreAboutAHundredCharactersAndVary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 1e8).Draw(t, "n")
		text := string(compose(n))
		if len(text) < 95 || len(text) > 110 || strings.Count(text, tagMark) != 1 {
			t.Fatalf("message %d is %q", n, text)
		}
		if strings.HasPrefix(string(compose(n+1)), text[:80]) {
			t.Fatalf("message %d begins like the next", n)
		}
	})
}

func TestTheReportJudgesMediansInTheRightDirection(t *testing.T) {
	ours := []sample{{calls: 900, p99: 1e6}, {calls: 250, p99: 4e6}, {calls: 100, p99: 9e6}}
	for i := range ours {
		ours[i].elapsed = 1e9
	}
	theirs := []sample{{calls: 100, elapsed: 1e9, p99: 10e6}}

	var r report
	r.add("publish", publishMany.figures, [][]sample{ours, theirs})
	for _, want := range [][]string{
		{"publish", "calls/s", "250", "100", "2.50×", "≥ 2× met", "≥ 3× MISSED"},
		{"publish", "p99 ms", "4.00", "10.00", "0.40×", "≤ 0.5× met", "≤ 0.25× MISSED"},
	} {
		if !slices.ContainsFunc(r.rows, func(row []string) bool { return slices.Equal(row, want) }) {
			t.Errorf("%q lacks %q", r.rows, want)
		}
	}
}
