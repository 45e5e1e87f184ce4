package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/core/schema"
)

// settingFlags give a plugin's settings. Values go as text, which the server
// turns into what the plugin's schema asks for.
type settingFlags struct {
	Pairs    []string `arg:"" optional:"" name:"key=value" help:"Settings. A list or an object is written as JSON."`
	File     string   `placeholder:"PATH" help:"Settings as a JSON object; - is standard input."`
	FromFile []string `placeholder:"KEY=PATH" sep:"none" help:"One setting, such as a secret; - is standard input."`
	Unset    []string `placeholder:"KEY" help:"Remove a setting."`
}

// read never quotes a value in an error, since it may be a secret.
func (f *settingFlags) read() (jsontext.Value, error) {
	settings := schema.Arguments{}
	if f.File != "" {
		content, err := readFileOrInput(f.File)
		if err == nil {
			settings, err = schema.Parse(content)
		}
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
	}
	for i, pair := range slices.Concat(f.Pairs, f.FromFile) {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" {
			return nil, errors.New("a setting is written KEY=VALUE, or --from-file KEY=PATH")
		}
		if i >= len(f.Pairs) {
			content, err := readFileOrInput(value)
			if err != nil {
				return nil, fmt.Errorf("--from-file %s: %w", key, err)
			}
			value = strings.TrimRight(string(content), "\r\n")
		}
		if err := schema.CheckText(key, value); err != nil {
			return nil, err
		}
		settings[key] = value
	}
	for _, key := range f.Unset {
		settings[key] = nil
	}
	return settings.JSON(), nil
}

func readFileOrInput(path string) (content []byte, err error) {
	if path == "-" {
		content, err = io.ReadAll(os.Stdin)
	} else {
		content, err = os.ReadFile(path)
	}
	if err == nil && len(content) == 0 {
		err = errors.New("there is nothing to read")
	}
	return content, err
}

type pluginConfigureCommand struct {
	Name      string       `arg:"" help:"The plugin's name."`
	Settings  settingFlags `embed:""`
	RunAs     *string      `placeholder:"AGENT" help:"The agent that runs its schedules; '' for none."`
	Open      []string     `placeholder:"PATTERN" sep:"none" help:"Closed tools to open to everybody; '' for none."`
	ReadPath  []string     `placeholder:"PATH" sep:"none" help:"What it may read besides; '' for nothing."`
	WritePath []string     `placeholder:"PATH" sep:"none" help:"What it may write besides; '' for nothing."`
}

type configureRequest struct {
	Settings jsontext.Value `json:"settings"`
	fleet.Grants
}

func (c *pluginConfigureCommand) Run(api *client, out *printer) error {
	settings, err := c.Settings.read()
	readPaths, readErr := absolutePaths(c.ReadPath)
	writePaths, writeErr := absolutePaths(c.WritePath)
	if err := errors.Join(err, readErr, writeErr); err != nil {
		return err
	}
	grants := fleet.Grants{RunAs: c.RunAs, Open: withoutEmpty(c.Open), ReadPaths: readPaths, WritePaths: writePaths}
	request := configureRequest{Settings: settings, Grants: grants}
	answer, err := api.send(http.MethodPatch, route(pluginRoute, c.Name), request)
	return show(out, answer, err, func(configured onePlugin) { configured.announce("Configured", out) })
}

// withoutEmpty keeps a flag that is absent (nil) apart from one that is empty.
func withoutEmpty(values []string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

func absolutePaths(paths []string) (_ []string, err error) {
	paths = withoutEmpty(paths)
	for i := 0; i < len(paths) && err == nil; i++ {
		paths[i], err = filepath.Abs(paths[i])
	}
	return paths, err
}
