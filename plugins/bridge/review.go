package bridge

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mortise/mortise/sdk"
)

// ReviewTool answers with a [Review]. It changes nothing: a tool is accepted by
// storing its definition in the [Settings], which only a person may do.
const ReviewTool = "bridge.review.v1"

// A State is how a tool's pin compares with what its server offers.
type State string

// The states. Only a mounted tool can be called.
const (
	Mounted  State = "mounted"
	New      State = "new"
	Changed  State = "changed"
	Gone     State = "gone"
	Unusable State = "unusable"
)

// A Review covers servers in the order of their prefixes.
type Review struct {
	Servers []ServerReview `json:"servers"`
}

// A ServerReview has either an error or the server's tools.
type ServerReview struct {
	Prefix string       `json:"prefix"`
	Error  string       `json:"error,omitzero" jsonschema:"Why the server cannot be reached"`
	Tools  []ToolReview `json:"tools"`
}

// A ToolReview is a tool that is pinned, offered or both.
type ToolReview struct {
	Name     string `json:"name" jsonschema:"Its versioned name here"`
	Short    string `json:"short" jsonschema:"The name of its pin"`
	Upstream string `json:"upstream" jsonschema:"The server's name for it"`
	ReadOnly bool   `json:"read_only"`
	State    State  `json:"state" jsonschema:"mounted, new, changed, gone or unusable"`
	Reason   string `json:"reason,omitzero" jsonschema:"Why it is unusable"`
	Pinned   string `json:"pinned,omitzero" jsonschema:"The accepted definition, if it has changed"`
	Offered  string `json:"offered,omitzero" jsonschema:"The definition to accept. Nobody has vouched for its text"`
}

type reviewInput struct {
	Prefix string `json:"prefix,omitzero" jsonschema:"One server; by default all"`
}

func (b *bridge) review(tx *sdk.Tx, in reviewInput) (Review, error) {
	prefixes := slices.Sorted(maps.Keys(b.upstreams))
	if in.Prefix != "" {
		if b.upstreams[in.Prefix] == nil {
			return Review{}, sdk.Errorf(sdk.NotFound, "no server is mounted as %.40q, only %q", in.Prefix, prefixes)
		}
		prefixes = []string{in.Prefix}
	}
	servers := make([]ServerReview, len(prefixes))
	var asking sync.WaitGroup
	for i, prefix := range prefixes {
		asking.Go(func() { servers[i] = b.upstreams[prefix].review(tx.Context()) })
	}
	asking.Wait()
	return Review{Servers: servers}, nil
}

func (u *upstream) review(ctx context.Context) ServerReview {
	review := ServerReview{Prefix: u.prefix}
	s, offered, err := u.list(ctx)
	if err != nil {
		review.Error = u.redact(err.Error())
		return review
	}
	s.release()

	taken := map[string]bool{}
	unpinned := maps.Clone(offered)
	for _, pinned := range u.tools {
		taken[pinned.short] = true
		delete(unpinned, pinned.definition.Name)
		review.Tools = append(review.Tools, pinned.reviewAmong(offered))
	}
	for _, name := range slices.Sorted(maps.Keys(unpinned)) {
		short := shortName(u.prefix, name, taken)
		taken[short] = true
		review.Tools = append(review.Tools, newTool(u, short, offered[name]).review(New))
	}
	return review
}

func (t *tool) reviewAmong(offered offer) ToolReview {
	state := t.stateAmong(offered)
	if state != Changed {
		return t.review(state)
	}
	review := newTool(t.upstream, t.short, offered[t.definition.Name]).review(Changed)
	review.Pinned = t.definition.String()
	return review
}

func (t *tool) review(state State) ToolReview {
	review := ToolReview{
		Name:     t.name(),
		Short:    t.short,
		Upstream: t.definition.Name,
		ReadOnly: t.onlyReads(),
		State:    state,
	}
	switch {
	case t.flaw != nil && state != Gone:
		review.State, review.Reason = Unusable, t.flaw.Error()
	case state == New || state == Changed:
		review.Offered = t.definition.String()
	}
	return review
}
