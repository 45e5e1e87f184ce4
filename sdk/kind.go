package sdk

import "github.com/mortise/mortise/sdk/wire"

// A Kind is a [Part] that declares a kind of scope, such as a channel. The core
// declares two: "installation", with the roles user and admin, and "account",
// with visitor and owner.
type Kind struct {
	Name string
	// Roles are in rising order. Whoever creates a scope gets the last.
	Roles []string
	// PublicRole is what people get from a scope being public. Agents get nothing.
	PublicRole string
	// JoinRole is what a person may take by joining a public scope.
	JoinRole string
	// ManageRole changes the scope and its grants. By default it is the last.
	ManageRole string
	// PublisherRole is what a publishing token holds. Without it there are none.
	PublisherRole string
	// PeopleOnlyRoles cannot be given to an agent.
	PeopleOnlyRoles []string
	// AdminsEnter gives administrators the last role without a grant. Without
	// it, the ledger also hides from them what happens in the scope.
	AdminsEnter bool
	// KeepsOwner makes the last holder of the last role keep it.
	KeepsOwner bool
	// Namespace is shared by kinds that cannot share a name.
	Namespace string
	// Parents are the kinds that may hold this one. With none it is at the top.
	Parents []Parent
}

// A Parent is a kind of scope that may hold another.
type Parent struct {
	Kind string
	// CreateRole is the least role in the parent that may create a child there.
	CreateRole string
	// Roles maps a role in the parent to the role that it gives in the child. A
	// role that is not named gives what the next lower one gives.
	Roles map[string]string
}

func (k Kind) declare(d *declaration) {
	if len(k.Roles) == 0 {
		d.mistake("kind %s: it needs at least one role", k.Name)
		return
	}
	d.manifest.Kinds = append(d.manifest.Kinds, &wire.ScopeKind{
		Name:            k.Name,
		Roles:           k.Roles,
		PublicRole:      k.PublicRole,
		JoinRole:        k.JoinRole,
		ManageRole:      k.ManageRole,
		PublisherRole:   k.PublisherRole,
		PeopleOnlyRoles: k.PeopleOnlyRoles,
		AdminsEnter:     k.AdminsEnter,
		KeepsOwner:      k.KeepsOwner,
		Namespace:       k.Namespace,
		Parents:         Map(k.Parents, Parent.toWire),
	})
}

func (p Parent) toWire() *wire.Parent {
	return &wire.Parent{Kind: p.Kind, CreateRole: p.CreateRole, Roles: p.Roles}
}
