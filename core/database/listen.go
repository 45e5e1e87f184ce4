package database

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Listen calls ring soon after another server's commit, until ctx ends. It may
// miss some, so it only spares a waiter the time until the next poll.
func (db *DB) Listen(ctx context.Context, ring func()) { db.engine.listen(ctx, ring) }

func (e *sqliteEngine) listen(context.Context, func()) {}

func (e *postgresEngine) listen(ctx context.Context, ring func()) {
	for {
		e.listenOnce(ctx, ring)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
	}
}

// listenOnce returns when its connection fails. The poll reports a database
// that is down.
func (e *postgresEngine) listenOnce(ctx context.Context, ring func()) {
	connection, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return
	}
	defer func() { _ = connection.Close(ctx) }()
	if _, err := connection.Exec(ctx, "LISTEN mortise"); err != nil {
		return
	}
	for {
		notification, err := connection.WaitForNotification(ctx)
		if err != nil {
			return
		}
		if notification.Payload != e.node {
			ring()
		}
	}
}
