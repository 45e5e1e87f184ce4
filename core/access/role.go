package access

import (
	"context"
	"strings"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
)

// A Holding is a scope and the caller's standing in it.
type Holding struct {
	*Scope
	Kind *Kind
	// Rank is the caller's, from whatever source gives the highest.
	Rank Rank
	// Granted leaves out what comes from being an administrator.
	Granted Rank
	// Offered says that a grant waits for the caller to accept it.
	Offered bool
	// Frozen says that the scope, or one above it, is archived.
	Frozen bool
}

// Role returns the caller's role in the scope.
func (h Holding) Role() string { return h.Kind.Role(h.Rank) }

// weigh is the one rule for roles. The grant may be nil. Of a scope at the top,
// the parent is the zero Holding.
func (r *Rights) weigh(scope *Scope, grant *Grant, parent Holding) Holding {
	kind, caller := r.kinds[scope.Kind], r.Caller
	if kind == nil || scope.Deleted || scope.ParentID != "" && parent.Scope == nil {
		return Holding{}
	}
	h := Holding{Scope: scope, Kind: kind, Frozen: scope.Archived || parent.Frozen}

	if caller.Principal.Kind == identity.Publisher {
		if scope.ID == caller.Credential.ScopeID {
			h.Granted = kind.Rank(kind.PublisherRole)
		}
		h.Rank = h.Granted
		return h
	}

	switch {
	case scope.Kind == Installation:
		h.Granted = 1
	case scope.ID == caller.Principal.ID:
		h.Granted = kind.Top()
	case grant != nil && grant.Offered:
		h.Offered = true
	case grant != nil:
		h.Granted = kind.Rank(grant.Role)
	}
	if scope.Public && caller.Principal.Kind == identity.Person {
		h.Granted = max(h.Granted, kind.Rank(kind.PublicRole))
	}
	if parent.Scope != nil {
		h.Granted = max(h.Granted, kind.inherit(parent.Kind, parent.Granted))
	}

	h.Rank = h.Granted
	if caller.Admin() && kind.AdminsEnter {
		h.Rank = kind.Top()
	}
	return r.confine(h)
}

// confine keeps a follow-up to its scope. Granted stays as it is elsewhere,
// since the role there may be what carries down.
func (r *Rights) confine(h Holding) Holding {
	switch credential := r.Caller.Credential; {
	case credential.ScopeID == "":
	case credential.ScopeID != h.ID:
		h.Rank, h.Offered = 0, false
	case credential.KeptRole != "":
		h.Rank = h.Kind.Rank(credential.KeptRole)
		// What has happened is recorded even in a scope archived since.
		h.Granted, h.Frozen = h.Rank, false
	}
	return h
}

// In returns the caller's standing in the scope with an id. If there is no such
// scope, that is the zero Holding.
func (r *Rights) In(ctx context.Context, scopeID string) (Holding, error) {
	scope, err := r.scope(ctx, scopeID)
	if scope == nil {
		return Holding{}, err
	}
	return r.hold(ctx, scope)
}

func (r *Rights) hold(ctx context.Context, scope *Scope) (Holding, error) {
	parent, err := r.In(ctx, scope.ParentID)
	if err != nil {
		return Holding{}, err
	}
	grant, err := r.grant(ctx, holder{scope.ID, r.Caller.Principal.ID})
	if err != nil {
		return Holding{}, err
	}
	return r.weigh(scope, grant, parent), nil
}

// At returns the caller's standing in the scope of a kind with the given path
// of names, or the given single id.
func (r *Rights) At(ctx context.Context, kind *Kind, path []string) (Holding, error) {
	scope, err := r.resolve(ctx, kind, path)
	if scope == nil {
		return Holding{}, err
	}
	return r.hold(ctx, scope)
}

// NotFound is the one refusal for what does not exist and what may not be seen.
func NotFound(what string, path ...string) error {
	return fault.New(fault.NotFound, "there is no %s %.140q that you have access to", what, strings.Join(path, "/"))
}

// A Need is what a tool asks of its caller in the call's scope.
type Need struct {
	// Role is empty to admit whoever has any role or has been offered one.
	Role string
	// ExplicitGrant makes an agent's being an administrator count for nothing.
	ExplicitGrant bool
}

// Visible reports whether the caller may know that the scope exists.
func (h Holding) Visible() bool { return h.Rank > 0 || h.Offered }

// Admit lets the call into a scope that is Visible, if the caller meets the
// need. That authorizes the tool's writes to its own collections there.
func (r *Rights) Admit(h Holding, need Need) error {
	least := h.Kind.Rank(need.Role)
	if h.Rank < least {
		return lacksRole(h, least)
	}
	if need.ExplicitGrant && r.Caller.Principal.Kind == identity.Agent && h.Granted < max(least, 1) {
		return fault.New(fault.Forbidden, "an agent needs a grant in %s for this, even if it is an administrator; "+
			"ask somebody who manages it for one", h.Scope)
	}
	r.admitted = h.Scope
	return nil
}

func lacksRole(h Holding, least Rank) error {
	held := "you have none yet"
	if h.Rank > 0 {
		held = "yours is " + h.Role()
	}
	return fault.New(fault.Forbidden, "this needs the role %s or higher in %s, and %s; "+
		"ask somebody who manages it for a grant", h.Kind.Role(least), h.Scope, held)
}

func (h Holding) writable() error {
	if h.Frozen {
		return fault.New(fault.Conflict, "%s is archived, and so is read-only until it is restored", h.Scope)
	}
	return nil
}

// visible returns the caller's standing in a scope that it may know of.
func (r *Rights) visible(ctx context.Context, scopeID string) (Holding, error) {
	h, err := r.In(ctx, scopeID)
	if err == nil && !h.Visible() {
		err = NotFound("scope", scopeID)
	}
	return h, err
}

// RecordRules say who may read and write a collection's records.
type RecordRules struct {
	Kind *Kind
	// Write is the least rank that writes outside the call's own scope.
	Read, Write Rank
	// Override is the least rank that changes others' records, or 0 for anybody.
	Override Rank
}

// MayRead reports whether the rules let the caller read in a scope.
func (h Holding) MayRead(rules RecordRules) bool {
	return h.Kind == rules.Kind && h.Rank >= rules.Read
}

// MayWrite decides whether the caller may write a record in a scope. The author
// is that of the record to be changed, or the caller for a new one.
func (r *Rights) MayWrite(ctx context.Context, scopeID string, rules RecordRules, authorID string) (Holding, error) {
	h, err := r.visible(ctx, scopeID)
	switch {
	case err != nil:
		return h, err
	case h.Kind != rules.Kind:
		return h, NotFound(rules.Kind.Name, scopeID)
	case h.Rank < rules.Write && (r.admitted == nil || r.admitted.ID != scopeID):
		return h, lacksRole(h, rules.Write)
	case h.Rank < rules.Override && authorID != r.Caller.Principal.ID:
		return h, fault.New(fault.Forbidden, "only its author, or the role %s, may change this",
			h.Kind.Role(rules.Override))
	}
	return h, h.writable()
}

// MayKnow reports whether the caller may be told what a ledger entry did.
func (r *Rights) MayKnow(ctx context.Context, entry *ledger.Entry) (bool, error) {
	if !entry.Private || entry.PrincipalID == r.Caller.Principal.ID {
		return true, nil
	}
	h, err := r.In(ctx, entry.ScopeID)
	// An account is public so that it can be found, not so that it can be watched.
	return h.Rank > 0 && (h.Kind.Name != Account || h.Rank == h.Kind.Top()), err
}

// Attribute notes in the draft's entry that the call works in a scope. The
// entry names the first such scope, or the first that administrators may not enter.
func (r *Rights) Attribute(h Holding) {
	entry := &r.draft.Entry
	if private := !h.Kind.AdminsEnter; entry.ScopeID == "" || private && !entry.Private {
		entry.ScopeID, entry.Private = h.ID, private
	}
}
