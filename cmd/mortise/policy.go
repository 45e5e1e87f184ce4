package main

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mortise/mortise/core/identity"
)

type agentPolicyCommand struct {
	Name string `arg:"" help:"The agent's name."`

	Allow   []string `placeholder:"PATTERN" help:"Allow tools, by name or as in messages.*. It then has only those allowed."`
	Deny    []string `placeholder:"PATTERN" help:"Take tools away, whatever else is said."`
	Open    []string `placeholder:"PATTERN" help:"Add tools that are closed to all but administrators."`
	Approve []string `placeholder:"PATTERN" help:"Make these tools' changes wait for a person's approval."`

	RemoveAllow   []string `placeholder:"PATTERN" help:"Undo an --allow."`
	RemoveDeny    []string `placeholder:"PATTERN" help:"Undo a --deny."`
	RemoveOpen    []string `placeholder:"PATTERN" help:"Undo an --open."`
	RemoveApprove []string `placeholder:"PATTERN" help:"Undo an --approve."`

	ReadOnly      *bool  `negatable:"" help:"Take away every tool that changes something."`
	RateLimit     string `placeholder:"N" help:"Its calls a minute: a number, 0 for no limit, or default."`
	ToolRateLimit string `placeholder:"N" help:"The same, for each tool."`
	Clear         bool   `help:"Start from an empty policy."`
}

type shownPolicy struct {
	Policy    identity.Policy `json:"policy"`
	Unmatched []string        `json:"unmatched"`
}

func (c *agentPolicyCommand) Run(api *client, out *printer) error {
	path := route("/agents/%s/policy", c.Name)
	answer, err := api.get(path)
	old, err := decode[shownPolicy](answer, err)
	if err != nil {
		return err
	}
	policy, err := c.apply(old.Policy)
	if err == nil && !reflect.DeepEqual(policy, old.Policy) {
		answer, err = api.send(http.MethodPut, path, policy)
	}
	now, err := decode[shownPolicy](answer, err)
	if err != nil {
		return err
	}

	for _, pattern := range now.Unmatched {
		out.note("Warning: %s matches no tool that it could apply to; `mortise tools` lists them.", pattern)
	}
	if len(old.Policy.Allow) > 0 && len(now.Policy.Allow) == 0 {
		out.note("Warning: the allow list is now empty, so it holds back no tool.")
	}
	return show(out, answer, nil, func(shown shownPolicy) { printPolicy(out, shown.Policy) })
}

// apply returns a policy with the flags' changes.
func (c *agentPolicyCommand) apply(p identity.Policy) (identity.Policy, error) {
	if c.Clear {
		p = identity.Policy{}
	}
	if c.ReadOnly != nil {
		p.ReadOnly = *c.ReadOnly
	}
	err := cmp.Or(
		editPatterns("allow", &p.Allow, c.Allow, c.RemoveAllow),
		editPatterns("deny", &p.Deny, c.Deny, c.RemoveDeny),
		editPatterns("open", &p.Open, c.Open, c.RemoveOpen),
		editPatterns("approve", &p.Approve, c.Approve, c.RemoveApprove),
		editLimit("--rate-limit", &p.RateLimit, c.RateLimit),
		editLimit("--tool-rate-limit", &p.ToolRateLimit, c.ToolRateLimit),
	)
	return p, err
}

func editPatterns(name string, list *[]string, add, remove []string) error {
	edited := slices.Clone(*list)
	for _, pattern := range remove {
		if !slices.Contains(*list, pattern) {
			return fmt.Errorf("--remove-%s: the %s list does not hold %q", name, name, pattern)
		}
		edited = slices.DeleteFunc(edited, func(held string) bool { return held == pattern })
	}
	for _, pattern := range add {
		if !slices.Contains(edited, pattern) {
			edited = append(edited, pattern)
		}
	}
	*list = edited
	return nil
}

func editLimit(flag string, limit **int, value string) error {
	switch count, err := strconv.Atoi(value); {
	case value == "":
	case value == "default":
		*limit = nil
	case err != nil || count < 0:
		return fmt.Errorf("%s takes a number of calls a minute, 0 for no limit, or default, and not %q", flag, value)
	default:
		*limit = &count
	}
	return nil
}

func printPolicy(out *printer, p identity.Policy) {
	out.line("Allow:            %s", cmp.Or(strings.Join(p.Allow, ", "), "every tool that is not closed"))
	out.line("Deny:             %s", cmp.Or(strings.Join(p.Deny, ", "), "-"))
	out.line("Open:             %s", cmp.Or(strings.Join(p.Open, ", "), "-"))
	out.line("Approve:          %s", cmp.Or(strings.Join(p.Approve, ", "), "-"))
	out.line("Read-only:        %s", yesNo(p.ReadOnly))
	out.line("Rate limit:       %s", describeLimit(p.RateLimit))
	out.line("Tool rate limit:  %s", describeLimit(p.ToolRateLimit))
}

func describeLimit(limit *int) string {
	switch {
	case limit == nil:
		return "the server's"
	case *limit == 0:
		return "none"
	}
	return fmt.Sprintf("%d a minute", *limit)
}

type agentExplainCommand struct {
	Name string `arg:"" help:"The agent's name."`
	Tool string `arg:"" help:"The tool, by either of its names."`
}

type explanation struct {
	Tool          string   `json:"tool"`
	Allowed       bool     `json:"allowed"`
	NeedsApproval bool     `json:"needs_approval"`
	Reason        string   `json:"reason"`
	Scopes        []string `json:"scopes"`
}

func (c *agentExplainCommand) Run(api *client, out *printer) error {
	answer, err := api.get(route("/agents/%s/tools/%s", c.Name, c.Tool))
	return show(out, answer, err, func(e explanation) {
		verdict := "may not"
		if e.Allowed {
			verdict = "may"
		}
		out.line("%s %s call %s: %s.", c.Name, verdict, e.Tool, e.Reason)
		if len(e.Scopes) > 0 {
			out.line("Where: %s", strings.Join(e.Scopes, ", "))
		}
		if e.Allowed && e.NeedsApproval {
			out.line("Each call waits for a person's approval.")
		}
	})
}
