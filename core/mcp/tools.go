package mcp

import (
	"context"
	"fmt"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
)

// callTool answers tools/call without the dispatcher of mcp-go, which parses
// the body several times and the result once more. In BenchmarkToolsCall that
// costs about 20 µs and 160 allocations, against 1.3 µs and 6 here.
func (d *door) callTool(ctx context.Context, req *request) (result, error) {
	if req.Params.Name == "" {
		return result{}, refuse(mcpgo.INVALID_PARAMS, "/params/name must name the tool to call")
	}
	arguments, unreadable := schema.Parse(req.Params.Arguments)
	done, err := d.pipeline.Call(ctx, call.Request{
		Caller:     req.caller,
		Tool:       req.Params.Name,
		Arguments:  arguments,
		Unreadable: unreadable,
		Via:        call.ViaName,
		Narrowing:  req.narrowing,
	})
	if err != nil {
		return toolFailure(fault.From(err))
	}
	return toolSuccess(done)
}

func toolSuccess(done call.Result) (answer result, err error) {
	if len(done.Content) == 0 {
		answer.text, answer.structured = done.JSON, true
	} else {
		answer.members, err = contentMembers(done)
	}
	if done.Replayed {
		answer.meta = `"mortise/replayed":true`
	}
	return answer, err
}

// toolFailure puts a failure where it can be acted on: most in a result, which
// hosts show to the model.
func toolFailure(failure *fault.Error) (result, error) {
	switch {
	case needsChallenge(failure):
		return result{}, failure
	case failure.UnknownTool:
		return result{}, refuse(mcpgo.INVALID_PARAMS, "%s", failure.Message)
	}
	return result{
		text:    fmt.Appendf(nil, "%s: %s\n%s", failure.Code, failure.Message, advice[failure.Code]),
		members: []byte(`"isError":true`),
		meta:    `"mortise/error":` + string(encodeError(failure)),
	}, nil
}

// advice tells a model what to do after each kind of failure.
var advice = map[fault.Code]string{
	fault.InvalidArgument: "Correct the arguments to fit the tool's input schema, and call again.",
	fault.ConfirmationRequired: "Nothing was changed. " +
		"If the user wants this done, call again with confirm set to true.",
	fault.Forbidden: "Trying again will not help. Tell the user what access is missing.",
	fault.NotFound: "Check the name or id with a list or search tool. " +
		"What you have no access to is not found either.",
	fault.Conflict: "Read the present state before you decide to try again. " +
		"A different change needs a new idempotency_key.",
	fault.ApprovalPending: "Tell the user that it needs approval, and go on with other work meanwhile.",
	fault.TooLarge:        "Send less at a time.",
	fault.RateLimited:     "Wait that long, then repeat the same call.",
	fault.Unavailable: "Wait a few seconds, then repeat the same call, " +
		"with the same idempotency_key if it has one.",
	fault.OutcomeUnknown: "The change may have happened. Find out before you try it with a new key.",
	fault.Internal: "Repeat the call once, with the same idempotency_key if it has one. " +
		"If it fails again, tell the user.",
}
