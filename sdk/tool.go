package sdk

import (
	"cmp"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/mortise/mortise/internal/infer"
	"github.com/mortise/mortise/sdk/wire"
)

// A Tool is a declared query, mutation or prompt.
type Tool struct {
	name        string
	description string
	kind        wire.ToolKind
	options     []ToolOption
	input       reflect.Type
	output      reflect.Type
	run         func(tx *Tx, scopeField []int) (any, error)
}

// Query declares a tool that only reads. Its name ends in a version, as in
// "notes.search.v1". In is a struct, and Out a struct or a pointer to one.
//
// A [Scope] field of In gives the tool a guard: the caller needs the role that
// reads the plugin's collections there, unless [Role] states another.
func Query[In, Out any](name, description string, handle func(*Tx, In) (Out, error), options ...ToolOption) *Tool {
	return newTool(wire.ToolKind_TOOL_KIND_QUERY, name, description, handle, options)
}

// Mutation declares a tool that also writes. It is like [Query], but the role
// that its guard implies is the one that writes the plugin's collections.
func Mutation[In, Out any](name, description string, handle func(*Tx, In) (Out, error), options ...ToolOption) *Tool {
	return newTool(wire.ToolKind_TOOL_KIND_MUTATION, name, description, handle, options)
}

func newTool[In, Out any](
	kind wire.ToolKind, name, description string, handle func(*Tx, In) (Out, error), options []ToolOption,
) *Tool {
	run := func(tx *Tx, scopeField []int) (any, error) {
		var in In
		if err := decodeArguments(tx.call.GetArguments(), &in); err != nil {
			return nil, NothingHappened(err)
		}
		if scopeField != nil {
			field := reflect.ValueOf(&in).Elem().FieldByIndex(scopeField)
			scope, _ := reflect.TypeAssert[*Scope](field.Addr())
			*scope = tx.Scope()
		}
		out, err := handle(tx, in)
		return &out, err
	}
	return &Tool{
		name:        name,
		description: description,
		kind:        kind,
		options:     options,
		input:       reflect.TypeFor[In](),
		output:      reflect.TypeFor[Out](),
		run:         run,
	}
}

func (t *Tool) declare(d *declaration) { d.tools = append(d.tools, t) }

// compile adds the tool, its routes and its resources to the manifest.
func (t *Tool) compile(manifest *wire.Manifest) (*handler, error) {
	spec := &toolSpec{tool: &wire.Tool{Name: t.name, Description: t.description, Kind: t.kind}}
	for _, option := range t.options {
		option.applyToTool(spec)
	}
	if err := spec.inferSchemas(t.input, infer.Pointee(t.output)); err != nil {
		return nil, err
	}
	mutates := t.kind == wire.ToolKind_TOOL_KIND_MUTATION
	scope, err := scopeFieldOf(t.input)
	if err != nil {
		return nil, err
	}
	if spec.tool.Guard, err = spec.guard.compile(manifest, scope.Name, mutates); err != nil {
		return nil, err
	}
	if mutates && len(spec.resources) > 0 {
		return nil, errors.New("only a query can be a resource")
	}
	if mutates && spec.tool.GetFeed() {
		return nil, errors.New("only a query can be a feed")
	}
	if !mutates && len(spec.schedules) > 0 {
		return nil, errors.New("only a mutation can be scheduled")
	}
	manifest.Schedules = append(manifest.Schedules, spec.schedules...)
	manifest.Tools = append(manifest.Tools, spec.tool)
	manifest.Routes = append(manifest.Routes, spec.routes...)
	manifest.Resources = append(manifest.Resources, spec.resources...)
	return &handler{mutates: mutates, verbatim: spec.verbatim, scopeField: scope.Index, run: t.run}, nil
}

// A toolSpec gathers a tool's options.
type toolSpec struct {
	tool      *wire.Tool
	guard     guardSpec
	routes    []*wire.Route
	resources []*wire.Resource
	schedules []*wire.Schedule
	verbatim  bool
}

// A ToolOption says more about a [Query] or a [Mutation].
type ToolOption interface {
	applyToTool(*toolSpec)
}

type toolOption func(*toolSpec)

func (o toolOption) applyToTool(spec *toolSpec) { o(spec) }

// Title gives a tool a name for people.
func Title(title string) ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.Title = title })
}

// Portable sets the name for hosts that reject dots: at most 40 of a-z, 0-9
// and _. By default it is the versioned name with underscores.
func Portable(name string) ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.PortableName = name })
}

// Destructive makes callers pass confirm: true.
func Destructive() ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.Destructive = true })
}

// Unlisted offers a tool only through its routes and resources.
func Unlisted() ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.Unlisted = true })
}

// Publishers lets publishing tokens call a tool's routes, in their own scope.
func Publishers() ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.Publishers = true })
}

// Verbatim leaves a tool's result as it is. Otherwise every string in it
// passes through [Inert].
func Verbatim() ToolOption {
	return toolOption(func(s *toolSpec) { s.verbatim = true })
}

// Timeout replaces a handler's 30 seconds. It is rounded up to whole seconds.
func Timeout(limit time.Duration) ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.TimeoutSeconds = wholeSeconds(limit) })
}

// Every also calls a mutation at intervals, rounded up to whole seconds: once
// across all nodes, as the agent that the operator picks. Its arguments are the
// [Settings] that have the same names.
func Every(interval time.Duration) ToolOption {
	return toolOption(func(s *toolSpec) {
		s.schedules = append(s.schedules, &wire.Schedule{Tool: s.tool.GetName(), EverySeconds: wholeSeconds(interval)})
	})
}

func wholeSeconds(d time.Duration) uint32 { return uint32(max(1, (d+time.Second-1)/time.Second)) }

// Deprecated marks a tool that still works and should no longer be used. The
// advice is shown with it, as in "Use notes.add.v2."
func Deprecated(advice string) ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.Deprecated = cmp.Or(advice, "It will be removed.") })
}

// An Audience is an option that says who is shown a tool and may call it.
// Without one, that is everyone.
type Audience int32

// The audiences. An administrator may be a person or an agent.
const (
	ForPeople          = Audience(wire.Audience_AUDIENCE_PEOPLE)
	ForPeopleAndAdmins = Audience(wire.Audience_AUDIENCE_PEOPLE_AND_ADMINS)
	ForAdmins          = Audience(wire.Audience_AUDIENCE_ADMINS)
	// ForFollowUps leaves a mutation to the plugin's own follow-ups.
	ForFollowUps = Audience(wire.Audience_AUDIENCE_FOLLOW_UPS)
)

func (a Audience) applyToTool(spec *toolSpec) { spec.tool.Audience = wire.Audience(a) }

// A RouteOption offers a tool under /api/v1.
type RouteOption struct {
	pattern string
	status  uint32
	body    string
}

// Route offers a tool at a pattern such as "GET /channels/{channel}/notes".
// The variables, the query parameters and the JSON body are its arguments.
func Route(pattern string) RouteOption { return RouteOption{pattern: pattern} }

// Status replaces the 200 that a success answers with.
func (r RouteOption) Status(status uint32) RouteOption {
	r.status = status
	return r
}

// Body gathers the body's members that are not arguments into this argument.
func (r RouteOption) Body(argument string) RouteOption {
	r.body = argument
	return r
}

func (r RouteOption) applyToTool(spec *toolSpec) {
	method, path, _ := strings.Cut(r.pattern, " ")
	spec.routes = append(spec.routes, &wire.Route{
		Method:       method,
		Path:         path,
		Tool:         spec.tool.GetName(),
		Status:       r.status,
		BodyArgument: r.body,
	})
}

// A ResourceOption offers a query as an MCP resource.
type ResourceOption struct {
	uri      string
	name     string
	mimeType string
}

// Resource offers a query's result as an MCP resource, at a URI such as
// "mortise://notes/{id}", whose variables are its arguments.
func Resource(uri, name string) ResourceOption { return ResourceOption{uri: uri, name: name} }

// As gives a resource a MIME type of its own. It then holds the text or the
// bytes of the result's [Content], in place of the result's JSON.
func (r ResourceOption) As(mimeType string) ResourceOption {
	r.mimeType = mimeType
	return r
}

func (r ResourceOption) applyToTool(spec *toolSpec) {
	spec.resources = append(spec.resources, &wire.Resource{
		Uri:         r.uri,
		Name:        r.name,
		Description: spec.tool.GetDescription(),
		Tool:        spec.tool.GetName(),
		MimeType:    r.mimeType,
	})
}
