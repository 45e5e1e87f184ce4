// Package migrations holds the core's tables, as bun/migrate files.
//
// One file serves both databases: it is a template over the column types of
// database.Dialect. Each file ends by recording itself, so that a crash leaves
// a migration either applied and recorded, or neither. A file that has been
// released never changes.
package migrations

import "embed"

// Files holds every migration.
//
//go:embed *.sql
var Files embed.FS
