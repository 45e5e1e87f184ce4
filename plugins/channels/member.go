package channels

import (
	"cmp"

	"github.com/mortise/mortise/sdk"
)

type member struct {
	Username    string `json:"username"`
	DisplayName string `json:"display_name"`
	Kind        string `json:"kind"`
	Role        string `json:"role"`
}

func showMember(grant sdk.Grant) member {
	return member{
		Username:    grant.Principal.Username,
		DisplayName: cmp.Or(grant.Principal.DisplayName, grant.Principal.Username),
		Kind:        grant.Principal.Kind,
		Role:        grant.Role,
	}
}

type listMembersInput struct {
	Channel sdk.Scope `json:"channel"`
	sdk.Forward
}

type listMembersResult struct {
	Members []member `json:"members"`
	sdk.More
}

func listMembers(tx *sdk.Tx, in listMembersInput) (listMembersResult, error) {
	page, err := tx.Grants(in.Channel, in.Forward)
	return listMembersResult{Members: sdk.Map(page.Items, showMember), More: page.More}, err
}

type memberInput struct {
	Channel  sdk.Scope `json:"channel"`
	Username string    `json:"username" jsonschema:"An agent's is agent-<name>" mortise:"min=1"`
}

type setMemberInput struct {
	memberInput
	Role string `json:"role" jsonschema:"viewer reads; member (people only) posts; operator also handles notifications" mortise:"enum=viewer|member|operator|channel_admin"`
}

type setMemberResult struct {
	Channel sdk.Scope `json:"channel"`
	Member  member    `json:"member"`
}

func setMember(tx *sdk.Tx, in setMemberInput) (*setMemberResult, error) {
	principal, err := tx.FindPrincipal(in.Username)
	if err != nil {
		return nil, err
	}
	tx.Grant(in.Channel, principal.ID, in.Role)
	grant := sdk.Grant{Principal: principal, Role: in.Role}
	return &setMemberResult{Channel: in.Channel, Member: showMember(grant)}, nil
}

type removeMemberResult struct {
	Channel  sdk.Scope `json:"channel"`
	Username string    `json:"username"`
}

func removeMember(tx *sdk.Tx, in memberInput) (removeMemberResult, error) {
	tx.Revoke(in.Channel, in.Username)
	return removeMemberResult(in), nil
}
