package access

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// A Scope is a place where roles are held and records are kept.
type Scope struct {
	bun.BaseModel `bun:"table:scopes,alias:scopes"`

	ID          string `bun:",pk"`
	Kind        string
	Namespace   string
	ParentID    string
	Name        string
	DisplayName string
	Description string
	Public      bool
	Archived    bool
	// A deleted scope has no name, and stays only until its records are purged.
	Deleted bool
	// ByAdmin says that an administrator created it.
	ByAdmin   bool
	CreatedAt int64
}

// A scopeName is what must be unique about a scope that has a name.
type scopeName struct{ namespace, parentID, name string }

func (s *Scope) fullName() scopeName { return scopeName{s.Namespace, s.ParentID, s.Name} }

// String names the scope in messages and effect lines.
func (s *Scope) String() string {
	switch {
	case s.Kind == Installation:
		return "the installation"
	case s.Name == "":
		return s.Kind + " " + s.ID
	}
	return s.Kind + " " + s.Name
}

func (n scopeName) key() ledger.Key {
	return ledger.KeyOf("scope name", n.namespace, n.parentID, n.name)
}

func scopeKey(id string) ledger.Key { return ledger.KeyOf("scope", id) }

// kindKey is touched by every change to a scope of the kind.
func kindKey(kind string) ledger.Key { return ledger.KeyOf("scopes", kind) }

// scope returns the scope with an id, whoever may see it, or nil.
func (r *Rights) scope(ctx context.Context, id string) (*Scope, error) {
	if staged, found := r.staged.scopes[id]; found {
		return staged, nil
	}
	if id != Installation && !wire.IsID(id) {
		return nil, nil
	}
	return r.authority.scopes.Get(r.draft, id, func() (*Scope, error) {
		r.draft.Depend(scopeKey(id))
		return database.One[Scope](ctx, r.draft.DB, "id = ?", id)
	})
}

// Scope returns the scope with an id, or nil, for the server's own use.
func (a *Authority) Scope(ctx context.Context, d *ledger.Draft, id string) (*Scope, error) {
	return a.For(nil, nil, d).scope(ctx, id)
}

// named returns the id of the scope with a name, or "".
func (r *Rights) named(ctx context.Context, name scopeName) (string, error) {
	if staged, found := r.staged.names[name]; found {
		return staged, nil
	}
	if identity.CheckName("", name.name) != nil {
		return "", nil //nolint:nilerr // No scope has a name that is not valid.
	}
	return r.authority.names.Get(r.draft, name, func() (id string, err error) {
		r.draft.Depend(name.key())
		query := database.SQL("SELECT id FROM scopes WHERE namespace = ? AND parent_id = ? AND name = ? AND name <> ''",
			name.namespace, name.parentID, name.name)
		_, err = r.draft.DB.Row(ctx, query, &id)
		return id, err
	})
}

// resolve returns the scope of a kind with the given path of names, or with
// the given single id, whoever may see it, or nil.
func (r *Rights) resolve(ctx context.Context, kind *Kind, path []string) (*Scope, error) {
	last := len(path) - 1
	id := wire.FoldName(path[last])
	if last > 0 || !wire.IsID(id) {
		parent, err := r.resolveParent(ctx, kind, path[:last])
		if parent == nil {
			return nil, err
		}
		if id, err = r.named(ctx, scopeName{kind.namespace(), parent.ID, id}); err != nil {
			return nil, err
		}
	}
	scope, err := r.scope(ctx, id)
	if scope == nil || scope.Kind != kind.Name {
		return nil, err
	}
	return scope, nil
}

// top stands for the parent of the scopes that have none.
var top = &Scope{}

func (r *Rights) resolveParent(ctx context.Context, kind *Kind, path []string) (*Scope, error) {
	if len(path) == 0 {
		return top, nil
	}
	for _, rule := range kind.Parents {
		if parent, err := r.resolve(ctx, r.kinds[rule.Kind], path); parent != nil || err != nil {
			return parent, err
		}
	}
	return nil, nil
}

// put stages a scope, in place of old if that is not nil.
func (r *Rights) put(old, scope *Scope) {
	staged, d := r.stage(), r.draft
	if old == nil {
		d.StageQuery(d.DB.NewInsert().Model(scope))
	} else {
		d.StageQuery(d.DB.NewUpdate().Model(scope).WherePK())
		staged.names[old.fullName()] = ""
		d.Touch(old.fullName().key())
	}
	staged.scopes[scope.ID] = scope
	if scope.Name != "" {
		staged.names[scope.fullName()] = scope.ID
		d.Touch(scope.fullName().key())
	}
	d.Touch(scopeKey(scope.ID), kindKey(scope.Kind))
}
