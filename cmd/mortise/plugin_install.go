package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mattn/go-isatty"

	"github.com/mortise/mortise/core/fleet"
)

// A pluginInstallCommand uploads nothing: it takes both an administrator's
// token and the right to write to the server's disk to make it run a program.
type pluginInstallCommand struct {
	Binary     string       `arg:"" type:"existingfile" help:"The plugin's program."`
	Settings   settingFlags `embed:""`
	Yes        bool         `short:"y" help:"Approve all that it asks for, without being asked."`
	Unconfined bool         `help:"Run it even where the system has no sandbox."`
}

type installRequest struct {
	fleet.Binary
	Approve  bool           `json:"approve"`
	Settings jsontext.Value `json:"settings"`
}

func (c *pluginInstallCommand) Run(api *client, out *printer) error {
	settings, err := c.Settings.read()
	if err != nil {
		return err
	}
	list, err := decode[pluginList](api.get("/plugins"))
	if err != nil {
		return err
	}
	sum, isNew, err := stage(c.Binary, list.Directory)
	if err != nil {
		return fmt.Errorf("copy the plugin: %w; install on the server's host, as the server's user", err)
	}
	request := installRequest{Binary: fleet.Binary{SHA256: sum, Unconfined: c.Unconfined}, Settings: settings}
	if err = c.install(api, out, request); err != nil && isNew && !errors.Is(err, errNoAnswer) {
		// The refusal is what matters, and the server sweeps a copy that stays.
		_ = os.Remove(filepath.Join(list.Directory, sum))
	}
	return err
}

func (c *pluginInstallCommand) install(api *client, out *printer, request installRequest) error {
	review, err := decode[fleet.Review](api.send(http.MethodPost, "/plugins/review", request.Binary))
	if err != nil {
		return err
	}
	if out.json {
		showReview(&printer{stdout: out.stderr, stderr: out.stderr}, review)
	} else {
		showReview(out, review)
	}
	// Nobody is asked about what the server is about to refuse.
	if review.NeedsApproval && (review.Upgrade == nil || len(review.Upgrade.Breaking) == 0) {
		if err := c.askApproval(out); err != nil {
			return err
		}
		request.Approve = true
	}
	answer, err := api.send(http.MethodPost, "/plugins", request)
	return show(out, answer, err, func(installed onePlugin) { installed.announce("Installed", out) })
}

func (c *pluginInstallCommand) askApproval(out *printer) error {
	if c.Yes {
		return nil
	}
	if !isatty.IsTerminal(os.Stdin.Fd()) {
		return errors.New("nothing was installed: this needs approval, and there is no terminal to ask on; " +
			"pass --yes to approve it")
	}
	_, _ = io.WriteString(out.stderr, "Approve and install? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was installed")
	}
	return nil
}

func showReview(out *printer, review fleet.Review) {
	out.line("%s %s", review.Name, review.Version)
	if review.Description != "" {
		out.line("%s", review.Description)
	}
	out.line("SHA-256: %s", review.SHA256)
	out.line("Sandbox: %s", review.Sandbox)
	var tools []string
	for _, tool := range review.Tools {
		tools = append(tools, describeReviewed(tool))
	}
	showList(out, "Tools", tools)
	showList(out, "Routes", review.Routes)
	showPermissions(out, review.Permissions)
	showList(out, "Settings that it needs", review.MissingSettings)
	if upgrade := review.Upgrade; upgrade != nil {
		showList(out, "Changes from "+upgrade.From, upgrade.Diff)
		showList(out, "New permissions", upgrade.NewPermissions)
		showList(out, "Tools that callers lose", upgrade.DroppedTools)
		showList(out, "Settings that are erased", upgrade.ErasedSettings)
		showList(out, "Incompatible changes", upgrade.Breaking)
	}
	out.write("\n")
}

func describeReviewed(tool fleet.ReviewedTool) string {
	kind := "query"
	if tool.Mutates {
		kind = "mutation"
	}
	if tool.External {
		kind = "external " + kind
	}
	if tool.Closed {
		kind += ", closed"
	}
	return fmt.Sprintf("%s (%s): %s", tool.Name, kind, tool.Description)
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
