package access

import (
	"context"
	"maps"
	"strings"
)

// Shown notes that a call whose result is kept has been shown something of a
// scope that takes a rank to see.
func (r *Rights) Shown(h Holding, least Rank) {
	if r.draft.Entry.Key == "" || h.Rank == 0 {
		return
	}
	if r.shown == nil {
		r.shown = map[string]string{}
	}
	if least > h.Kind.Rank(r.shown[h.ID]) {
		r.shown[h.ID] = h.Kind.Role(least)
	}
}

// Adopt takes over what an earlier attempt of the same call was shown.
func (r *Rights) Adopt(earlier *Rights) { r.shown = maps.Clone(earlier.shown) }

// Needs returns, for StillMeets, the roles that it takes to see all that the
// call has been shown.
func (r *Rights) Needs() string {
	var needs strings.Builder
	for scopeID, role := range r.shown {
		needs.WriteString(scopeID + " " + role + "\n")
	}
	return needs.String()
}

// StillMeets reports whether the caller could be shown all of that now.
func (r *Rights) StillMeets(ctx context.Context, needs string) (bool, error) {
	for line := range strings.Lines(needs) {
		scopeID, role, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if h, err := r.In(ctx, scopeID); h.Rank == 0 || h.Rank < h.Kind.Rank(role) {
			return false, err
		}
	}
	return true, nil
}
