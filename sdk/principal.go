package sdk

import (
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// The kinds of principal.
const (
	Person    = "person"
	Agent     = "agent"
	Publisher = "publisher"
)

// A Principal is somebody who calls tools. In JSON it is its username.
type Principal struct {
	ID string
	// Kind is [Person], [Agent] or [Publisher].
	Kind        string
	Username    string
	DisplayName string
	Admin       bool
	Enabled     bool
	// Owner is the username of an agent's owner.
	Owner string
	// Account is nil unless [PrincipalFilter].Details asks for it.
	Account *Account
}

// An Account is what only administrators may know of a principal.
type Account struct {
	Email       string
	Description string
	CreatedAt   time.Time
	LastUsedAt  time.Time
	// Grants are those in scopes that administrators may enter.
	Grants []Grant
}

// MarshalText returns the username.
func (p Principal) MarshalText() ([]byte, error) { return []byte(p.Username), nil }

// UnmarshalText reads only a username, which [Tx.FindPrincipal] resolves.
func (p *Principal) UnmarshalText(username []byte) error {
	p.Username = string(username)
	return nil
}

func principalFromWire(p *wire.Principal) Principal {
	principal := Principal{
		ID:          p.GetId(),
		Kind:        p.GetKind(),
		Username:    p.GetUsername(),
		DisplayName: p.GetDisplayName(),
		Admin:       p.GetAdmin(),
		Enabled:     p.GetEnabled(),
		Owner:       p.GetOwner(),
	}
	if account := p.GetAccount(); account != nil {
		principal.Account = &Account{
			Email:       account.GetEmail(),
			Description: account.GetDescription(),
			CreatedAt:   timeFromWire(account.GetCreatedAt()),
			LastUsedAt:  timeFromWire(account.GetLastUsedAt()),
			Grants:      Map(account.GetGrants(), grantFromWire),
		}
	}
	return principal
}

// A PrincipalFilter narrows [Tx.Principals].
type PrincipalFilter struct {
	// Names holds at most 200 usernames or ids, which come in one page.
	Names []string
	Kind  string
	// Contains is part of a username or display name.
	Contains string
	// Details adds accounts, and lists the disabled too. It needs [ManagePeople].
	Details bool
}

// Principals lists people and agents by username.
func (tx *Tx) Principals(filter PrincipalFilter, paging Paging) (Page[Principal], error) {
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Principals{Principals: &wire.FindPrincipals{
		Names:    filter.Names,
		Kind:     filter.Kind,
		Contains: filter.Contains,
		Details:  filter.Details,
		Paging:   paging.toWire(),
	}}})
	return pageOf(answer, Map(answer.GetPrincipals(), principalFromWire)), err
}

// FindPrincipal returns the person or agent with a username or an id, or a
// [NotFound] error.
func (tx *Tx) FindPrincipal(name string) (Principal, error) {
	page, err := tx.Principals(PrincipalFilter{Names: []string{name}}, Forward{})
	if err != nil {
		return Principal{}, err
	}
	if len(page.Items) == 0 {
		return Principal{}, Errorf(NotFound, "nobody has the username %.80q; an agent's is agent-<name>", name)
	}
	return page.Items[0], nil
}

// CreatePerson stages a person with no password, and returns them as they will
// be stored. It needs [ManagePeople].
func (tx *Tx) CreatePerson(username, displayName, email string) Principal {
	create := &wire.CreatePerson{
		Id:          tx.newID(),
		Username:    wire.FoldName(username),
		DisplayName: displayName,
		Email:       email,
	}
	tx.stage(&wire.Write{Write: &wire.Write_CreatePerson{CreatePerson: create}})
	return Principal{
		ID:          create.GetId(),
		Kind:        Person,
		Username:    create.GetUsername(),
		DisplayName: displayName,
		Enabled:     true,
		Account:     &Account{Email: email, CreatedAt: tx.Now()},
	}
}

// SetEnabled stages enabling or disabling a person, named by username or id.
// It needs [ManagePeople].
func (tx *Tx) SetEnabled(person string, enabled bool) {
	set := &wire.SetEnabled{Principal: person, Enabled: enabled}
	tx.stage(&wire.Write{Write: &wire.Write_SetEnabled{SetEnabled: set}})
}

// EndSignIns stages the end of a person's sign-ins. It needs [ManagePeople].
func (tx *Tx) EndSignIns(person string) {
	tx.stage(&wire.Write{Write: &wire.Write_EndSignIns{EndSignIns: &wire.EndSignIns{Principal: person}}})
}
