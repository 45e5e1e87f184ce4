package identity

// A Policy narrows or widens which tools an agent has, whatever its grants. Its
// lists hold names in either spelling, in which * stands for any run of
// characters. Package access applies it.
type Policy struct {
	// Allow, unless it is empty, holds the only tools that the agent has.
	Allow []string `json:"allow,omitempty" mortise:"max=200" jsonschema:"If any are named, the agent has only these tools. * is a wildcard"`
	// Deny beats every other list.
	Deny []string `json:"deny,omitempty" mortise:"max=200" jsonschema:"Tools that it does not have"`
	// Open adds closed tools, and takes nothing away.
	Open []string `json:"open,omitempty" mortise:"max=200" jsonschema:"Closed tools that it has as well"`
	// Approve holds the mutations that wait for a person's approval.
	Approve  []string `json:"approve,omitempty" mortise:"max=200" jsonschema:"Tools whose changes wait for a person's approval"`
	ReadOnly bool     `json:"read_only,omitzero"`
	// RateLimit and ToolRateLimit replace the server's. Zero is off.
	RateLimit     *int `json:"rate_limit,omitempty" mortise:"min=0,max=100000000" jsonschema:"Calls a minute, in place of the server's limit; 0 is off"`
	ToolRateLimit *int `json:"tool_rate_limit,omitempty" mortise:"min=0,max=100000000" jsonschema:"The same, for each tool"`
}
