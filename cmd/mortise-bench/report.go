package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A metric is one number of a sample.
type metric struct {
	label          string
	decimals       int
	higherIsBetter bool
	of             func(sample) float64
}

var (
	rate = metric{label: "calls/s", higherIsBetter: true, of: func(s sample) float64 {
		return float64(s.calls) / s.elapsed.Seconds()
	}}
	cpu = metric{label: "CPU µs/call", of: func(s sample) float64 {
		return float64(s.cpu.Microseconds()) / float64(s.calls)
	}}
	p50    = metric{label: "p50 ms", decimals: 2, of: func(s sample) float64 { return milliseconds(s.p50) }}
	p99    = metric{label: "p99 ms", decimals: 2, of: func(s sample) float64 { return milliseconds(s.p99) }}
	ready  = metric{label: "ready ms", of: func(s sample) float64 { return milliseconds(s.ready) }}
	memory = metric{label: "idle PSS MiB", of: func(s sample) float64 { return float64(s.memory) / (1 << 20) }}
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (m metric) median(samples []sample) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = m.of(s)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// format leaves a value blank if it is zero, which means not measured.
func (m metric) format(value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf("%.*f", m.decimals, value)
}

// A figure is a row of the report. A target of zero is no target.
type figure struct {
	metric metric
	// must and aim are multiples of the peer's value.
	must, aim float64
	// under is a bound on Mortise's own value.
	under float64
}

// cells returns Mortise's value, the peer's, their ratio and the two verdicts.
func (f figure) cells(ours, theirs float64) []string {
	var ratio, must, aim string
	if ours > 0 && theirs > 0 {
		ratio = fmt.Sprintf("%.2f×", ours/theirs)
		must, aim = f.judge(ours/theirs, f.must), f.judge(ours/theirs, f.aim)
	}
	if ours > 0 && f.under > 0 {
		must = fmt.Sprintf("< %g %s", f.under, verdict(ours < f.under))
	}
	return []string{f.metric.format(ours), f.metric.format(theirs), ratio, must, aim}
}

func (f figure) judge(ratio, target float64) string {
	switch {
	case target == 0:
		return ""
	case f.metric.higherIsBetter:
		return fmt.Sprintf("≥ %g× %s", target, verdict(ratio >= target))
	default:
		return fmt.Sprintf("≤ %g× %s", target, verdict(ratio <= target))
	}
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// A report is a table of medians.
type report struct {
	rows [][]string
}

// add takes Mortise's samples and then, if it ran, the peer's.
func (r *report) add(workload string, figures []figure, samples [][]sample) {
	for _, f := range figures {
		var medians [2]float64
		for i := range samples {
			medians[i] = f.metric.median(samples[i])
		}
		r.rows = append(r.rows, append([]string{workload, f.metric.label}, f.cells(medians[0], medians[1])...))
	}
}

// print writes the table as Markdown.
func (r *report) print(out io.Writer, o options) error {
	fmt.Fprintf(out, "\nMedians of %d rounds of %s on %s/%s with %d cores.\n\n",
		o.Rounds, o.Duration, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	heading := []string{"Workload", "Figure", "Mortise", "Peer", "Ratio", "Must reach", "Aim"}
	rule := slices.Repeat([]string{"---"}, len(heading))

	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, row := range append([][]string{heading, rule}, r.rows...) {
		fmt.Fprintf(table, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	return table.Flush()
}
