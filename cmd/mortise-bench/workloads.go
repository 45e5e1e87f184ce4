package main

import "strings"

// pageSize is the number of messages that a read returns.
const pageSize = 20

// A page names pageSize messages of the quiet channel.
type page struct {
	// before is the server's own cursor, and empty for the newest page.
	before string
	// newest and oldest are the tags of the messages at its ends.
	newest, oldest string
}

// A workload is one kind of call, made over and over.
type workload struct {
	name        string
	connections int
	// hook, if set, is called in place of the server's MCP endpoint.
	hook endpoint
	// reads is false for a workload that publishes.
	reads bool
	// usesUpPages limits a round to the pages that were prepared for it.
	usesUpPages bool
	// prepare makes x the workload's nth call.
	prepare func(c *contender, x *exchange, n int)
	figures []figure
}

var workloads = []workload{publishMany, publishOne, readSame, readNew}

var publishMany = workload{
	name:        "publish",
	connections: 32,
	prepare:     func(c *contender, x *exchange, n int) { c.publish(x, compose(n)) },
	figures: []figure{
		{metric: rate, must: 2, aim: 3},
		{metric: p50},
		{metric: p99, must: 0.5, aim: 0.25},
		{metric: cpu},
	},
}

var publishOne = workload{
	name:        "publish-one",
	connections: 1,
	prepare:     publishMany.prepare,
	figures:     []figure{{metric: rate}, {metric: p50, must: 1.5, aim: 1}, {metric: p99}, {metric: cpu}},
}

var readSame = workload{
	name:        "read-same",
	connections: 32,
	reads:       true,
	prepare:     func(c *contender, x *exchange, _ int) { c.read(x, c.pages[0]) },
	figures:     []figure{{metric: rate, must: 2, aim: 3}, {metric: p50}, {metric: p99}, {metric: cpu}},
}

var readNew = workload{
	name:        "read-new",
	connections: 32,
	reads:       true,
	usesUpPages: true,
	prepare:     func(c *contender, x *exchange, n int) { c.read(x, c.pages[1+n]) },
	figures:     []figure{{metric: rate, must: 0.85, aim: 2}, {metric: p50}, {metric: p99}, {metric: cpu}},
}

// startupWorkload makes no calls. It starts each server and looks at it.
const startupWorkload = "startup"

var startupFigures = []figure{{metric: ready, under: 500}, {metric: memory, under: 100}}

func workloadNames() string {
	names := []string{startupWorkload}
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return strings.Join(append(names, webhookWorkload, waitersWorkload), ",")
}
