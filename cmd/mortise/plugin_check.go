package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/compat"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/internal/inspection"
)

// companions are the plugins that one under development needs.
type companions struct {
	With []string `type:"existingfile" placeholder:"BINARY" help:"A plugin that this one needs, unless it is bundled."`
}

func (c companions) inspector(ctx context.Context) (*inspection.Inspector, error) {
	beside, err := bundledSpecs()
	if err != nil {
		return nil, err
	}
	for _, binary := range c.With {
		beside = append(beside, binarySpec(binary))
	}
	return inspection.New(ctx, beside)
}

func binarySpec(path string) host.Spec { return host.Spec{Name: filepath.Base(path), Path: path} }

type pluginCheckCommand struct {
	Binary     string     `arg:"" type:"existingfile" help:"The plugin's program."`
	Against    string     `type:"existingfile" placeholder:"OLD" help:"An earlier version, to list the breaking changes."`
	Companions companions `embed:""`
}

type checkReport struct {
	inspection.Report
	Breaking []string `json:"breaking"`
}

func (c *pluginCheckCommand) Run(out *printer) error {
	report, err := c.check(context.Background())
	if err != nil {
		return err
	}
	answer, err := json.Marshal(report)
	if err := show(out, answer, err, func(r checkReport) { r.print(out) }); err != nil {
		return err
	}
	if found := len(slices.Concat(report.Refusals, report.Hazards, report.Breaking)); found > 0 {
		return fmt.Errorf("the check failed; findings: %d", found)
	}
	return nil
}

func (c *pluginCheckCommand) check(ctx context.Context) (report checkReport, err error) {
	inspector, err := c.Companions.inspector(ctx)
	if err != nil {
		return report, err
	}
	defer inspector.Close()

	manifest, err := inspector.Describe(ctx, binarySpec(c.Binary))
	if err != nil {
		return report, err
	}
	report.Report = inspector.Inspect(manifest)
	if c.Against == "" {
		return report, nil
	}
	old, err := inspector.Describe(ctx, binarySpec(c.Against))
	if err != nil {
		return report, err
	}
	if old.GetName() != manifest.GetName() {
		return report, fmt.Errorf("--against names the plugin %.40q, and not %.40q", old.GetName(), manifest.GetName())
	}
	report.Breaking = compat.Breaking(old, manifest)
	for _, name := range compat.Dropped(old, manifest) {
		report.Breaking = append(report.Breaking, name+": the tool is gone")
	}
	return report, nil
}

func (r checkReport) print(out *printer) {
	var rows [][]string
	var bytes, tokens int
	for _, cost := range r.Costs {
		rows = append(rows, []string{cost.Tool, strconv.Itoa(cost.Bytes), strconv.Itoa(cost.Tokens)})
		bytes, tokens = bytes+cost.Bytes, tokens+cost.Tokens
	}
	out.table([]string{"TOOL", "BYTES", "TOKENS"}, rows, "No tool would be listed.")
	out.line("%s %s adds %d bytes, about %d tokens, to a model's context.", r.Name, r.Version, bytes, tokens)
	printFindings(out, "Refused", r.Refusals)
	printFindings(out, "Not portable", r.Hazards)
	printFindings(out, "Breaking", r.Breaking)
}

func printFindings(out *printer, label string, findings []string) {
	for _, finding := range findings {
		out.line("%s: %s", label, finding)
	}
}
