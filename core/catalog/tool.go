package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

// The arguments that the core adds to tools, and keeps to itself.
const (
	KeyArgument     = "idempotency_key"
	RunArgument     = "run_id"
	ConfirmArgument = "confirm"
	WaitArgument    = "wait_seconds"
)

const (
	keySchema = `{"type":"string","minLength":1,"maxLength":128,` +
		`"description":"Unique to this change. Reuse it on a retry, and the change happens once."}`
	runSchema     = `{"type":"string","description":"The open run to record this in."}`
	confirmSchema = `{"type":"boolean","description":"Must be true: this is destructive."}`
	waitSchema    = `{"type":"integer","minimum":0,"maximum":50,"description":"Wait this long for news."}`

	defaultTimeout = 30 * time.Second
	longestTimeout = 10 * time.Minute
)

var (
	versionedName = regexp.MustCompile(`^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)+\.v[1-9][0-9]{0,3}$`)
	portableName  = regexp.MustCompile(`^[a-z0-9_]{1,40}$`)
)

// A Tool is a checked declaration.
type Tool struct {
	// Name is the versioned name.
	Name        string
	Portable    string
	Title       string
	Description string
	Plugin      string
	Mutates     bool
	Destructive bool
	// External says that its handler calls other systems.
	External bool
	// Deprecated says what to use instead, if the tool should no longer be used.
	Deprecated string
	// Feed says that a call can wait for news.
	Feed bool
	// Content says that the result's member "content" lists wire.Content.
	Content bool
	// Prompt marks an unlisted query that MCP offers as a prompt.
	Prompt bool
	// Unlisted tools are reached through routes and resources, and by name on REST.
	Unlisted bool
	Audience access.Audience
	Timeout  time.Duration
	// Input includes the core's own arguments.
	Input, Output *schema.Schema
	// Guard is nil for a tool that has no scope.
	Guard *Guard

	// agentInput is Input with the idempotency key required.
	agentInput *schema.Schema
}

// A Guard says how to find a call's scope, and what the caller needs there.
// With neither a Path nor a Collection, the scope is the built-in one of its kind.
type Guard struct {
	Kind *access.Kind
	Need access.Need
	// Path names the arguments that hold the scope's path.
	Path []string
	// Collection holds the record whose id is in the argument RecordID.
	Collection *records.Collection
	RecordID   string
}

// OptionalScope reports whether a call may leave out the scope that its guard finds.
func (t *Tool) OptionalScope() bool {
	path := t.Guard.Path
	return len(path) > 0 && !t.Input.Requires(path[len(path)-1])
}

// DefaultScope spares a caller that is confined to one scope naming it.
func (t *Tool) DefaultScope(arguments schema.Arguments, scopeID string) {
	if scopeID != "" && t.Guard != nil && len(t.Guard.Path) == 1 {
		if name := t.Guard.Path[0]; arguments[name] == nil || arguments[name] == "" {
			arguments[name] = scopeID
		}
	}
}

func (c *Catalog) addTools(p *Plugin) error {
	for _, declared := range p.Tools {
		tool, err := c.defineTool(p, declared)
		if err != nil {
			return fmt.Errorf("tool %.80s: %w", declared.Name, err)
		}
		for _, name := range []string{tool.Name, tool.Portable} {
			if other := c.tools[name]; other != nil {
				return fmt.Errorf("tool %s: plugin %s already has a tool named %s", tool.Name, other.Plugin, name)
			}
			c.tools[name] = tool
		}
	}
	return nil
}

func (c *Catalog) defineTool(p *Plugin, declared *wire.Tool) (*Tool, error) {
	tool := &Tool{
		Name:        declared.Name,
		Portable:    cmp.Or(declared.PortableName, strings.ReplaceAll(declared.Name, ".", "_")),
		Title:       declared.Title,
		Description: declared.Description,
		Plugin:      p.Name,
		Mutates:     declared.Kind == wire.ToolKind_TOOL_KIND_MUTATION,
		Destructive: declared.Destructive,
		External:    declared.External,
		Deprecated:  declared.Deprecated,
		Feed:        declared.Feed,
		Content:     declared.Content,
		Prompt:      declared.Prompt,
		Unlisted:    declared.Unlisted || declared.Prompt || declared.Audience == wire.Audience_AUDIENCE_FOLLOW_UPS,
		Timeout:     cmp.Or(time.Duration(declared.TimeoutSeconds)*time.Second, defaultTimeout),
		Audience: access.Audience{
			Who:        declared.Audience,
			Personal:   p.builtin != nil && slices.Contains(p.builtin.Personal, declared.Name),
			Publishers: declared.Publishers,
			Writers:    declared.Kind == wire.ToolKind_TOOL_KIND_MUTATION,
		},
	}
	if err := tool.check(declared); err != nil {
		return nil, err
	}
	if err := tool.compileSchemas(declared, p.builtin != nil); err != nil {
		return nil, err
	}
	if declared.Guard.GetFind() != nil {
		var err error
		if tool.Guard, err = c.defineGuard(p, tool, declared.Guard); err != nil {
			return nil, fmt.Errorf("its guard: %w", err)
		}
	}
	if tool.Deprecated != "" {
		tool.Description = "Deprecated: " + strings.TrimSuffix(tool.Deprecated, ".") + ". " + tool.Description
	}
	tool.Audience.Names = [2]string{tool.Name, tool.Portable}
	// Everybody has a role in the built-in scopes, so those guard nothing.
	unguarded := tool.Guard == nil || tool.Guard.Kind.Plugin == "" || tool.OptionalScope()
	tool.Audience.Closed = tool.External && unguarded && tool.Audience.Matching(p.Opened) == ""
	if declared.Publishers && (tool.Guard == nil || len(tool.Guard.Path) != 1) {
		return nil, errors.New("a tool for publishing tokens needs a guard that finds its scope from one argument")
	}
	return tool, nil
}

func (t *Tool) check(declared *wire.Tool) error {
	switch {
	case len(t.Name) > 64 || !versionedName.MatchString(t.Name):
		return errors.New("its name must be like notes.add.v1, and at most 64 characters")
	case !portableName.MatchString(t.Portable):
		return fmt.Errorf("its portable name, %.80q, must be at most 40 of a-z, 0-9 and _", t.Portable)
	case !t.Mutates && declared.Kind != wire.ToolKind_TOOL_KIND_QUERY:
		return errors.New("it must be a query or a mutation")
	case t.Destructive && !t.Mutates:
		return errors.New("only a mutation can be destructive")
	case t.Feed && t.Mutates:
		return errors.New("only a query can be a feed")
	case t.Prompt && (t.Mutates || t.Feed || !t.Content):
		return errors.New("a prompt must be a query with content, and not a feed")
	case wire.Audience_name[int32(declared.Audience)] == "":
		return errors.New("its audience is not one that this version of Mortise knows")
	case strings.HasPrefix(t.Portable, "admin_") != (declared.Audience == wire.Audience_AUDIENCE_ADMINS) && !t.Unlisted:
		return errors.New("a portable name starts with admin_ if, and only if, the tool is for administrators")
	case t.Timeout > longestTimeout:
		return fmt.Errorf("its timeout must be at most %s", longestTimeout)
	}
	return nil
}

func (t *Tool) compileSchemas(declared *wire.Tool, builtin bool) (err error) {
	if t.Output, err = compile(declared.OutputSchema, (*schema.Schema).Opened); err != nil {
		return fmt.Errorf("its output schema: %w", err)
	}
	t.Input, err = compile(declared.InputSchema, (*schema.Schema).Closed)
	add := func(to *schema.Schema, name, property string, required bool) (added *schema.Schema) {
		if err == nil {
			added, err = to.With(name, []byte(property), required)
		}
		return added
	}
	if t.Feed {
		t.Input = add(t.Input, WaitArgument, waitSchema, false)
	}
	if t.Destructive {
		t.Input = add(t.Input, ConfirmArgument, confirmSchema, false)
	}
	if t.agentInput = t.Input; t.Mutates && err == nil {
		// The core's tools that act on a run require the argument themselves.
		if !builtin || !t.Input.Has(RunArgument) {
			t.Input = add(t.Input, RunArgument, runSchema, false)
		}
		t.agentInput = add(t.Input, KeyArgument, keySchema, true)
		t.Input = add(t.Input, KeyArgument, keySchema, false)
	}
	if err != nil {
		return fmt.Errorf("its input schema: %w", err)
	}
	return nil
}

// compile takes a missing schema for that of any object.
func compile(raw []byte, adapt func(*schema.Schema) (*schema.Schema, error)) (*schema.Schema, error) {
	if len(raw) == 0 {
		raw = []byte(`{"type":"object"}`)
	}
	compiled, err := schema.Compile(raw)
	if err != nil {
		return nil, err
	}
	return adapt(compiled)
}

func (c *Catalog) defineGuard(p *Plugin, tool *Tool, declared *wire.Guard) (guard *Guard, err error) {
	guard = &Guard{Need: access.Need{Role: declared.Role, ExplicitGrant: declared.ExplicitGrant}}
	var kind string
	var arguments []string
	switch find := declared.Find.(type) {
	case *wire.Guard_Name:
		kind, guard.Path, arguments = find.Name.Kind, find.Name.Arguments, find.Name.Arguments
		if len(arguments) == 0 {
			return nil, errors.New("it names no argument")
		}
	case *wire.Guard_Record:
		guard.Collection, guard.RecordID = p.Readable[find.Record.Collection], find.Record.Argument
		if guard.Collection == nil || !tool.Input.Requires(guard.RecordID) {
			return nil, errors.New("it needs a collection that the plugin can read, and a required argument")
		}
		kind, arguments = guard.Collection.GetKind(), []string{guard.RecordID}
	case *wire.Guard_Builtin:
		if kind = find.Builtin; kind != access.Account && kind != access.Installation {
			return nil, fmt.Errorf("the built-in scopes are %s and %s", access.Account, access.Installation)
		}
	}
	for _, name := range arguments {
		if tool.Input.TypeOf(name) != "string" {
			return nil, fmt.Errorf("the tool has no string argument %.40q", name)
		}
	}
	if guard.Kind, err = c.useKind(p, kind); err != nil {
		return nil, err
	}
	return guard, guard.Kind.HasRoles(declared.Role)
}
