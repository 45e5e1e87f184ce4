package workbench

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/core/host"
)

// A Plugin is what the server says of one.
type Plugin fleet.Status

// Running returns an error that says why the plugin does not run, if it does not.
func (p Plugin) Running() error {
	if p.State == host.Running {
		return nil
	}
	return fmt.Errorf("plugin %s is not running: %s", p.Name, p.Reason)
}

type pluginAnswer struct {
	Plugin Plugin `json:"plugin"`
}

// Checksum returns the SHA-256 by which a server knows a binary.
func Checksum(binary []byte) string { return fmt.Sprintf("%x", sha256.Sum256(binary)) }

// stage puts a binary where the server keeps them. It is the author's own code,
// so it may also run where the system has no sandbox.
func (b *Bench) stage(ctx context.Context, binary []byte) (staged fleet.Binary, err error) {
	var list struct {
		Directory string `json:"directory"`
	}
	if err := b.administer(ctx, http.MethodGet, "/plugins", nil, &list); err != nil {
		return staged, err
	}
	probe, err := host.New(hclog.NewNullLogger())
	if err != nil {
		return staged, err
	}
	defer probe.Close()
	staged = fleet.Binary{SHA256: Checksum(binary), Unconfined: probe.SandboxLevel() == "none"}
	return staged, os.WriteFile(filepath.Join(list.Directory, staged.SHA256), binary, 0o700)
}

// Review asks the server what installing a binary would change.
func (b *Bench) Review(ctx context.Context, binary []byte) (review fleet.Review, err error) {
	staged, err := b.stage(ctx, binary)
	if err == nil {
		err = b.administer(ctx, http.MethodPost, "/plugins/review", staged, &review)
	}
	return review, err
}

// Install installs or upgrades a plugin, and approves all that it asks for. The
// settings may be nil.
func (b *Bench) Install(ctx context.Context, binary []byte, settings any) (Plugin, error) {
	staged, err := b.stage(ctx, binary)
	if err != nil {
		return Plugin{}, err
	}
	request := struct {
		fleet.Binary
		Approve  bool `json:"approve"`
		Settings any  `json:"settings,omitzero"`
	}{Binary: staged, Approve: true, Settings: settings}
	var answer pluginAnswer
	err = b.administer(ctx, http.MethodPost, "/plugins", request, &answer)
	return answer.Plugin, err
}

// Grant changes what a plugin is allowed besides what it asks for.
func (b *Bench) Grant(ctx context.Context, name string, grants fleet.Grants) (Plugin, error) {
	var answer pluginAnswer
	err := b.administer(ctx, http.MethodPatch, "/plugins/"+name, grants, &answer)
	return answer.Plugin, err
}

// Remove uninstalls a plugin. Its records stay.
func (b *Bench) Remove(ctx context.Context, name string) error {
	return b.administer(ctx, http.MethodDelete, "/plugins/"+name, nil, nil)
}
