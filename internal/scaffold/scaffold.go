// Package scaffold writes the Go module of a new plugin. It leaves either a
// module whose dependencies are resolved, or nothing.
package scaffold

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/mortise/mortise/core/builtin"
	"github.com/mortise/mortise/sdk/wire"
)

//go:embed all:template
var templates embed.FS

// leastGo is the release that brought what the templates use. The go command
// raises it to what the SDK needs.
const leastGo = "1.26"

// A Plugin is what a new module is made from.
type Plugin struct {
	// Name is the plugin's, and that of its directory.
	Name string
	// Version is the release of Mortise to depend on, unless SDK is set.
	Version string
	// SDK is the path of a checkout of Mortise.
	SDK string
}

// Write makes the module in a new directory under the present one.
func Write(ctx context.Context, p Plugin) error {
	if err := checkName(p.Name); err != nil {
		return err
	}
	sums, err := p.locateSDK()
	if err != nil {
		return err
	}
	if err := os.Mkdir(p.Name, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; choose another name, or remove it", p.Name)
	} else if err != nil {
		return err
	}
	err = errors.Join(p.render(), os.WriteFile(filepath.Join(p.Name, "go.sum"), sums, 0o644))
	if err == nil {
		err = p.resolve(ctx)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(p.Name))
	}
	return nil
}

// checkName asks the catalog, which has the rules for a plugin's name and for
// the names of tools that begin with it.
func checkName(name string) error {
	own, err := builtin.Lineup(builtin.Options{})
	if err != nil {
		return err
	}
	tool := &wire.Tool{Name: name + ".list.v1", Kind: wire.ToolKind_TOOL_KIND_QUERY}
	if _, err := own.Catalog.With(&wire.Manifest{Name: name, Tools: []*wire.Tool{tool}}); err != nil {
		return fmt.Errorf("a plugin cannot be called that: %w", err)
	}
	return nil
}

// locateSDK settles which SDK the module uses. Of a checkout it returns the
// checksums, which spare the go command asking for each.
func (p *Plugin) locateSDK() (sums []byte, err error) {
	if p.SDK == "" {
		if !strings.HasPrefix(p.Version, "v") || strings.HasSuffix(p.Version, "+dirty") {
			return nil, errors.New("this build of Mortise has no published SDK; give its checkout with --sdk PATH")
		}
		return nil, nil
	}
	if p.SDK, err = filepath.Abs(p.SDK); err != nil {
		return nil, err
	}
	p.Version = "v0.0.0"
	for _, root := range []string{p.SDK, filepath.Dir(p.SDK)} {
		if _, err := os.Stat(filepath.Join(root, "sdk", "sdktest")); err == nil {
			p.SDK = root
			return os.ReadFile(filepath.Join(root, "go.sum"))
		}
	}
	return nil, fmt.Errorf("--sdk: %s is not a checkout of Mortise", p.SDK)
}

func (p *Plugin) render() error {
	all, err := template.ParseFS(templates, "template/*")
	if err != nil {
		return err
	}
	// The prefix keeps a name such as "log" from clashing with the standard library.
	values := struct {
		*Plugin
		Module, Go string
	}{Plugin: p, Module: "example.com/" + p.Name, Go: leastGo}
	for _, file := range all.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, values); err != nil {
			return err
		}
		path := filepath.Join(p.Name, strings.TrimSuffix(file.Name(), ".tmpl"))
		if err := os.WriteFile(path, text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// resolve completes go.mod and go.sum. Unlike go mod tidy, it fetches nothing
// that only the tests of dependencies need.
func (p *Plugin) resolve(ctx context.Context) error {
	var complaints strings.Builder
	list := exec.CommandContext(ctx, "go", "list", "-mod=mod", "-deps", "-test", ".")
	list.Dir, list.Env, list.Stderr = p.Name, append(os.Environ(), "GOWORK=off"), &complaints
	if err := list.Run(); err != nil {
		return fmt.Errorf("go cannot fetch the SDK or what it needs (--sdk PATH uses a checkout): %w: %s",
			err, strings.Join(strings.Fields(complaints.String()), " "))
	}
	return nil
}
