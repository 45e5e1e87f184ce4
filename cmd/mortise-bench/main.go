// Mortise-bench measures Mortise beside its peer, Google's MCP Toolbox for
// Databases, by the method in docs/performance.md. It fails on a wrong answer
// or a lost row. A missed target is only reported.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Mortise     string `default:"bin/mortise" type:"path" help:"The mortise binary to start."`
	URL         string `help:"Use this running Mortise instead. Its rate limits must be off."`
	Token       string `env:"MORTISE_TOKEN" help:"An administrator's token, for --url."`
	Peer        string `type:"path" help:"The peer's toolbox binary."`
	MortiseOnly bool   `help:"Leave the peer out."`
	Dir         string `type:"existingdir" default:"." help:"Where to keep the databases during the run."`

	Workloads []string      `enum:"${workloads}" default:"${workloads}" help:"Any of ${workloads}."`
	Rounds    int           `default:"3" help:"Rounds of each workload on each server."`
	Duration  time.Duration `default:"5s" help:"The length of a round."`
	Pages     int           `default:"15000" help:"A round of read-new also ends after this many pages."`
	Waiters   int           `default:"5000" help:"How many agents wait in the workload waiters."`
}

// Validate is called by kong.
func (o *options) Validate() error {
	switch {
	case o.Rounds < 1 || o.Duration <= 0 || o.Pages < 1 || o.Waiters < 1:
		return errors.New("--rounds, --duration, --pages and --waiters must be above zero")
	case o.Peer == "" && !o.MortiseOnly:
		return errors.New("give --peer or --mortise-only; `make bench` installs the peer")
	case o.URL != "" && o.Token == "":
		return errors.New("--url needs --token")
	}
	return nil
}

func main() {
	var o options
	command := kong.Parse(&o,
		kong.Description("Measure Mortise beside its peer."),
		kong.Vars{"workloads": workloadNames()},
	)
	// Spare threads of the generator would only spin on the servers' cores.
	runtime.GOMAXPROCS(max(1, runtime.NumCPU()/2))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	command.FatalIfErrorf(err)
}

func run(ctx context.Context, o options, out, progress io.Writer) error {
	dir, err := os.MkdirTemp(o.Dir, "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	o.Dir = dir

	b := &bench{options: o, progress: progress}
	defer b.stop()
	if slices.Contains(o.Workloads, startupWorkload) && o.URL == "" {
		if err := b.timeStartups(ctx); err != nil {
			return fmt.Errorf("%s: %w", startupWorkload, err)
		}
	}
	if err := b.start(ctx); err != nil {
		return err
	}
	for _, w := range workloads {
		if !slices.Contains(o.Workloads, w.name) {
			continue
		}
		if err := b.runWorkload(ctx, w); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	if slices.Contains(o.Workloads, webhookWorkload) {
		if err := b.runWebhooks(ctx); err != nil {
			return fmt.Errorf("%s: %w", webhookWorkload, err)
		}
	}
	if err := b.countRows(ctx); err != nil {
		return err
	}
	if slices.Contains(o.Workloads, waitersWorkload) {
		if err := b.runWaiters(ctx); err != nil {
			return fmt.Errorf("%s: %w", waitersWorkload, err)
		}
	}
	return b.report.print(out, o)
}
