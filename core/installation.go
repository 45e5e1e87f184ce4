package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

// What the data directory holds.
const (
	databaseFile    = "mortise.db"
	keyFile         = "secret.key"
	tokenFile       = "admin.token"
	urlFile         = "server.url"
	publicURLFile   = "public.url"
	pluginDirectory = "plugins"
)

// An installation is an open data directory and database.
type installation struct {
	directory string
	db        *database.DB
	stores    *call.Stores
}

func openInstallation(ctx context.Context, config Config) (*installation, error) {
	directory, err := filepath.Abs(config.DataDir)
	if err == nil {
		err = os.MkdirAll(filepath.Join(directory, pluginDirectory), 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory (MORTISE_DATA_DIR): %w", err)
	}
	db, err := database.Open(ctx, config.DatabaseURL, filepath.Join(directory, databaseFile))
	if err != nil {
		return nil, err
	}
	l, err := ledger.Open(ctx, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &installation{directory: directory, db: db, stores: call.NewStores(db, l)}, nil
}

func (in *installation) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	// Times of last use are a convenience, not worth failing a shutdown for.
	_ = in.stores.Directory.SaveUses(ctx, in.stores.Ledger)
	in.stores.Ledger.Close()
	return in.db.Close()
}

func (in *installation) path(name string) string { return filepath.Join(in.directory, name) }

// writeFile puts a line in a file of the data directory, for its owner alone.
// After a crash the file is whole or is as it was.
func (in *installation) writeFile(name, line string) error {
	file, err := os.CreateTemp(in.directory, name+".*")
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), in.path(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	directory, err := os.Open(in.directory)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
