package access

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

var toolPattern = regexp.MustCompile(`^[a-z0-9_.*]{1,64}$`)

// CheckPatterns refuses what can never match a tool's name.
func CheckPatterns(argument string, patterns []string) error {
	for _, pattern := range patterns {
		if !toolPattern.MatchString(pattern) {
			return fault.New(fault.InvalidArgument,
				"%s: %.80q is not a tool's name, or a pattern such as messages.*", argument, pattern)
		}
	}
	return nil
}

// Matching returns the first pattern that matches one of the tool's names, or "".
func (a Audience) Matching(patterns []string) string {
	for _, pattern := range patterns {
		for _, name := range a.Names {
			if matches, _ := path.Match(pattern, name); matches {
				return pattern
			}
		}
	}
	return ""
}

// policyAdmits applies the viewer's policy, and the closed default.
func (v Viewer) policyAdmits(a Audience) error {
	policy := v.Policy
	if policy == nil {
		policy = &noPolicy
	}
	if pattern := a.Matching(policy.Deny); pattern != "" {
		return fault.New(fault.Forbidden, "the agent's policy denies %s", pattern)
	}
	if policy.ReadOnly && a.Writers {
		return fault.New(fault.Forbidden, "the agent's policy is read-only")
	}
	if a.Closed && a.Matching(policy.Open) != "" {
		return nil
	}
	if len(policy.Allow) > 0 && a.Matching(policy.Allow) == "" {
		return fault.New(fault.Forbidden, "the agent's policy allows only other tools")
	}
	if a.Closed && !v.Admin && a.Matching(slices.DeleteFunc(slices.Clone(policy.Allow), sweeping)) == "" {
		return fault.New(fault.Forbidden,
			"no scope guards this tool, so it is closed to all but administrators until it is opened")
	}
	return nil
}

var noPolicy identity.Policy

// sweeping reports whether a pattern, such as * or *.v1, fits tools of any
// plugin. Allowing it is no decision about a tool that is installed later.
func sweeping(pattern string) bool { return strings.HasPrefix(pattern, "*") }

// NeedsApproval reports whether a person must approve each of the viewer's
// calls of a tool.
func (v Viewer) NeedsApproval(a Audience) bool {
	return a.Writers && v.Policy != nil && a.Matching(v.Policy.Approve) != ""
}

// DecidesFor returns the owner of the agents whose calls a person may see,
// approve and deny: that person, or "" for an administrator, who may for all.
func DecidesFor(caller *identity.Caller) string {
	if caller.Admin() {
		return ""
	}
	return caller.Principal.ID
}
