package telemetry

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// A Summary is one tool's figures, for a reader who has no Prometheus.
type Summary struct {
	Tool, Plugin  string
	Calls, Errors int64
	Total         time.Duration
	// Median and Percentile99 are estimates, right to within a factor of two.
	Median, Percentile99 time.Duration
}

// Summaries sums up the metrics of each tool that has been called, by name.
func (m *Metrics) Summaries() (all []Summary) {
	type name struct{ plugin, tool string }
	// Errors are read first and counted last, so they never outnumber the calls.
	failed := map[name]int64{}
	for _, series := range read(m.errors) {
		failed[name{label(series, "plugin"), label(series, "tool")}] += int64(series.GetCounter().GetValue())
	}
	for _, series := range read(m.durations) {
		plugin, tool, histogram := label(series, "plugin"), label(series, "tool"), series.GetHistogram()
		if tool == Unknown || histogram.GetSampleCount() == 0 {
			continue
		}
		all = append(all, Summary{
			Tool:         tool,
			Plugin:       plugin,
			Calls:        int64(histogram.GetSampleCount()),
			Errors:       failed[name{plugin, tool}],
			Total:        seconds(histogram.GetSampleSum()),
			Median:       quantile(histogram, 0.5),
			Percentile99: quantile(histogram, 0.99),
		})
	}
	slices.SortFunc(all, func(a, b Summary) int { return cmp.Compare(a.Tool, b.Tool) })
	return all
}

func read(collector prometheus.Collector) (all []*dto.Metric) {
	metrics := make(chan prometheus.Metric)
	go func() {
		collector.Collect(metrics)
		close(metrics)
	}()
	for metric := range metrics {
		series := &dto.Metric{}
		_ = metric.Write(series) // Counters and histograms always can.
		all = append(all, series)
	}
	return all
}

func label(series *dto.Metric, name string) string {
	i := slices.IndexFunc(series.Label, func(pair *dto.LabelPair) bool { return pair.GetName() == name })
	return series.Label[i].GetValue()
}

// quantile takes a bucket's calls to be spread evenly, as histogram_quantile does.
func quantile(histogram *dto.Histogram, share float64) time.Duration {
	rank := share * float64(histogram.GetSampleCount())
	var lower, below float64
	for _, bucket := range histogram.Bucket {
		upper, through := bucket.GetUpperBound(), float64(bucket.GetCumulativeCount())
		if through >= rank {
			return seconds(lower + (upper-lower)*(rank-below)/(through-below))
		}
		lower, below = upper, through
	}
	return seconds(lower)
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
