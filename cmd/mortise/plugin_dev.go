package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/internal/filetree"
	"github.com/mortise/mortise/internal/inspection"
	"github.com/mortise/mortise/internal/workbench"
)

const (
	// devDataDir is never MORTISE_DATA_DIR, since this command may empty it.
	devDataDir    = ".mortise-dev"
	watchInterval = 200 * time.Millisecond
)

type pluginDevCommand struct {
	Directory  string     `arg:"" optional:"" default:"." type:"existingdir" help:"The plugin's main package."`
	Settings   string     `type:"existingfile" placeholder:"FILE" help:"A JSON object of the plugin's settings."`
	Companions companions `embed:""`
}

// A devSession is a server of the author's own, and the plugin that it follows.
type devSession struct {
	*pluginDevCommand
	out       *printer
	options   workbench.Options
	inspector *inspection.Inspector
	bench     *workbench.Bench
	demo      *demo
	// installed is the name of the plugin, once a build of it is in place.
	installed string
}

func (c *pluginDevCommand) Run(at *location, out *printer) (err error) {
	if err := checkListen(at.Listen); err != nil {
		return err
	}
	if c.Directory, err = filepath.EvalSymlinks(c.Directory); err != nil {
		return err
	}
	if c.sources() == "" {
		return fmt.Errorf("%s holds no Go program; make one with `mortise plugin new NAME`", c.Directory)
	}
	s := &devSession{pluginDevCommand: c, out: out, options: workbench.Options{
		Listen:  at.Listen,
		DataDir: filepath.Join(c.Directory, devDataDir),
		Version: version(),
		Log:     hclog.New(&hclog.LoggerOptions{Output: out.stderr}),
	}}
	if s.options.Bundled, err = bundledSpecs(); err != nil {
		return err
	}
	ctx := untilSignal(s.options.Log)
	if s.inspector, err = c.Companions.inspector(ctx); err != nil {
		return err
	}
	defer s.inspector.Close()

	if err = s.open(ctx); err == nil {
		err = s.watch(ctx)
	}
	if s.bench != nil {
		err = errors.Join(err, s.bench.Close())
	}
	return err
}

// sources returns the state of the files that a save may change.
func (c *pluginDevCommand) sources() string {
	isSource := func(path string) bool {
		return slices.Contains([]string{".go", ".mod", ".sum"}, filepath.Ext(path)) &&
			!strings.HasSuffix(path, "_test.go")
	}
	return filetree.State(c.Directory, isSource) + filetree.State(c.Settings, func(string) bool { return true })
}

// open starts the server, with the demo's channel and agent.
func (s *devSession) open(ctx context.Context) (err error) {
	if s.bench, err = workbench.Open(ctx, s.options); err != nil {
		return err
	}
	// After a reset, clients find the server where it was.
	s.options.Listen = strings.TrimPrefix(s.bench.URL(), "http://")
	if s.demo, err = prepareDemo(&location{DataDir: s.options.DataDir}, s.bench.URL()); err != nil {
		return err
	}
	for _, path := range s.Companions.With {
		binary, err := os.ReadFile(path)
		if err == nil {
			_, err = s.bench.Install(ctx, binary, nil)
		}
		if err != nil {
			return fmt.Errorf("--with %s: %w", path, err)
		}
	}
	s.out.line("A development server is at %s, with the channel %s and %s, whose token is in %s.",
		s.bench.URL(), demoName, s.demo.agent.Username, demoTokenFile)
	s.out.line("Other commands reach it with MORTISE_DATA_DIR=%s", s.options.DataDir)
	return nil
}

// watch swaps the plugin after each save, until ctx ends or the server is lost.
func (s *devSession) watch(ctx context.Context) error {
	built := ""
	for ctx.Err() == nil {
		if now := s.sources(); now != built {
			built = now
			switch err := s.swap(ctx); {
			case err == nil || ctx.Err() != nil:
			case s.bench == nil:
				return err
			default:
				s.out.block("", err.Error())
				s.out.line("Waiting for the next save.")
			}
		}
		time.Sleep(watchInterval)
	}
	return nil
}

func (s *devSession) swap(ctx context.Context) error {
	binary, err := workbench.Build(ctx, s.Directory)
	if err != nil {
		return err
	}
	settings, err := s.readSettings()
	if err != nil {
		return err
	}
	if err := s.vet(ctx, binary); err != nil {
		return err
	}
	if err := s.makeRoom(ctx, binary); err != nil {
		return err
	}
	plugin, err := s.bench.Install(ctx, binary, settings)
	if err != nil {
		return err
	}
	s.installed = plugin.Name
	// The demo's agent runs the schedules, and may call the external tools.
	plugin, err = s.bench.Grant(ctx, plugin.Name, fleet.Grants{RunAs: &s.demo.agent.Name, Open: []string{"*"}})
	if err = cmp.Or(err, plugin.Running()); err == nil {
		s.out.line("Serving %s %s: %s", plugin.Name, plugin.Version, strings.Join(plugin.Tools, ", "))
	}
	return err
}

func (c *pluginDevCommand) readSettings() (jsontext.Value, error) {
	if c.Settings == "" {
		return jsontext.Value("{}"), nil
	}
	text, err := os.ReadFile(c.Settings)
	if settings := jsontext.Value(text); err == nil && (!settings.IsValid() || settings.Kind() != '{') {
		err = fmt.Errorf("%s does not hold a JSON object", c.Settings)
	}
	return text, err
}

// vet refuses a build that even a new server would. Such a one is not worth
// giving up the running one for.
func (s *devSession) vet(ctx context.Context, binary []byte) error {
	spec := binarySpec(filepath.Join(s.options.DataDir, "build"))
	spec.SHA256 = workbench.Checksum(binary)
	if err := os.WriteFile(spec.Path, binary, 0o700); err != nil {
		return err
	}
	defer os.Remove(spec.Path)
	manifest, err := s.inspector.Describe(ctx, spec)
	if err != nil {
		return err
	}
	report := s.inspector.Inspect(manifest)
	printFindings(s.out, "Not portable", report.Hazards)
	printFindings(s.out, "Refused", report.Refusals)
	if len(report.Refusals) > 0 {
		return errors.New("this build cannot be installed")
	}
	return nil
}

// makeRoom gives up as little as the server's rules allow: nothing for an
// upgrade, the installed plugin for a breaking change or a new name, and the
// database for a change that what is stored there stands in the way of.
func (s *devSession) makeRoom(ctx context.Context, binary []byte) error {
	review, err := s.bench.Review(ctx, binary)
	switch {
	case fault.Is(err, fault.Conflict):
		s.out.line("A production server would refuse this upgrade: %v", err)
		s.out.line("Starting again with an empty database, and new tokens.")
		return s.reset(ctx)
	case err != nil:
		return err
	case review.Upgrade != nil && len(review.Upgrade.Breaking) > 0:
		printFindings(s.out, "A production server would refuse this upgrade", review.Upgrade.Breaking)
		s.installed = ""
		return s.bench.Remove(ctx, review.Name)
	case s.installed != "" && s.installed != review.Name:
		former := s.installed
		s.installed = ""
		return s.bench.Remove(ctx, former)
	default:
		return nil
	}
}

func (s *devSession) reset(ctx context.Context) error {
	err := s.bench.Close()
	s.bench, s.installed = nil, ""
	if err := errors.Join(err, os.RemoveAll(s.options.DataDir)); err != nil {
		return err
	}
	return s.open(ctx)
}
