// Package access is the only place that says yes or no. It owns scopes and
// grants, works out a caller's role in a scope, and decides who is shown a tool.
//
// What a caller has no role in is not_found, exactly like what does not exist.
// Every answer notes its keys in the draft, so it is checked again at the commit.
package access

import (
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
)

// An Authority holds an installation's scopes and grants.
type Authority struct {
	directory *identity.Directory
	scopes    ledger.Cache[string, *Scope]
	names     ledger.Cache[scopeName, string]
	grants    ledger.Cache[holder, *Grant]
	holdings  ledger.Cache[holdingsOf, []Holding]
}

// New returns the authority over the principals of a directory.
func New(directory *identity.Directory) *Authority {
	return &Authority{
		directory: directory,
		scopes:    ledger.NewCache[string, *Scope](16384),
		names:     ledger.NewCache[scopeName, string](16384),
		grants:    ledger.NewCache[holder, *Grant](32768),
		holdings:  ledger.NewCache[holdingsOf, []Holding](1024),
	}
}

// Rights answers for one caller during one draft, and stages the caller's
// changes to scopes and grants. Its answers take those changes into account.
type Rights struct {
	Caller *identity.Caller

	authority *Authority
	kinds     Kinds
	draft     *ledger.Draft
	// admitted is the scope whose guard the call has passed.
	admitted *Scope
	// shown holds, by scope, the least role that sees what the call has read.
	shown  map[string]string
	staged *staged
}

// staged holds what the draft would change. A nil grant or an empty id stands
// for a removal.
type staged struct {
	scopes map[string]*Scope
	names  map[scopeName]string
	grants map[holder]*Grant
}

var nothingStaged = &staged{}

// For returns a caller's rights. The caller is nil when the server itself acts,
// which it may only to Enroll.
func (a *Authority) For(caller *identity.Caller, kinds Kinds, d *ledger.Draft) *Rights {
	return &Rights{Caller: caller, authority: a, kinds: kinds, draft: d, staged: nothingStaged}
}

func (r *Rights) stage() *staged {
	if r.staged == nothingStaged {
		r.staged = &staged{
			scopes: map[string]*Scope{},
			names:  map[scopeName]string{},
			grants: map[holder]*Grant{},
		}
	}
	return r.staged
}
