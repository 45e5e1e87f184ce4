package main

import "github.com/mortise/mortise/sdk"

// The tools that change scopes have no guard, and take ids.
var scopeParts = []sdk.Part{
	sdk.Kind{
		Name:       "org",
		Roles:      []string{"guest", "member", "manager", "owner"},
		PublicRole: "guest",
		JoinRole:   "member",
		ManageRole: "manager",
		KeepsOwner: true,
		Namespace:  "group",
	},
	sdk.Kind{Name: "club", Roles: []string{"host"}, AdminsEnter: true, Namespace: "group"},
	sdk.Kind{
		Name:  "project",
		Roles: []string{"reader", "writer", "lead"},
		Parents: []sdk.Parent{{
			Kind:       "org",
			CreateRole: "member",
			Roles:      map[string]string{"member": "reader", "owner": "lead"},
		}},
	},
	sdk.Query("probe.org.v1", "Show an org.", showOrg, sdk.In("org"), sdk.AnyRole()),
	sdk.Query("probe.project.v1", "Show a project.", showProject,
		sdk.In("project"), sdk.Under("org"), sdk.Role("reader")),
	sdk.Query("probe.scopes.v1", "List scopes.", listScopes),
	sdk.Query("probe.grants.v1", "List a scope's grants.", listGrants),
	sdk.Mutation("probe.create_scope.v1", "Create a scope.", createScope),
	sdk.Mutation("probe.change_scope.v1", "Change a scope.", changeScope),
	sdk.Mutation("probe.delete_scope.v1", "Delete a scope.", deleteScope),
	sdk.Mutation("probe.grant.v1", "Give or offer a role.", grant),
	sdk.Mutation("probe.revoke.v1", "Take a role away.", revoke),
	sdk.Mutation("probe.join.v1", "Join a scope.", join),
	sdk.Mutation("probe.mint.v1", "Make a publishing token.", mint),
}

type scopeView struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Role     string `json:"role"`
	Archived bool   `json:"archived"`
}

func viewScope(s sdk.Scope) scopeView {
	return scopeView{ID: s.ID, Name: s.Name, Role: s.Role, Archived: s.Archived}
}

type inOrg struct {
	Org sdk.Scope `json:"org"`
}

func showOrg(_ *sdk.Tx, in inOrg) (scopeView, error) { return viewScope(in.Org), nil }

type inProject struct {
	Org     string    `json:"org"`
	Project sdk.Scope `json:"project"`
}

func showProject(_ *sdk.Tx, in inProject) (scopeView, error) { return viewScope(in.Project), nil }

type scopesInput struct {
	Kind     string `json:"kind"`
	ParentID string `json:"parent_id,omitzero"`
	sdk.Forward
}

func listScopes(tx *sdk.Tx, in scopesInput) (sdk.Page[scopeView], error) {
	page, err := tx.Children(sdk.Scope{ID: in.ParentID}, in.Kind, in.Forward)
	return sdk.Page[scopeView]{Items: sdk.Map(page.Items, viewScope), More: page.More}, err
}

type scopeID struct {
	ID string `json:"id"`
}

func (s scopeID) scope() sdk.Scope { return sdk.Scope{ID: s.ID} }

func listGrants(tx *sdk.Tx, in scopeID) (sdk.Page[sdk.Grant], error) {
	return tx.Grants(in.scope(), sdk.Forward{})
}

type createInput struct {
	Kind     string `json:"kind"`
	Name     string `json:"name,omitzero"`
	ParentID string `json:"parent_id,omitzero"`
	Public   bool   `json:"public,omitzero"`
}

func createScope(tx *sdk.Tx, in createInput) (scopeView, error) {
	scope := sdk.Scope{Kind: in.Kind, Name: in.Name, ParentID: in.ParentID, Public: in.Public}
	return viewScope(tx.CreateScope(scope)), nil
}

type changeInput struct {
	scopeID
	Name     *string `json:"name,omitzero"`
	ParentID *string `json:"parent_id,omitzero"`
	Public   *bool   `json:"public,omitzero"`
	Archived *bool   `json:"archived,omitzero"`
}

func changeScope(tx *sdk.Tx, in changeInput) (done, error) {
	change := sdk.ScopeChange{Name: in.Name, ParentID: in.ParentID, Public: in.Public, Archived: in.Archived}
	tx.ChangeScope(in.scope(), change)
	return done{}, nil
}

func deleteScope(tx *sdk.Tx, in scopeID) (done, error) {
	tx.DeleteScope(in.scope())
	return done{}, nil
}

type holderInput struct {
	scopeID
	Username string `json:"username"`
}

type grantInput struct {
	holderInput
	Role  string `json:"role"`
	Offer bool   `json:"offer,omitzero"`
}

func grant(tx *sdk.Tx, in grantInput) (done, error) {
	if in.Offer {
		tx.Offer(in.scope(), in.Username, in.Role)
	} else {
		tx.Grant(in.scope(), in.Username, in.Role)
	}
	return done{}, nil
}

func revoke(tx *sdk.Tx, in holderInput) (done, error) {
	tx.Revoke(in.scope(), in.Username)
	return done{}, nil
}

func join(tx *sdk.Tx, in scopeID) (done, error) {
	tx.Join(in.scope())
	return done{}, nil
}

func mint(tx *sdk.Tx, in scopeID) (done, error) {
	tx.MintToken(in.scope(), "probe", "token")
	return done{}, nil
}
