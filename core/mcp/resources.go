package mcp

import (
	"context"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

const (
	jsonType = "application/json"
	// maxURI bounds the work of matching, which comes before any rate limit.
	maxURI = 2048
)

// A resource is a query's result under the URIs that fit a template.
type resource struct {
	*catalog.Resource
	template *uritemplate.Template
}

func (d *door) readResource(ctx context.Context, req *request) (result, error) {
	if req.Params.URI == "" {
		return result{}, refuse(mcpgo.INVALID_PARAMS, "/params/uri must name the resource to read")
	}
	listed, err := d.listingFor(req)
	if err != nil {
		return result{}, err
	}
	found, variables, err := listed.match(req.Params.URI)
	if err != nil {
		return result{}, readFailure(req, fault.From(err))
	}

	arguments, unreadable := argumentsOf(variables)
	done, err := d.pipeline.Call(ctx, call.Request{
		Caller:     req.caller,
		Tool:       found.Tool.Name,
		Arguments:  arguments,
		Unreadable: unreadable,
		Via:        call.ViaResource,
		Narrowing:  req.narrowing,
	})
	if err != nil {
		return result{}, readFailure(req, fault.From(err))
	}

	members, err := encodeMember("contents", resourceContents(found, req.Params.URI, done))
	return result{members: members, cacheable: true}, err
}

func resourceContents(found *catalog.Resource, uri string, done call.Result) []mcpgo.ResourceContents {
	if found.MIMEType == "" {
		return []mcpgo.ResourceContents{
			mcpgo.TextResourceContents{URI: uri, MIMEType: jsonType, Text: string(done.JSON)},
		}
	}
	contents := []mcpgo.ResourceContents{}
	for _, item := range done.Content {
		// A link holds nothing.
		if item.Type != wire.ContentLink {
			contents = append(contents, contentsOf(item, uri, found.MIMEType))
		}
	}
	return contents
}

// match finds the resource at a URI, and the variables that the URI holds.
func (l *listing) match(uri string) (*catalog.Resource, uritemplate.Values, error) {
	if len(uri) > maxURI {
		return nil, nil, fault.New(fault.InvalidArgument, "the URI is longer than %d bytes", maxURI)
	}
	for _, candidate := range l.resources {
		if variables := candidate.template.Match(uri); variables != nil {
			return candidate.Resource, variables, nil
		}
	}
	return nil, nil, fault.New(fault.NotFound,
		"there is no such resource; resources/list and resources/templates/list show what there is")
}

func argumentsOf(variables uritemplate.Values) (schema.Arguments, error) {
	arguments := make(schema.Arguments, len(variables))
	for name, value := range variables {
		// The template takes text with commas for a list.
		text := strings.Join(value.V, ",")
		if err := schema.CheckText(name, text); err != nil {
			return nil, err
		}
		arguments[name] = text
	}
	return arguments, nil
}
