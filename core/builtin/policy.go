package builtin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
)

func addPolicyTools(s *set) {
	add(s, tool{
		name: "agents.get_policy.v1", route: "GET /agents/{name}/policy", admins: true,
		title: "Read an agent's policy", description: "Read which tools an agent has, and its rate limits.",
	}, getPolicy)
	add(s, tool{
		name: "agents.set_policy.v1", route: "PUT /agents/{name}/policy", mutates: true, admins: true, personal: true,
		title: "Set an agent's policy", description: "Replace an agent's whole policy.",
	}, setPolicy)
	add(s, tool{
		name: "agents.explain.v1", route: "GET /agents/{name}/tools/{tool}", admins: true, personal: true,
		title: "Explain an agent's access", description: "Say why an agent may or may not call a tool.",
	}, explain)
}

type policyResult struct {
	Policy identity.Policy `json:"policy"`
	// Unmatched catches a misspelt name, which would deny or guard nothing.
	Unmatched []string `json:"unmatched,omitempty" jsonschema:"Its patterns that match no tool at present"`
}

func showPolicy(w *call.Work, policy *identity.Policy) policyResult {
	p := *cmp.Or(policy, &identity.Policy{})
	return policyResult{Policy: p, Unmatched: slices.Concat(
		slices.DeleteFunc(slices.Concat(p.Allow, p.Deny, p.Open), w.Catalog.Matches),
		slices.DeleteFunc(slices.Clone(p.Approve), w.Catalog.MatchesMutation),
	)}
}

func getPolicy(ctx context.Context, w *call.Work, in Named) (policyResult, error) {
	agent, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return policyResult{}, err
	}
	return showPolicy(w, agent.Policy), nil
}

type setPolicyInput struct {
	Named
	identity.Policy
}

func setPolicy(ctx context.Context, w *call.Work, in setPolicyInput) (policyResult, error) {
	err := cmp.Or(
		access.CheckPatterns("allow", in.Allow), access.CheckPatterns("deny", in.Deny),
		access.CheckPatterns("open", in.Open), access.CheckPatterns("approve", in.Approve),
	)
	if err != nil {
		return policyResult{}, err
	}
	for _, name := range in.Approve {
		if t := w.Catalog.Tool(name); t != nil && !t.Mutates {
			return policyResult{}, fault.New(fault.InvalidArgument,
				"approve: %s changes nothing, and only changes can wait for approval; deny it instead", name)
		}
	}
	agent, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return policyResult{}, err
	}
	_, err = w.Directory.Change(ctx, w.Draft, agent, func(p *identity.Principal) { p.Policy = &in.Policy })
	return showPolicy(w, &in.Policy), err
}

type explainInput struct {
	Named
	Tool string `json:"tool"`
}

type explanation struct {
	Tool          string `json:"tool"`
	Allowed       bool   `json:"allowed"`
	NeedsApproval bool   `json:"needs_approval"`
	Reason        string `json:"reason"`
	// Scopes are where a tool with a guard would let the agent in.
	Scopes []string `json:"scopes,omitempty"`
}

// explain asks access the questions that a call would.
func explain(ctx context.Context, w *call.Work, in explainInput) (result explanation, err error) {
	agent, err := w.Directory.Require(ctx, w.Draft, identity.Agent, in.Name)
	if err != nil {
		return result, err
	}
	t := w.Catalog.Tool(in.Tool)
	if t == nil {
		return result, fault.New(fault.NotFound, "no enabled plugin has a tool %.80q", in.Tool)
	}
	result.Tool = t.Name
	caller := &identity.Caller{Principal: agent, Credential: &identity.Credential{Class: identity.ClassAgent}}
	viewer := access.ViewerOf(caller)

	_, refusal := w.Directory.Verify(ctx, w.Draft, caller)
	if !agent.Enabled {
		refusal = fault.New(fault.Forbidden, "it has been revoked")
	}
	if refusal = cmp.Or(refusal, viewer.Sees(t.Audience)); refusal != nil {
		if failure := fault.From(refusal); failure.Code.Refusal() {
			result.Reason = failure.Message
			return result, nil
		}
		return result, refusal
	}

	result.Allowed, result.NeedsApproval = true, viewer.NeedsApproval(t.Audience)
	result.Reason = "the tool is in its list, and needs no role"
	if t.Guard == nil {
		return result, nil
	}
	err = result.addScopes(ctx, w, w.Authority.For(caller, w.Catalog.Kinds, w.Draft), t.Guard)
	if !result.Allowed && t.OptionalScope() {
		result.Allowed = true
		result.Reason += ", so it can only call it without naming one"
	}
	return result, err
}

func (e *explanation) addScopes(ctx context.Context, w *call.Work, rights *access.Rights, guard *catalog.Guard) error {
	const maxShown = 200
	holdings, err := rights.Holdings(ctx, guard.Kind)
	count := 0
	for _, h := range holdings {
		if rights.Admit(h, guard.Need) != nil {
			continue
		}
		if count++; h.Kind.AdminsEnter && w.Caller.Admin() && len(e.Scopes) < maxShown {
			e.Scopes = append(e.Scopes, cmp.Or(h.Name, h.ID))
		}
	}
	need := "a role"
	if guard.Need.Role != "" {
		need = "the role " + guard.Need.Role + " or higher"
	}
	places := "none"
	if e.Allowed = count > 0; e.Allowed {
		places = strconv.Itoa(count)
	}
	e.Reason = fmt.Sprintf("the tool is in its list, and needs %s in the %s; it has that in %s",
		need, guard.Kind.Name, places)
	return err
}
