// Command triage-agent waits for alerts and restarts what they are about. It is
// an ordinary MCP client, and keeps no state on disk:
//
//	MORTISE_URL=http://127.0.0.1:8080 MORTISE_TOKEN=mta_... triage-agent
//
// It needs the operator role in the alerts' channels. Every change carries a key
// made from the notification's id, so the agent may be killed at any point and
// started again without doing anything twice.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := connect(ctx, cmp.Or(os.Getenv("MORTISE_URL"), "http://127.0.0.1:8080"), os.Getenv("MORTISE_TOKEN"))
	if err != nil {
		return err
	}
	defer server.session.Close()

	a := &agent{server: server, runs: map[string]string{}}
	if err := a.work(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}
