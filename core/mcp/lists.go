package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	lru "github.com/hashicorp/golang-lru/v2"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mortise/mortise/core/catalog"
)

// A listing is a caller's list in the protocol's terms, encoded once.
type listing struct {
	// answers holds the members of each list method's result.
	answers   map[mcpgo.MCPMethod][]byte
	resources []resource
}

// A listingKey can hold a list by its pointer, since a list never changes.
type listingKey struct {
	list     *catalog.List
	portable bool
}

type listings = lru.Cache[listingKey, *listing]

// maxListings bounds the cache, which callers' headers and old catalogs fill.
const maxListings = 128

func newListings() *listings {
	// Only a size below one is an error.
	cache, _ := lru.New[listingKey, *listing](maxListings)
	return cache
}

func (d *door) list(req *request) (result, error) {
	if req.Params.Cursor != "" {
		return result{}, refuse(mcpgo.INVALID_PARAMS, "the list is one page, so leave the cursor out")
	}
	listed, err := d.listingFor(req)
	if err != nil {
		return result{}, err
	}
	return result{members: listed.answers[req.Method], cacheable: true}, nil
}

func (d *door) listingFor(req *request) (*listing, error) {
	key := listingKey{list: d.pipeline.List(req.caller, req.narrowing), portable: req.portable}
	if listed, ok := d.listings.Get(key); ok {
		return listed, nil
	}
	listed, err := newListing(key.list, key.portable)
	if err != nil {
		return nil, err
	}
	d.listings.Add(key, listed)
	return listed, nil
}

func newListing(list *catalog.List, portable bool) (*listing, error) {
	resources := make([]resource, len(list.Resources))
	for i, declared := range list.Resources {
		template, err := uritemplate.New(declared.URI)
		if err != nil {
			return nil, fmt.Errorf("resource %s: %w", declared.URI, err)
		}
		resources[i] = resource{Resource: declared, template: template}
	}
	// A fixed URI must be tried before a template that it also fits.
	slices.SortStableFunc(resources, func(a, b resource) int {
		return len(a.template.Varnames()) - len(b.template.Varnames())
	})

	fixed, templates := describeResources(resources)
	toolsMember, toolsErr := encodeMember("tools", describeTools(list, portable))
	promptsMember, promptsErr := encodeMember("prompts", describePrompts(list, portable))
	fixedMember, fixedErr := encodeMember("resources", fixed)
	templatesMember, templatesErr := encodeMember("resourceTemplates", templates)
	return &listing{
		resources: resources,
		answers: map[mcpgo.MCPMethod][]byte{
			mcpgo.MethodToolsList:              toolsMember,
			mcpgo.MethodPromptsList:            promptsMember,
			mcpgo.MethodResourcesList:          fixedMember,
			mcpgo.MethodResourcesTemplatesList: templatesMember,
		},
	}, errors.Join(toolsErr, promptsErr, fixedErr, templatesErr)
}

func describeTools(list *catalog.List, portable bool) []mcpgo.Tool {
	tools := make([]mcpgo.Tool, len(list.Tools))
	for i, tool := range list.Tools {
		input := list.InputSchema(tool)
		tools[i] = mcpgo.Tool{
			Name:            listedName(tool, portable),
			Title:           tool.Title,
			Description:     tool.Description,
			RawInputSchema:  input,
			RawOutputSchema: tool.Output.JSON(),
			Annotations: mcpgo.ToolAnnotation{
				Title:           tool.Title,
				ReadOnlyHint:    new(!tool.Mutates),
				DestructiveHint: new(tool.Destructive),
				IdempotentHint:  new(!tool.Mutates || requiresKey(input)),
				OpenWorldHint:   new(tool.External),
			},
		}
		if tool.Content {
			tools[i].RawOutputSchema = withoutContent(tool.Output.JSON())
		}
	}
	return tools
}

func listedName(tool *catalog.Tool, portable bool) string {
	if portable {
		return tool.Portable
	}
	return tool.Name
}

// requiresKey reports whether every call must carry an idempotency key, which
// is what makes repeating a mutation harmless.
func requiresKey(inputSchema []byte) bool {
	var input struct {
		Required []string `json:"required"`
	}
	err := json.Unmarshal(inputSchema, &input)
	return err == nil && slices.Contains(input.Required, "idempotency_key")
}

func describeResources(resources []resource) ([]mcpgo.Resource, []mcpgo.ResourceTemplate) {
	fixed, templates := []mcpgo.Resource{}, []mcpgo.ResourceTemplate{}
	for _, r := range resources {
		if len(r.template.Varnames()) == 0 {
			fixed = append(fixed, mcpgo.Resource{
				URI:         r.URI,
				Name:        r.Name,
				Description: r.Description,
				MIMEType:    cmp.Or(r.MIMEType, jsonType),
			})
			continue
		}
		templates = append(templates, mcpgo.ResourceTemplate{
			URITemplate: &mcpgo.URITemplate{Template: r.template},
			Name:        r.Name,
			Description: r.Description,
			MIMEType:    cmp.Or(r.MIMEType, jsonType),
		})
	}
	return fixed, templates
}

// encodeMember encodes a value of mcp-go's types as one member of a result.
func encodeMember(name string, value any) ([]byte, error) {
	encoded, err := jsonv1.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	return fmt.Appendf(nil, "%q:%s", name, encoded), nil
}
