package console

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/schema"
)

const serverLimit = "As the server says"

var (
	policySheet = sheet{
		{name: "allow", label: "Allow", control: textListControl, placeholder: "Every tool", hint: "It has only these"},
		{name: "deny", label: "Deny", control: textListControl, hint: "This beats every other list"},
		{name: "approve", label: "Needs approval", control: textListControl, hint: "Changes that wait for a person"},
		{name: "open", label: "Open", control: textListControl, hint: "Closed tools that it has as well"},
		{
			name: "rate_limit", label: "Calls a minute", control: numberControl,
			placeholder: serverLimit, hint: "0 is no limit",
		},
		{
			name: "tool_rate_limit", label: "Calls a minute to one tool", control: numberControl,
			placeholder: serverLimit, hint: "0 is no limit",
		},
		{name: "read_only", label: "Changes", control: choiceControl, placeholder: "Allowed", choices: []option{
			{value: "true", label: "None: read-only"},
		}},
	}

	savePolicy = &action{
		name:      "save-policy",
		tool:      "agents.set_policy.v1",
		arguments: func(v *visit) (schema.Arguments, error) { return policySheet.values(v.r.PostForm) },
		done:      "The policy is saved.",
	}
)

type policyResult struct {
	Policy    jsontext.Value `json:"policy"`
	Unmatched []string       `json:"unmatched"`
}
