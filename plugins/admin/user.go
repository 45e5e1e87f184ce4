package admin

import (
	"time"

	"github.com/mortise/mortise/sdk"
)

// An account is what people and agents have in common.
type account struct {
	ID          string    `json:"id"`
	Username    string    `json:"username"`
	DisplayName string    `json:"display_name"`
	IsAdmin     bool      `json:"is_admin"`
	Enabled     bool      `json:"enabled"`
	CreatedAt   time.Time `json:"created_at"`
	LastUsedAt  time.Time `json:"last_used_at,omitzero"`
}

func showAccount(p sdk.Principal) account {
	return account{
		ID:          p.ID,
		Username:    p.Username,
		DisplayName: p.DisplayName,
		IsAdmin:     p.Admin,
		Enabled:     p.Enabled,
		CreatedAt:   p.Account.CreatedAt,
		LastUsedAt:  p.Account.LastUsedAt,
	}
}

type listAccountsInput struct {
	Query string `json:"query,omitzero" jsonschema:"Part of a username or display name" mortise:"max=100"`
	sdk.Forward
}

func listAccounts(tx *sdk.Tx, kind string, in listAccountsInput) (sdk.Page[sdk.Principal], error) {
	return tx.Principals(sdk.PrincipalFilter{Kind: kind, Contains: in.Query, Details: true}, in.Forward)
}

type user struct {
	account
	Email string `json:"email"`
}

func showUser(p sdk.Principal) user { return user{account: showAccount(p), Email: p.Account.Email} }

type listUsersResult struct {
	Users []user `json:"users"`
	sdk.More
}

func listUsers(tx *sdk.Tx, in listAccountsInput) (listUsersResult, error) {
	page, err := listAccounts(tx, sdk.Person, in)
	return listUsersResult{Users: sdk.Map(page.Items, showUser), More: page.More}, err
}

type userInput struct {
	Username string `json:"username" mortise:"min=1"`
}

type userResult struct {
	User user `json:"user"`
}

type createUserInput struct {
	userInput
	DisplayName string `json:"display_name,omitzero"`
	Email       string `json:"email,omitzero"`
}

func createUser(tx *sdk.Tx, in createUserInput) (userResult, error) {
	return userResult{User: showUser(tx.CreatePerson(in.Username, in.DisplayName, in.Email))}, nil
}

type setUserEnabledInput struct {
	userInput
	Enabled bool `json:"enabled"`
}

func setUserEnabled(tx *sdk.Tx, in setUserEnabledInput) (*userResult, error) {
	person, err := findPerson(tx, in.Username)
	if err != nil {
		return nil, err
	}
	tx.SetEnabled(person.ID, in.Enabled)
	person.Enabled = in.Enabled
	return &userResult{User: showUser(person)}, nil
}

func endSignIns(tx *sdk.Tx, in userInput) (*userResult, error) {
	person, err := findPerson(tx, in.Username)
	if err != nil {
		return nil, err
	}
	tx.EndSignIns(person.ID)
	return &userResult{User: showUser(person)}, nil
}

func findPerson(tx *sdk.Tx, username string) (sdk.Principal, error) {
	page, err := tx.Principals(sdk.PrincipalFilter{Names: []string{username}, Details: true}, sdk.Forward{})
	if err != nil {
		return sdk.Principal{}, err
	}
	if len(page.Items) == 0 || page.Items[0].Kind != sdk.Person {
		return sdk.Principal{}, sdk.Errorf(sdk.NotFound, "no person has the username %.80q", username)
	}
	return page.Items[0], nil
}
