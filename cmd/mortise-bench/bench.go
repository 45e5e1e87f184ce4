package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

const (
	// warmUpShare is the part of a round that is run first and thrown away.
	warmUpShare = 5
	// settleTime lets a server that has just started become idle.
	settleTime = time.Second
)

// A server is Mortise or the peer, as far as the two differ.
type server interface {
	// setUp prepares two empty channels, and returns where to call tools.
	setUp(ctx context.Context) (endpoint, error)
	// publish makes x a call that posts the message to the busy channel.
	publish(x *exchange, message message)
	// shelve fills the quiet channel, and returns that many different pages of
	// it. The first is the newest.
	shelve(ctx context.Context, pages int) ([]page, error)
	// read makes x a call that reads the page.
	read(x *exchange, page page)
	// published counts the messages stored in the busy channel.
	published(ctx context.Context) (int, error)
}

// A launcher starts a server with its files in dir, and waits until it is ready.
type launcher func(ctx context.Context, o options, dir string) (*contender, error)

// A contender is a running server and what the benchmark knows of it.
type contender struct {
	server
	name string
	// process is nil for a server that somebody else started.
	process  *process
	endpoint endpoint
	pages    []page
	// calls counts the calls made, by workload.
	calls map[string]int
}

// A bench is one run. Mortise is the first of its contenders.
type bench struct {
	options
	progress   io.Writer
	contenders []*contender
	report     report
}

func (b *bench) launchers() []launcher {
	if b.MortiseOnly {
		return []launcher{launchMortise}
	}
	return []launcher{launchMortise, launchPeer}
}

func (b *bench) launch(ctx context.Context, launch launcher) (*contender, error) {
	dir, err := os.MkdirTemp(b.Dir, "")
	if err != nil {
		return nil, err
	}
	return launch(ctx, b.options, dir)
}

func (b *bench) start(ctx context.Context) error {
	for _, launch := range b.launchers() {
		c, err := b.launch(ctx, launch)
		if err != nil {
			return err
		}
		b.contenders = append(b.contenders, c)
		c.calls = map[string]int{}
		if c.endpoint, err = c.setUp(ctx); err != nil {
			return fmt.Errorf("setting up %s: %w", c.name, err)
		}
	}
	return nil
}

func (b *bench) stop() {
	for _, c := range b.contenders {
		c.process.stop()
	}
}

// timeStartups measures first starts, each in an empty directory.
func (b *bench) timeStartups(ctx context.Context) error {
	samples := make([][]sample, len(b.launchers()))
	for range b.Rounds {
		for i, launch := range b.launchers() {
			c, err := b.launch(ctx, launch)
			if err != nil {
				return err
			}
			time.Sleep(settleTime)
			samples[i] = append(samples[i], sample{ready: c.process.readyAfter, memory: c.process.memory()})
			c.process.stop()
		}
	}
	b.report.add(startupWorkload, startupFigures, samples)
	return nil
}

func (b *bench) runWorkload(ctx context.Context, w workload) error {
	var turns []turn
	for _, c := range b.contenders {
		turns = append(turns, turn{contender: c, workload: w})
	}
	samples, err := b.alternate(ctx, turns)
	if err == nil {
		b.report.add(w.name, w.figures, samples)
	}
	return err
}

// A turn is one side of a comparison.
type turn struct {
	contender *contender
	workload  workload
}

// alternate returns the samples of each turn. A different one goes first in each round.
func (b *bench) alternate(ctx context.Context, turns []turn) ([][]sample, error) {
	for _, t := range turns {
		if err := b.warmUp(ctx, t.contender, t.workload); err != nil {
			return nil, fmt.Errorf("%s: %w", t.contender.name, err)
		}
	}
	samples := make([][]sample, len(turns))
	for round := range b.Rounds {
		for place := range turns {
			i := (round + place) % len(turns)
			c, w := turns[i].contender, turns[i].workload
			s, err := c.measure(ctx, w, b.Duration, b.Pages)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			samples[i] = append(samples[i], s)
			fmt.Fprintf(b.progress, "%-12s round %d  %-8s %s\n", w.name, round+1, c.name, s)
		}
	}
	return samples, nil
}

func (b *bench) warmUp(ctx context.Context, c *contender, w workload) (err error) {
	if w.reads && c.pages == nil {
		pages := 1
		if slices.Contains(b.Workloads, readNew.name) {
			pages += b.Rounds*b.Pages + b.Pages/warmUpShare
		}
		fmt.Fprintf(b.progress, "preparing %d pages on %s\n", pages, c.name)
		if c.pages, err = c.shelve(ctx, pages); err != nil {
			return err
		}
	}
	_, err = c.measure(ctx, w, b.Duration/warmUpShare, b.Pages/warmUpShare)
	return err
}

// measure runs one round, going on from where the workload's last one ended.
func (c *contender) measure(ctx context.Context, w workload, duration time.Duration, pages int) (sample, error) {
	earlier := c.calls[w.name]
	l := load{
		endpoint:    cmp.Or(w.hook, c.endpoint),
		connections: w.connections,
		duration:    duration,
		calls:       unlimited,
		prepare:     func(x *exchange, n int) { w.prepare(c, x, earlier+n) },
	}
	if w.usesUpPages {
		l.calls = pages
	}
	cpuBefore := c.process.cpuTime()
	s, err := l.run(ctx)
	s.cpu = c.process.cpuTime() - cpuBefore
	c.calls[w.name] += s.calls
	return s, err
}

// countRows checks that each server stored exactly what it acknowledged.
func (b *bench) countRows(ctx context.Context) error {
	for _, c := range b.contenders {
		acknowledged := 0
		for _, w := range workloads {
			if !w.reads {
				acknowledged += c.calls[w.name]
			}
		}
		stored, err := c.published(ctx)
		if err != nil {
			return fmt.Errorf("counting the messages of %s: %w", c.name, err)
		}
		if stored != acknowledged {
			return fmt.Errorf("%s acknowledged %d messages and stored %d", c.name, acknowledged, stored)
		}
		fmt.Fprintf(b.progress, "%s stored the %d messages that it acknowledged\n", c.name, stored)
	}
	return nil
}
