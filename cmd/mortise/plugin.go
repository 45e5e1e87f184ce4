package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type pluginCommands struct {
	List    pluginListCommand    `cmd:"" help:"List the plugins and how each is doing."`
	Enable  pluginEnableCommand  `cmd:"" help:"Start a plugin and offer its tools."`
	Disable pluginDisableCommand `cmd:"" help:"Withdraw a plugin's tools and stop it. Its data stays."`
	Install pluginInstallCommand `cmd:"" help:"Install and enable a plugin's binary, on the server's host."`
}

type plugin struct {
	Name     string   `json:"name"`
	Version  string   `json:"version"`
	Bundled  bool     `json:"bundled"`
	Enabled  bool     `json:"enabled"`
	State    string   `json:"state"`
	Reason   string   `json:"reason"`
	Restarts int      `json:"restarts"`
	Tools    []string `json:"tools"`
}

type pluginList struct {
	// Directory is where the server keeps installed binaries.
	Directory string   `json:"directory"`
	Pinned    bool     `json:"pinned"`
	Plugins   []plugin `json:"plugins"`
}

type onePlugin struct {
	Plugin plugin `json:"plugin"`
}

type pluginListCommand struct{}

func (*pluginListCommand) Run(api *client, out *printer) error {
	answer, err := api.get("/plugins")
	return show(out, answer, err, func(list pluginList) {
		var rows [][]string
		for _, p := range list.Plugins {
			rows = append(rows, []string{
				p.Name, p.Version, yesNo(p.Bundled), yesNo(p.Enabled), p.State,
				strconv.Itoa(len(p.Tools)), strconv.Itoa(p.Restarts), p.Reason,
			})
		}
		header := []string{"NAME", "VERSION", "BUNDLED", "ENABLED", "STATE", "TOOLS", "RESTARTS", "REASON"}
		out.table(header, rows, "There are no plugins.")
		if list.Pinned {
			out.note("MORTISE_PLUGINS pins the enabled set.")
		}
	})
}

type pluginEnableCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginEnableCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route("/plugins/%s/enable", c.Name), nil)
	return show(out, answer, err, func(enabled onePlugin) { enabled.announce("Enabled", out) })
}

func (p onePlugin) announce(verb string, out *printer) {
	out.line("%s %s %s.", verb, p.Plugin.Name, p.Plugin.Version)
	if len(p.Plugin.Tools) > 0 {
		out.line("Tools: %s", strings.Join(p.Plugin.Tools, ", "))
	}
}

type pluginDisableCommand struct {
	Name string `arg:"" help:"The plugin's name."`
}

func (c *pluginDisableCommand) Run(api *client, out *printer) error {
	answer, err := api.send(http.MethodPost, route("/plugins/%s/disable", c.Name), nil)
	return show(out, answer, err, func(struct{}) { out.line("Disabled %s. Its data is kept.", c.Name) })
}

// A pluginInstallCommand uploads nothing: it takes both an administrator's
// token and the right to write to the server's disk to make it run a program.
type pluginInstallCommand struct {
	Binary string `arg:"" type:"existingfile" help:"The plugin's program."`
}

func (c *pluginInstallCommand) Run(api *client, out *printer) error {
	list, err := decode[pluginList](api.get("/plugins"))
	if err != nil {
		return err
	}
	sum, isNew, err := stage(c.Binary, list.Directory)
	if err != nil {
		return fmt.Errorf("copy the plugin: %w; install on the server's host, as the server's user", err)
	}

	answer, err := api.send(http.MethodPost, "/plugins", map[string]string{"sha256": sum})
	if err != nil && isNew && !errors.Is(err, errNoAnswer) {
		// The refusal is what matters; a copy that stays is only clutter.
		_ = os.Remove(filepath.Join(list.Directory, sum))
	}
	return show(out, answer, err, func(installed onePlugin) { installed.announce("Installed", out) })
}

// stage copies a binary into the directory under the name of its SHA-256. The
// name appears only once the whole file is on disk.
func stage(binary, directory string) (sum string, isNew bool, err error) {
	source, err := os.Open(binary)
	if err != nil {
		return "", false, err
	}
	defer source.Close()

	staged, err := os.CreateTemp(directory, ".staged-*")
	if err != nil {
		return "", false, err
	}
	defer os.Remove(staged.Name())

	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(staged, hash), source)
	if err := errors.Join(err, staged.Chmod(0o700), staged.Sync(), staged.Close()); err != nil {
		return "", false, err
	}

	sum = hex.EncodeToString(hash.Sum(nil))
	target := filepath.Join(directory, sum)
	_, err = os.Stat(target)
	return sum, errors.Is(err, fs.ErrNotExist), os.Rename(staged.Name(), target)
}
