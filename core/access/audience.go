package access

import (
	"slices"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/sdk/wire"
)

var (
	errAdminsOnly  = fault.New(fault.Forbidden, "this is for administrators only")
	errNotInPerson = fault.New(fault.Forbidden, "this needs a person's own sign-in or personal token")
)

// A Viewer is all about a caller that decides which tools it is shown. Grants
// play no part, so callers with equal viewers share one list.
type Viewer struct {
	Kind     string
	Admin    bool
	Personal bool
	ReadOnly bool
	Policy   *identity.Policy
}

// ViewerOf returns a caller's viewer.
func ViewerOf(caller *identity.Caller) Viewer {
	return Viewer{
		Kind:     caller.Principal.Kind,
		Admin:    caller.Admin(),
		Personal: caller.Personal(),
		ReadOnly: caller.Credential.ReadOnly,
		Policy:   caller.Principal.Policy,
	}
}

// An Audience says who a tool is for.
type Audience struct {
	Who wire.Audience
	// Personal tools need a person's own cookie or token.
	Personal bool
	// Publishers opens the tool to publishing tokens too.
	Publishers bool
	// Writers leaves out the clients that a person let in to read only.
	Writers bool
	// Closed keeps it for administrators, and agents whose policy opens it.
	Closed bool
	// Names are the tool's, for a policy to match.
	Names [2]string
}

// Sees returns nil if the viewer is in the audience, and otherwise says why not.
func (v Viewer) Sees(a Audience) error {
	person := v.Kind == identity.Person
	switch {
	case a.Who == wire.Audience_AUDIENCE_FOLLOW_UPS:
		return fault.New(fault.Forbidden, "only its own plugin can call this")
	case v.Kind == identity.Publisher && !a.Publishers:
		return fault.New(fault.Forbidden, "a publishing token can only publish to its channel")
	case a.Who == wire.Audience_AUDIENCE_ADMINS && !v.Admin:
		return errAdminsOnly
	case a.Who == wire.Audience_AUDIENCE_PEOPLE && !person:
		return fault.New(fault.Forbidden, "this is for people only")
	case a.Who == wire.Audience_AUDIENCE_PEOPLE_AND_ADMINS && !person && !v.Admin:
		return fault.New(fault.Forbidden, "this is for people and administrator agents only")
	case a.Writers && v.ReadOnly:
		return fault.New(fault.Forbidden, "this application was authorized to read only")
	case a.Personal && !v.Personal:
		return errNotInPerson
	}
	return v.policyAdmits(a)
}

// MayEnter checks the token scope that a door asks of every request.
func MayEnter(caller *identity.Caller) error {
	if caller.Door == identity.DoorMCP {
		return hasScope(caller, identity.ScopeMCP)
	}
	return nil
}

// MayCall checks the token scope that a call needs at the caller's door.
func MayCall(caller *identity.Caller, mutates bool) error {
	switch {
	case caller.Door == identity.DoorMCP:
		return MayEnter(caller)
	case mutates:
		return hasScope(caller, identity.ScopeWrite)
	}
	return hasScope(caller, identity.ScopeRead)
}

// MayMint checks that a new token would have no scope that its maker's lacks.
func MayMint(caller *identity.Caller, scopes []string) error {
	for _, scope := range scopes {
		if err := hasScope(caller, scope); err != nil {
			return err
		}
	}
	return nil
}

// MayMintAny checks that the caller may make a credential that no scope limits,
// such as an agent's token or a password.
func MayMintAny(caller *identity.Caller) error { return MayMint(caller, identity.AllScopes) }

func hasScope(caller *identity.Caller, scope string) error {
	if caller.Credential.Allows(scope) {
		return nil
	}
	err := fault.New(fault.Forbidden, "this token lacks the scope %s", scope)
	err.MissingScope = scope
	return err
}

// Permits checks that a plugin has a permission and that the caller, being an
// administrator, may lend it.
func (r *Rights) Permits(manifest *wire.Manifest, permission wire.Permission) error {
	if !slices.Contains(manifest.Permissions, permission) {
		return fault.New(fault.Forbidden, "plugin %s does not declare %s", manifest.Name, permission)
	}
	if only := r.Caller.Credential.ScopeID; only != "" && only != Installation {
		return fault.New(fault.Forbidden, "a follow-up cannot reach outside its scope")
	}
	if !r.Caller.Admin() {
		return errAdminsOnly
	}
	return nil
}

// MayEnable checks that the caller may enable a person. Enabling an
// administrator makes one.
func (r *Rights) MayEnable(person *identity.Principal) error {
	if person.Admin && !person.Enabled && !r.Caller.Personal() {
		return errNotInPerson
	}
	return nil
}
