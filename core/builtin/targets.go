package builtin

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/sdk/wire"
)

func addTargetTools(s *set) {
	add(s, tool{
		name: "targets.put.v1", route: "PUT /action-targets/{name}", mutates: true, admins: true, personal: true,
		title: "Register an action target", description: "Register or replace a URL that actions may name.",
	}, putTarget)
	add(s, tool{
		name: "targets.delete.v1", route: "DELETE /action-targets/{name}", mutates: true, admins: true, personal: true,
		title: "Remove an action target", description: "Remove a target. Actions that name it stop working.",
	}, deleteTarget)
	add(s, tool{
		name: "targets.list.v1", route: "GET /action-targets", admins: true, personal: true,
		title: "List action targets", description: "List targets, without their paths and tokens.",
	}, listTargets)
	add(s, tool{
		name: "deliveries.failed.v1", route: "GET /failed-deliveries", admins: true,
		title:       "List failed deliveries",
		description: "List the requests, mails and follow-ups of the last 30 days that went wrong, newest first.",
	}, listFailedDeliveries)
}

type target struct {
	Name           string `json:"name"`
	Origin         string `json:"origin"`
	HasBearerToken bool   `json:"has_bearer_token"`
	AllowPrivate   bool   `json:"allow_private"`
	// Channels is left out where the default holds.
	Channels  []string  `json:"channels,omitzero"`
	UpdatedAt time.Time `json:"updated_at"`
}

type targetResult struct {
	Target target `json:"target"`
}

func showTarget(ctx context.Context, w *call.Work, t *outbox.Target) (target, error) {
	shown := target{
		Name:           t.Name,
		Origin:         t.Origin,
		HasBearerToken: t.HasToken,
		AllowPrivate:   t.AllowPrivate,
		UpdatedAt:      moment(t.UpdatedAt),
	}
	if t.Listed {
		shown.Channels = []string{}
	}
	for id := range strings.FieldsSeq(t.ScopeIDs) {
		h, err := w.Rights.In(ctx, id)
		if err != nil {
			return shown, err
		}
		if h.Visible() {
			shown.Channels = append(shown.Channels, h.Name)
		}
	}
	return shown, nil
}

type putTargetInput struct {
	Named
	URL          string   `json:"url" mortise:"max=2000"`
	BearerToken  string   `json:"bearer_token,omitempty" mortise:"max=8000"`
	AllowPrivate bool     `json:"allow_private,omitempty" jsonschema:"Admits plain HTTP, and addresses that are not public"`
	Channels     []string `json:"channels,omitempty" mortise:"max=200" jsonschema:"Where it works; by default in those that an administrator created"`
}

func putTarget(ctx context.Context, w *call.Work, in putTargetInput) (result targetResult, err error) {
	endpoint := outbox.Endpoint{URL: strings.TrimSpace(in.URL), BearerToken: strings.TrimSpace(in.BearerToken)}
	t := &outbox.Target{Name: wire.FoldName(in.Name), AllowPrivate: in.AllowPrivate, Listed: in.Channels != nil}
	if err := cmp.Or(identity.CheckName("name", t.Name), checkEndpoint(endpoint, in.AllowPrivate)); err != nil {
		return result, err
	}
	parsed, _ := url.Parse(endpoint.URL) // checkEndpoint has parsed it.
	t.Origin = parsed.Scheme + "://" + parsed.Host
	for _, name := range in.Channels {
		var h access.Holding
		if kind := w.Catalog.Kinds[listedKind]; kind != nil {
			h, err = w.Rights.At(ctx, kind, []string{name})
		}
		if !h.Visible() {
			return result, cmp.Or(err, access.NotFound(listedKind, name))
		}
		t.ScopeIDs += h.ID + " "
	}
	if err := w.Outbox.PutTarget(w.Draft, t, endpoint); err != nil {
		return result, err
	}
	w.Draft.Effect("registered target", t.Name)
	result.Target, err = showTarget(ctx, w, t)
	return result, err
}

func checkEndpoint(endpoint outbox.Endpoint, allowPrivate bool) error {
	if err := outbound.CheckURL(endpoint.URL, true); err != nil {
		return fault.New(fault.InvalidArgument, "url: %v", err)
	}
	if err := outbound.CheckURL(endpoint.URL, allowPrivate); err != nil {
		return fault.New(fault.InvalidArgument, "url: %v; set allow_private for a target inside your own network", err)
	}
	if !httpguts.ValidHeaderFieldValue(endpoint.BearerToken) {
		return fault.New(fault.InvalidArgument, "bearer_token must not hold a line break or another control character")
	}
	return nil
}

func deleteTarget(ctx context.Context, w *call.Work, in Named) (result targetResult, err error) {
	t, err := w.Outbox.Target(ctx, w.Draft, wire.FoldName(in.Name))
	if t == nil {
		return result, cmp.Or(err, access.NotFound("target", in.Name))
	}
	outbox.DeleteTarget(w.Draft, t.Name)
	w.Draft.Effect("removed target", t.Name)
	result.Target, err = showTarget(ctx, w, t)
	return result, err
}

type targetList struct {
	Targets []target `json:"targets"`
}

func listTargets(ctx context.Context, w *call.Work, _ struct{}) (list targetList, err error) {
	all, err := w.Outbox.Targets(ctx, w.Draft)
	if err != nil {
		return list, err
	}
	list.Targets, err = call.ShowAll(ctx, all, func(ctx context.Context, t *outbox.Target) (target, error) {
		return showTarget(ctx, w, t)
	})
	return list, err
}
