package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core"
	"github.com/mortise/mortise/core/console/connect"
)

// drainTimeout outlasts a handler's default deadline.
const drainTimeout = 35 * time.Second

type serveCommand struct {
	Settings serverSettings `embed:""`
	Demo     bool           `env:"MORTISE_DEMO" help:"Also create a channel and an agent, and print how to call them."`
}

func (c *serveCommand) Run(at *location, out *printer) error {
	config, err := c.Settings.config(at)
	if err != nil {
		return err
	}
	tuneCollector()
	ctx := untilSignal(config.Log)

	server, err := core.Start(ctx, config)
	if errors.Is(err, context.Canceled) {
		return errors.New("a signal stopped the server before it was ready")
	}
	if err != nil {
		return err
	}
	if err = c.greet(server, at, out); err == nil {
		select {
		case <-ctx.Done():
		case err = <-server.Failed():
		}
	}

	drain, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	return errors.Join(err, server.Shutdown(drain))
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The
// second ends the process, which loses nothing that was acknowledged.
func untilSignal(log hclog.Logger) context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		log.Info("finishing the calls in flight; signal again to stop at once")
		cancel()
		<-signals
		log.Warn("stopping at once")
		os.Exit(1)
	}()
	return ctx
}

// greet tells the operator where the server is and what to do next. The demo
// is in place before the first line appears.
func (c *serveCommand) greet(server *core.Server, at *location, out *printer) error {
	var prepared *demo
	if c.Demo {
		var err error
		if prepared, err = prepareDemo(at, server.LocalURL()); err != nil {
			return fmt.Errorf("the demo could not be set up: %w", err)
		}
	}

	out.line("Mortise is ready at %s", server.URL())
	out.line("MCP endpoint:       %s", connect.Target{URL: server.URL()}.Endpoint())
	if link := server.PasswordLink(); link != "" {
		out.section("Set the password for admin with this one-time link", link)
	}
	if prepared != nil {
		prepared.explain(server.URL(), out)
	}
	return nil
}
