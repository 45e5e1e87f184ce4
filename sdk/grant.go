package sdk

import "github.com/mortise/mortise/sdk/wire"

// A Grant is a principal's role in a scope.
type Grant struct {
	Scope     Scope
	Principal Principal
	Role      string
	// Offered is set until its holder accepts it with [Tx.Join].
	Offered bool
}

func grantFromWire(g *wire.Grant) Grant {
	return Grant{
		Scope:     scopeFromWire(g.GetScope()),
		Principal: principalFromWire(g.GetPrincipal()),
		Role:      g.GetRole(),
		Offered:   g.GetOffered(),
	}
}

// Grants lists a scope's grants by username.
func (tx *Tx) Grants(scope Scope, paging Paging) (Page[Grant], error) {
	find := &wire.FindGrants{ScopeId: scope.ID, Paging: paging.toWire()}
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Grants{Grants: find}})
	return pageOf(answer, Map(answer.GetGrants(), grantFromWire)), err
}

// Grant stages a role for a principal, named by username or id. Nobody can give
// or change a grant above their own role.
func (tx *Tx) Grant(scope Scope, principal, role string) {
	grant := &wire.SetGrant{ScopeId: scope.ID, Principal: principal, Role: role}
	tx.stage(&wire.Write{Write: &wire.Write_SetGrant{SetGrant: grant}})
}

// Offer is like [Tx.Grant], but a new grant gives nothing until it is accepted.
func (tx *Tx) Offer(scope Scope, principal, role string) {
	grant := &wire.SetGrant{ScopeId: scope.ID, Principal: principal, Role: role, Offer: true}
	tx.stage(&wire.Write{Write: &wire.Write_SetGrant{SetGrant: grant}})
}

// Revoke stages the removal of a principal's grant. Removing the caller's own
// is leaving, which needs no role.
func (tx *Tx) Revoke(scope Scope, principal string) {
	revoke := &wire.RevokeGrant{ScopeId: scope.ID, Principal: principal}
	tx.stage(&wire.Write{Write: &wire.Write_RevokeGrant{RevokeGrant: revoke}})
}

// Join stages the caller's acceptance of an offer, or else their taking the
// kind's join role in a public scope.
func (tx *Tx) Join(scope Scope) {
	tx.stage(&wire.Write{Write: &wire.Write_Join{Join: &wire.Join{ScopeId: scope.ID}}})
}
