// Package builtin holds the core's own tools: runs, which agents call over MCP,
// and the management of agents, people, tokens and plugins, which is kept off
// MCP so that no secret reaches a model. They pass the same pipeline as any.
package builtin

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/internal/inert"
	"github.com/mortise/mortise/internal/infer"
	"github.com/mortise/mortise/sdk/wire"
)

// Options are what the tools need besides a call's Work.
type Options struct {
	Fleet *fleet.Fleet
	// PasswordLink returns the URL of the page that a link's secret opens.
	PasswordLink func(secret string) string
}

// Lineup returns the core's tools, to which the fleet adds the plugins'.
func Lineup(options Options) (*call.Lineup, error) {
	runs, core := newSet("runs"), newSet("core")
	addRunTools(runs)
	addAgentTools(core)
	addUserTools(core, options.PasswordLink)
	addLookupTools(core)
	addTokenTools(core)
	addApplicationTools(core)
	addPolicyTools(core)
	addApprovalTools(core)
	addMetricsTool(core)
	addTargetTools(core)
	addPluginTools(core, options.Fleet)
	for _, tool := range core.Manifest.Tools {
		tool.Unlisted = true
	}
	all, err := catalog.New(&runs.Builtin, &core.Builtin)
	return &call.Lineup{Catalog: all, Handlers: map[string]call.Handler{"runs": runs, "core": core}}, err
}

// A set is tools that the catalog treats as one plugin.
type set struct {
	catalog.Builtin
	handlers map[string]func(context.Context, *call.Work) (any, error)
}

func newSet(name string) *set {
	return &set{
		Builtin:  catalog.Builtin{Manifest: &wire.Manifest{Name: name}},
		handlers: map[string]func(context.Context, *call.Work) (any, error){},
	}
}

// Handle implements call.Handler.
func (s *set) Handle(ctx context.Context, w *call.Work) ([]byte, error) {
	// These show times of last use and the state of processes.
	w.Draft.Volatile = true
	result, err := s.handlers[w.Tool.Name](ctx, w)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	return inert.JSON(encoded)
}

// A tool is a declaration.
type tool struct {
	name, portable, title, description string
	// route is a method and a path.
	route  string
	status uint32
	// mutates is the opposite of a query.
	mutates bool
	admins  bool
	// personal needs a person's own cookie or token.
	personal bool
	// mints says that it can make a credential with every scope.
	mints bool
}

// add declares a tool whose schemas follow from its handler's types.
func add[In, Out any](s *set, t tool, handle func(context.Context, *call.Work, In) (Out, error)) {
	declared := &wire.Tool{
		Name:         t.name,
		PortableName: t.portable,
		Title:        t.title,
		Description:  t.description,
		Kind:         wire.ToolKind_TOOL_KIND_QUERY,
		InputSchema:  mustInfer[In](true),
		OutputSchema: mustInfer[Out](false),
	}
	if t.mutates {
		declared.Kind = wire.ToolKind_TOOL_KIND_MUTATION
	}
	if t.admins {
		declared.Audience = wire.Audience_AUDIENCE_ADMINS
	}
	if t.personal {
		s.Personal = append(s.Personal, t.name)
	}
	if method, path, routed := strings.Cut(t.route, " "); routed {
		s.Manifest.Routes = append(s.Manifest.Routes,
			&wire.Route{Method: method, Path: path, Tool: t.name, Status: t.status})
	}
	s.Manifest.Tools = append(s.Manifest.Tools, declared)
	s.handlers[t.name] = func(ctx context.Context, w *call.Work) (any, error) {
		if t.mints {
			if err := access.MayMintAny(w.Caller); err != nil {
				return nil, err
			}
		}
		var in In
		if err := json.Unmarshal(w.Arguments.JSON(), &in); err != nil {
			return nil, err
		}
		return handle(ctx, w, in)
	}
}

func mustInfer[T any](input bool) []byte {
	schema, err := infer.Schema(reflect.TypeFor[T](), input)
	if err != nil {
		panic(fmt.Sprintf("the schema of %s: %v", reflect.TypeFor[T](), err))
	}
	return schema
}

// Forward asks for a page of a list that starts with the oldest or the first by name.
type Forward struct {
	After string `json:"after,omitempty" jsonschema:"next_cursor of the page before"`
	Limit int    `json:"limit,omitempty" mortise:"min=1,max=200"`
}

func (f Forward) request() paging.Request { return paging.Request{Cursor: f.After, Limit: f.Limit} }

// Backward asks for a page of a list that starts with the newest.
type Backward struct {
	Before string `json:"before,omitempty" jsonschema:"next_cursor of the page before"`
	Limit  int    `json:"limit,omitempty" mortise:"min=1,max=200"`
}

func (b Backward) request() paging.Request { return paging.Request{Cursor: b.Before, Limit: b.Limit} }

// More ends every list.
type More struct {
	NextCursor string `json:"next_cursor,omitempty"`
	HasMore    bool   `json:"has_more"`
}

func more[T any](page paging.Page[T]) More {
	return More{NextCursor: page.NextCursor, HasMore: page.HasMore}
}

// moment returns the zero time, which results leave out, for "never".
func moment(microseconds int64) time.Time {
	if microseconds == 0 {
		return time.Time{}
	}
	return time.UnixMicro(microseconds).UTC()
}
