// Package sdk is what a Mortise plugin imports. A plugin is a program that
// declares collections and tools, and passes them to [Serve].
//
// A tool is a plain function from an input struct to a result struct. Before
// it runs, the core has authenticated the caller, validated the input and
// checked the tool's guard. It reads through its [Tx], which yields only what
// the caller may see, and stages writes there, which the core commits all or
// none, once for each idempotency key. If what it read changes before that
// commit it runs again, so a handler must have no other effects, unless its
// tool is [External]. Package sdktest tests a plugin against the real core.
//
// # Struct tags
//
// The json tag names a field, and makes it optional with omitzero or
// omitempty. The jsonschema tag describes it. The mortise tag holds a comma
// list, which in a tool's input may have:
//
//	min=1,max=80  bounds a number, a string's characters or a list's length
//	enum=a|b      lists the values of a string, or of a list's strings
//	open          ignores unknown members of an object, or of a list's objects
//
// in [Settings], those and:
//
//	secret        keeps its value from being shown again
//
// and in a collection's record:
//
//	search        makes its words searchable
//	elements      indexes a list of strings, for [Has]
//	refers=name   says whose record ids it holds, for expanding
//	audited       lets the ledger show its value, which must be a fixed word
//	sealed        encrypts it; only a [Delivery] can give it out again
package sdk

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mortise/mortise/internal/rehearsal"
	"github.com/mortise/mortise/sdk/wire"
)

// A Plugin is a name, a version and the parts that it declares.
type Plugin struct {
	name    string
	version string
	parts   []Part
}

// A Part is something that a plugin declares: a [Query], a [Mutation], a
// [Prompt], a [Collection], an [Import], a [Kind], a [Permission], its
// [Settings], its [Sandbox] or an [About].
type Part interface {
	declare(*declaration)
}

// A declaration gathers a plugin's parts.
type declaration struct {
	manifest *wire.Manifest
	tools    []*Tool
	mistakes []string
	// configure takes the settings, if the plugin has any.
	configure  func(settings []byte) error
	configured []Configured
}

func (d *declaration) mistake(format string, args ...any) {
	d.mistakes = append(d.mistakes, fmt.Sprintf(format, args...))
}

// About describes a plugin to its operator.
type About string

func (a About) declare(d *declaration) { d.manifest.Description = string(a) }

// Serve is a plugin's main function. It is short for New(...).Serve().
func Serve(name, version string, parts ...Part) {
	New(name, version, parts...).Serve()
}

// New returns a plugin. Its name is up to 20 of a-z, 0-9 and _.
func New(name, version string, parts ...Part) *Plugin {
	return &Plugin{name: name, version: version, parts: parts}
}

// Name returns the plugin's name.
func (p *Plugin) Name() string { return p.name }

// Serve answers the core that started this process, until that core is gone.
// If the declarations have mistakes, it prints them and exits.
func (p *Plugin) Serve() {
	server, err := p.compile()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	wire.Serve(rehearsal.Around(server))
}

// Check returns the mistakes that would stop [Plugin.Serve].
func (p *Plugin) Check() error {
	_, err := p.compile()
	return err
}

// compile inspects every type once, so that a call does not have to.
func (p *Plugin) compile() (*server, error) {
	d := &declaration{manifest: &wire.Manifest{Name: p.name, Version: p.version}}
	for _, part := range p.parts {
		part.declare(d)
	}
	// Tools come last because their guards depend on the other parts.
	handlers := map[string]*handler{}
	for _, tool := range d.tools {
		compiled, err := tool.compile(d.manifest)
		if _, taken := handlers[tool.name]; taken {
			err = errors.New("it is declared twice")
		}
		if err != nil {
			d.mistake("tool %s: %v", tool.name, err)
		}
		handlers[tool.name] = compiled
	}
	if len(d.mistakes) > 0 {
		// They share a line because the core reports the last one printed.
		return nil, fmt.Errorf("plugin %s: %s", p.name, strings.Join(d.mistakes, "; "))
	}
	return &server{plugin: p, declaration: d, handlers: handlers}, nil
}
