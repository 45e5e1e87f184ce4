package access

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mortise/mortise/sdk/wire"
)

// The built-in kinds of scope. The installation's one scope has its kind's name
// for an id, and an account has its principal's id.
const (
	Installation = "installation"
	Account      = "account"
)

// A Rank is a role's place among its kind's roles, from 1 up. 0 is no role.
type Rank int

// A Kind is a kind of scope.
type Kind struct {
	*wire.ScopeKind
	// Plugin declared it, and alone may change its scopes. It is empty for a
	// built-in kind.
	Plugin string
}

// Kinds holds the kinds that are in force, by name. Nobody has a role in a
// scope of any other kind.
type Kinds map[string]*Kind

// BuiltinKinds returns a new set with the kinds that every installation has.
func BuiltinKinds() Kinds {
	return Kinds{
		Installation: {ScopeKind: &wire.ScopeKind{
			Name: Installation, Roles: []string{"user", "admin"}, AdminsEnter: true,
		}},
		Account: {ScopeKind: &wire.ScopeKind{
			Name: Account, Roles: []string{"visitor", "owner"}, PublicRole: "visitor",
		}},
	}
}

// Rank returns a role's rank, or 0 if the kind has no such role.
func (k *Kind) Rank(role string) Rank { return Rank(slices.Index(k.Roles, role) + 1) }

// Role returns the role of a rank, or "".
func (k *Kind) Role(rank Rank) string {
	if rank == 0 {
		return ""
	}
	return k.Roles[rank-1]
}

// Top returns the rank of the highest role.
func (k *Kind) Top() Rank { return Rank(len(k.Roles)) }

// RankOr returns a role's rank, or fallback if the role is empty.
func (k *Kind) RankOr(role string, fallback Rank) Rank {
	if role == "" {
		return fallback
	}
	return k.Rank(role)
}

func (k *Kind) namespace() string {
	if k.Namespace != "" {
		return k.Namespace
	}
	return k.Name
}

func (k *Kind) parent(kind string) *wire.Parent {
	for _, parent := range k.Parents {
		if parent.Kind == kind {
			return parent
		}
	}
	return nil
}

// inherit returns what a rank in a parent gives in a scope of this kind.
func (k *Kind) inherit(parent *Kind, rank Rank) Rank {
	given := k.parent(parent.Name).GetRoles()
	var best Rank
	for _, role := range parent.Roles[:rank] {
		best = max(best, k.Rank(given[role]))
	}
	return best
}

// HasRoles refuses a role, unless it is empty, that the kind does not have.
func (k *Kind) HasRoles(roles ...string) error {
	for _, role := range roles {
		if role != "" && k.Rank(role) == 0 {
			return fmt.Errorf("a %s has no role %q; its roles are %v", k.Name, role, k.Roles)
		}
	}
	return nil
}

// Add puts a plugin's kind in force. Its parents must be there already, which
// keeps the tree shallow and free of cycles.
func (kinds Kinds) Add(plugin string, declared *wire.ScopeKind) error {
	kind := &Kind{ScopeKind: declared, Plugin: plugin}
	if kinds[kind.Name] != nil {
		return errors.New("another plugin, or the core, has a kind of that name")
	}
	if len(kind.Roles) == 0 || slices.Contains(kind.Roles, "") ||
		len(slices.Compact(slices.Sorted(slices.Values(kind.Roles)))) < len(kind.Roles) {
		return errors.New("it needs one or more roles, each with a name of its own")
	}
	err := errors.Join(kind.HasRoles(kind.PublicRole, kind.JoinRole, kind.ManageRole, kind.PublisherRole),
		kind.HasRoles(kind.PeopleOnlyRoles...))
	for _, rule := range kind.Parents {
		parent := kinds[rule.Kind]
		if parent == nil {
			return &MissingKindError{Kind: rule.Kind}
		}
		err = errors.Join(err, parent.HasRoles(rule.CreateRole))
		for from, to := range rule.Roles {
			err = errors.Join(err, parent.HasRoles(from), kind.HasRoles(to))
		}
	}
	if err == nil {
		kinds[kind.Name] = kind
	}
	return err
}

// A MissingKindError says that a plugin uses a kind that is not in force.
type MissingKindError struct{ Kind string }

func (e *MissingKindError) Error() string {
	return fmt.Sprintf("it needs the plugin that declares scopes of kind %q, and none that is enabled does", e.Kind)
}
