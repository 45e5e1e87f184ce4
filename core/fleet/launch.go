package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/sdk/wire"
)

const (
	// noSandbox is the level of a system that cannot confine a plugin.
	noSandbox = "none"
	// privateDirectories, in the data directory, holds each plugin's own.
	privateDirectories = "plugin-data"
	// drainTimeout outlasts any call, since each has a deadline of its own.
	drainTimeout = 11 * time.Minute
)

var (
	errNoBinary  = errors.New("its binary is not in this node's plugin directory; run mortise plugin install here")
	errNoSandbox = errors.New("this system has no sandbox, so the plugin could do all that the server's user can; " +
		"to accept that, install it with --unconfined")
	errNotAsPinned = errors.New("its manifest is not the one that was approved")
)

// A process is a running plugin.
type process struct {
	*host.Plugin
	// sha256 is that of its binary, which it needs in order to restart.
	sha256 string
}

// launch starts a member with its settings and all that it is granted.
func (f *Fleet) launch(ctx context.Context, m *member) (*process, error) {
	if plain := f.launchPlain(ctx, m); plain != nil {
		return plain, nil
	}
	outline, err := f.outline(ctx, m)
	if err != nil {
		return nil, err
	}
	if missing := m.settings.missing(outline); len(missing) > 0 {
		return nil, &waitingError{missing: missing}
	}
	for _, name := range m.settings.secrets(outline) {
		f.censor.learn(m.settings.values[name])
	}
	started, err := f.start(ctx, m, func(spec *host.Spec) {
		spec.Settings, spec.Sandbox = m.settings.values.JSON(), outline.Sandbox
		spec.ReadPaths, spec.WritePaths = m.grants.ReadPaths, m.grants.WritePaths
		spec.Directory = filepath.Join(f.dataDirectory(), privateDirectories, m.name)
	})
	if err == nil && !m.bundled() && !proto.Equal(started.Manifest(), m.pin) {
		started.Stop(ctx)
		return nil, errNotAsPinned
	}
	return started, err
}

// launchPlain saves most bundled plugins a separate run for their outline. It
// returns nil unless the member turns out to need no settings and no grants.
func (f *Fleet) launchPlain(ctx context.Context, m *member) *process {
	if _, known := f.outlines.Load(m.name); known || !m.bundled() || m.revision != "" {
		return nil
	}
	started, err := f.start(ctx, m, func(spec *host.Spec) { spec.Settings = []byte("{}") })
	if err != nil {
		return nil
	}
	manifest := started.Manifest()
	if len(manifest.SettingsSchema) > 0 || proto.Size(manifest.Sandbox) > 0 {
		started.Stop(ctx)
		return nil
	}
	f.outlines.Store(m.name, manifest)
	return started
}

// outline returns the manifest that says what a member needs in order to start.
func (f *Fleet) outline(ctx context.Context, m *member) (*wire.Manifest, error) {
	if !m.bundled() {
		return m.pin, nil
	}
	if known, found := f.outlines.Load(m.name); found {
		return known.(*wire.Manifest), nil
	}
	return f.describe(ctx, m, m.name)
}

// describe runs a program with no settings and no grants, just long enough to
// read its manifest, and keeps that among the outlines.
func (f *Fleet) describe(ctx context.Context, m *member, key string) (*wire.Manifest, error) {
	started, err := f.start(ctx, m, func(*host.Spec) {})
	if err != nil {
		return nil, err
	}
	defer started.Stop(ctx)
	f.outlines.Store(key, started.Manifest())
	return started.Manifest(), nil
}

// start runs a member's program with nothing but what grant adds.
func (f *Fleet) start(ctx context.Context, m *member, grant func(*host.Spec)) (*process, error) {
	spec, err := f.specOf(m)
	if err != nil {
		return nil, err
	}
	grant(&spec)
	started, err := f.host.Start(ctx, spec)
	if err != nil {
		return nil, errors.New(f.censor.blank(err.Error()))
	}
	return &process{Plugin: started, sha256: m.sha256}, nil
}

func (f *Fleet) specOf(m *member) (host.Spec, error) {
	unconfined := f.host.SandboxLevel() == noSandbox
	if m.bundled() {
		i := slices.IndexFunc(f.options.Bundled, func(spec host.Spec) bool { return spec.Name == m.name })
		spec := f.options.Bundled[i]
		spec.Unconfined = unconfined
		return spec, nil
	}
	spec := host.Spec{Name: m.name, Path: f.binary(m.sha256), SHA256: m.sha256, Unconfined: unconfined}
	if _, err := os.Stat(spec.Path); err != nil {
		return spec, fmt.Errorf("%w (%w)", errNoBinary, err)
	}
	if unconfined && !m.grants.Unconfined {
		return spec, errNoSandbox
	}
	return spec, nil
}

// retire stops a process once its calls in flight have finished.
func (f *Fleet) retire(p *process) {
	ctx, cancel := context.WithTimeout(f.lifetime, drainTimeout)
	defer cancel()
	p.Stop(ctx)
}

func (f *Fleet) dataDirectory() string { return filepath.Dir(f.options.Directory) }
