package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

type tool struct {
	Name         string `json:"name"`
	PortableName string `json:"portable_name"`
	Title        string `json:"title"`
	Description  string `json:"description"`
	Plugin       string `json:"plugin"`
	Mutates      bool   `json:"mutates"`
	Destructive  bool   `json:"destructive"`
	InputSchema  struct {
		Properties map[string]jsontext.Value `json:"properties"`
		Required   []string                  `json:"required"`
	} `json:"input_schema"`
}

func (t tool) effect() string {
	switch {
	case t.Destructive:
		return "destroys"
	case t.Mutates:
		return "writes"
	default:
		return "reads"
	}
}

type toolList[T any] struct {
	Tools []T `json:"tools"`
}

type toolsCommand struct {
	Tool string `arg:"" optional:"" help:"A tool to describe, by either of its names."`
}

func (c *toolsCommand) Run(api *client, out *printer) error {
	answer, err := api.get("/tools")
	if c.Tool != "" {
		answer, err = c.pick(decode[toolList[jsontext.Value]](answer, err))
		return show(out, answer, err, func(t tool) { describe(t, out) })
	}
	return show(out, answer, err, func(list toolList[tool]) {
		var rows [][]string
		for _, t := range list.Tools {
			rows = append(rows, []string{t.Name, t.PortableName, t.effect(), t.Title})
		}
		out.table([]string{"NAME", "PORTABLE NAME", "EFFECT", "TITLE"}, rows, "This token may call no tools.")
	})
}

// pick returns the named tool as the server listed it.
func (c *toolsCommand) pick(list toolList[jsontext.Value], err error) (jsontext.Value, error) {
	if err != nil {
		return nil, err
	}
	for _, listed := range list.Tools {
		t, err := decode[tool](listed, nil)
		if err != nil || c.Tool == t.Name || c.Tool == t.PortableName {
			return listed, err
		}
	}
	return nil, fmt.Errorf("this token has no tool called %q; `mortise tools` lists them", c.Tool)
}

func describe(t tool, out *printer) {
	out.line("%s (%s), from %s; %s", t.Name, t.PortableName, t.Plugin, t.effect())
	out.block("", "\n"+t.Description+"\n")

	type summary struct {
		Type        string `json:"type"`
		Description string `json:"description"`
	}
	schema := t.InputSchema
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		// A schema of another form has no summary, and leaves its cells empty.
		about, _ := decode[summary](schema.Properties[name], nil)
		required := slices.Contains(schema.Required, name)
		rows = append(rows, []string{name, about.Type, yesNo(required), about.Description})
	}
	out.table([]string{"ARGUMENT", "TYPE", "REQUIRED", "DESCRIPTION"}, rows, "It takes no arguments.")
}
