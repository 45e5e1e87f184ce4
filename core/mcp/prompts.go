package mcp

import (
	"context"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
)

func describePrompts(list *catalog.List, portable bool) []mcpgo.Prompt {
	prompts := make([]mcpgo.Prompt, len(list.Prompts))
	for i, tool := range list.Prompts {
		prompts[i] = mcpgo.Prompt{Name: listedName(tool, portable), Title: tool.Title, Description: tool.Description}
		for _, declared := range declaredArguments(tool) {
			prompts[i].Arguments = append(prompts[i].Arguments, mcpgo.PromptArgument{
				Name:        declared.Name,
				Description: declared.Description,
				Required:    tool.Input.Requires(declared.Name),
			})
		}
	}
	return prompts
}

// findPrompt returns the caller's prompt with a name in either spelling.
func (d *door) findPrompt(req *request, name string) (*catalog.Tool, error) {
	tool := d.pipeline.List(req.caller, req.narrowing).Find(name)
	if tool == nil || !tool.Prompt {
		return nil, refuse(mcpgo.INVALID_PARAMS, "unknown prompt %.100q; prompts/list shows which you have", name)
	}
	return tool, nil
}

func (d *door) getPrompt(ctx context.Context, req *request) (result, error) {
	tool, err := d.findPrompt(req, req.Params.Name)
	if err != nil {
		return result{}, err
	}
	arguments, unreadable := schema.Parse(req.Params.Arguments)
	done, err := d.pipeline.Call(ctx, call.Request{
		Caller:     req.caller,
		Tool:       tool.Name,
		Arguments:  arguments,
		Unreadable: unreadable,
		Via:        call.ViaPrompt,
		Narrowing:  req.narrowing,
	})
	if err != nil {
		return result{}, readFailure(req, fault.From(err))
	}

	messages := make([]mcpgo.PromptMessage, len(done.Content))
	for i, item := range done.Content {
		messages[i] = mcpgo.NewPromptMessage(mcpgo.RoleUser, blockOf(item))
		if item.Assistant {
			messages[i].Role = mcpgo.RoleAssistant
		}
	}
	members, err := encodeMember("messages", messages)
	return result{members: members}, err
}
