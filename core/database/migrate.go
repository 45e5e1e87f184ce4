package database

import (
	"context"
	"fmt"

	"github.com/uptrace/bun/migrate"

	"github.com/mortise/mortise/migrations"
)

func (db *DB) migrate(ctx context.Context) error {
	known := migrate.NewMigrations()
	if err := known.Discover(migrations.Files); err != nil {
		return err
	}
	migrator := migrate.NewMigrator(db.pool, known,
		migrate.WithTableName("migrations"),
		migrate.WithLocksTableName("migration_locks"),
		migrate.WithTemplateData(db.Dialect),
		migrate.WithMarkAppliedOnSuccess(true),
		migrate.WithUpsert(true),
	)

	// bun's own lock is a row, which a crash would leave behind.
	unlock, err := db.engine.lockMigrations(ctx)
	if err != nil {
		return fmt.Errorf("locking the database to migrate it: %w", err)
	}
	defer unlock()

	if err := migrator.Init(ctx); err != nil {
		return fmt.Errorf("preparing the database: %w", err)
	}
	unknown, err := migrator.MissingMigrations(ctx)
	if err != nil {
		return fmt.Errorf("reading the database's version: %w", err)
	}
	if len(unknown) > 0 {
		return fmt.Errorf("the database was written by a newer version of Mortise (migration %s) "+
			"and has not been touched; run that version or a later one", unknown[0].Name)
	}
	if _, err := migrator.Migrate(ctx); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	return nil
}
