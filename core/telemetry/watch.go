package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A Node is the figures that other parts of a server keep for themselves.
type Node struct {
	Plugins []Plugin
	Commits Commits
}

// A Plugin is how one plugin is doing.
type Plugin struct {
	Name, State string
	Restarts    int
}

// Commits count a committer's transactions, the drafts in them, and their time.
type Commits struct {
	Batches, Drafts int64
	Took            time.Duration
}

var (
	pluginState = prometheus.NewDesc("mortise_plugin_state",
		"1 for the state that a plugin is in.", []string{"plugin", "state"}, nil)
	pluginUp = prometheus.NewDesc("mortise_plugin_up",
		"1 if a plugin is running, and otherwise 0.", []string{"plugin"}, nil)
	pluginRestarts = prometheus.NewDesc("mortise_plugin_restarts_total",
		"Times that a plugin came back after going down.", []string{"plugin"}, nil)
	commitBatches = prometheus.NewDesc("mortise_commit_batches_total",
		"Transactions that the committer attempted.", nil, nil)
	commitDrafts = prometheus.NewDesc("mortise_commit_drafts_total",
		"Attempts at calls, and chores, in those transactions.", nil, nil)
	commitSeconds = prometheus.NewDesc("mortise_commit_seconds_total",
		"Time spent in those transactions.", nil, nil)
)

// Watch adds the figures that look returns, at each scrape.
func (m *Metrics) Watch(look func() Node) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
		node := look()
		for _, p := range node.Plugins {
			up := 0.0
			if p.State == "running" {
				up = 1
			}
			out <- prometheus.MustNewConstMetric(pluginUp, gauge, up, p.Name)
			out <- prometheus.MustNewConstMetric(pluginState, gauge, 1, p.Name, p.State)
			out <- prometheus.MustNewConstMetric(pluginRestarts, counter, float64(p.Restarts), p.Name)
		}
		out <- prometheus.MustNewConstMetric(commitBatches, counter, float64(node.Commits.Batches))
		out <- prometheus.MustNewConstMetric(commitDrafts, counter, float64(node.Commits.Drafts))
		out <- prometheus.MustNewConstMetric(commitSeconds, counter, node.Commits.Took.Seconds())
	}))
}
