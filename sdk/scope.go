package sdk

import (
	"cmp"
	"strings"
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// A Scope is a place that holds records and grants, such as a channel.
//
// In a tool's input it is a name or an id, which the core resolves and
// authorizes before the handler runs. If it is optional and absent, the handler
// gets the zero Scope. In a result it is its name, or its id if it has none.
type Scope struct {
	ID          string
	Kind        string
	Name        string
	ParentID    string
	DisplayName string
	Description string
	Public      bool
	Archived    bool
	// Role is the caller's.
	Role      string
	CreatedAt time.Time
}

// MarshalText returns the scope's name, or its id if it has none.
func (s Scope) MarshalText() ([]byte, error) { return []byte(cmp.Or(s.Name, s.ID)), nil }

// UnmarshalText reads only a name, so input alone never yields an ID.
func (s *Scope) UnmarshalText(name []byte) error {
	s.Name = string(name)
	return nil
}

func scopeFromWire(s *wire.Scope) Scope {
	return Scope{
		ID:          s.GetId(),
		Kind:        s.GetKind(),
		Name:        s.GetName(),
		ParentID:    s.GetParentId(),
		DisplayName: s.GetDisplayName(),
		Description: s.GetDescription(),
		Public:      s.GetPublic(),
		Archived:    s.GetArchived(),
		Role:        s.GetRole(),
		CreatedAt:   timeFromWire(s.GetCreatedAt()),
	}
}

// Scopes lists, by name, the scopes of a kind where the caller has a role.
func (tx *Tx) Scopes(kind string, paging Paging) (Page[Scope], error) {
	return tx.Children(Scope{}, kind, paging)
}

// Children is like [Tx.Scopes], within one parent.
func (tx *Tx) Children(parent Scope, kind string, paging Paging) (Page[Scope], error) {
	return tx.findScopes(&wire.FindScopes{Kind: kind, ParentId: parent.ID, Paging: paging.toWire()})
}

// FindScope returns the scope with a path of names from the top, or with an
// id. Where the caller has no role, it returns a [NotFound] error.
func (tx *Tx) FindScope(kind, first string, rest ...string) (Scope, error) {
	path := append([]string{first}, rest...)
	page, err := tx.findScopes(&wire.FindScopes{Kind: kind, Path: path})
	if err != nil {
		return Scope{}, err
	}
	if len(page.Items) == 0 {
		return Scope{}, Errorf(NotFound, "there is no %s %.200q that you may see", kind, strings.Join(path, "/"))
	}
	return page.Items[0], nil
}

func (tx *Tx) findScopes(find *wire.FindScopes) (Page[Scope], error) {
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Scopes{Scopes: find}})
	return pageOf(answer, Map(answer.GetScopes(), scopeFromWire)), err
}

// CreateScope stages a scope of one of the plugin's own kinds, where the caller
// gets the last role, and returns it as it will be stored. It takes the Kind,
// Name, ParentID, DisplayName, Description and Public of its argument. A name
// is empty, or up to 64 letters, digits and ._- that start with a letter or digit.
func (tx *Tx) CreateScope(scope Scope) Scope {
	scope.ID = tx.newID()
	scope.Archived = false
	scope.Role = lastRole(tx.manifest, scope.Kind)
	scope.CreatedAt = tx.Now()
	tx.stage(&wire.Write{Write: &wire.Write_CreateScope{CreateScope: &wire.CreateScope{
		Id:          scope.ID,
		Kind:        scope.Kind,
		Name:        scope.Name,
		ParentId:    scope.ParentID,
		DisplayName: scope.DisplayName,
		Description: scope.Description,
		Public:      scope.Public,
	}}})
	// The core gets the name as it was typed, to refuse one that folds to nothing.
	scope.Name = wire.FoldName(scope.Name)
	return scope
}

// A ScopeChange holds what is to change of a scope. What is nil stays.
type ScopeChange struct {
	Name        *string
	ParentID    *string
	DisplayName *string
	Description *string
	Public      *bool
	Archived    *bool
}

// ChangeScope stages a change and returns the scope as it will be stored.
func (tx *Tx) ChangeScope(scope Scope, change ScopeChange) Scope {
	tx.stage(&wire.Write{Write: &wire.Write_ChangeScope{ChangeScope: &wire.ChangeScope{
		Id:          scope.ID,
		Name:        change.Name,
		ParentId:    change.ParentID,
		DisplayName: change.DisplayName,
		Description: change.Description,
		Public:      change.Public,
		Archived:    change.Archived,
	}}})
	scope.Name = wire.FoldName(*cmp.Or(change.Name, &scope.Name))
	scope.ParentID = *cmp.Or(change.ParentID, &scope.ParentID)
	scope.DisplayName = *cmp.Or(change.DisplayName, &scope.DisplayName)
	scope.Description = *cmp.Or(change.Description, &scope.Description)
	scope.Public = *cmp.Or(change.Public, &scope.Public)
	scope.Archived = *cmp.Or(change.Archived, &scope.Archived)
	return scope
}

// DeleteScope stages the removal of a scope and of everything below it.
func (tx *Tx) DeleteScope(scope Scope) {
	tx.stage(&wire.Write{Write: &wire.Write_DeleteScope{DeleteScope: &wire.DeleteScope{Id: scope.ID}}})
}
