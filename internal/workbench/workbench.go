// Package workbench runs the real core for somebody who is writing a plugin. It
// is an ordinary server with a database of its own, driven through its HTTP API,
// so no rule of a production server is bent for it.
package workbench

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core"
	"github.com/mortise/mortise/core/host"
)

const closeTimeout = 5 * time.Second

// Options say where a bench is. It takes nothing from the environment.
type Options struct {
	Listen  string
	DataDir string
	Bundled []host.Spec
	Version string
	Log     hclog.Logger
}

// A Bench is a running server.
type Bench struct {
	// AdminToken belongs to the person "admin".
	AdminToken string

	server *core.Server
	client *http.Client
}

// Open starts a server on SQLite, with no rate limits.
func Open(ctx context.Context, options Options) (*Bench, error) {
	server, err := core.Start(ctx, core.Config{
		Listen:  options.Listen,
		DataDir: options.DataDir,
		Bundled: options.Bundled,
		Version: options.Version,
		Log:     options.Log,
	})
	if err != nil {
		return nil, err
	}
	b := &Bench{server: server, client: &http.Client{Transport: &http.Transport{}}}
	token, err := os.ReadFile(filepath.Join(options.DataDir, "admin.token"))
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.AdminToken = strings.TrimSpace(string(token))
	return b, nil
}

// URL returns the server's address.
func (b *Bench) URL() string { return b.server.LocalURL() }

// Close stops the server and its plugins.
func (b *Bench) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	b.client.CloseIdleConnections()
	return b.server.Shutdown(ctx)
}
