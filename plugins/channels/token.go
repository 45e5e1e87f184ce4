package channels

import (
	"strings"

	"github.com/mortise/mortise/sdk"
)

type listTokensInput struct {
	Channel sdk.Scope `json:"channel"`
	sdk.Forward
}

type listTokensResult struct {
	Tokens []sdk.Token `json:"tokens"`
	sdk.More
}

func listTokens(tx *sdk.Tx, in listTokensInput) (listTokensResult, error) {
	page, err := tx.Tokens(in.Channel, in.Forward)
	return listTokensResult{Tokens: page.Items, More: page.More}, err
}

type addTokenInput struct {
	Channel sdk.Scope `json:"channel"`
	Name    string    `json:"name" jsonschema:"Who will use it, such as alertmanager" mortise:"min=1,max=100"`
}

type addTokenResult struct {
	Token sdk.Token `json:"token"`
	// PublishingToken is filled in by the core, in the first answer alone.
	PublishingToken string `json:"publishing_token,omitzero"`
}

func addToken(tx *sdk.Tx, in addTokenInput) (addTokenResult, error) {
	name := strings.TrimSpace(in.Name)
	if name == "" {
		return addTokenResult{}, sdk.Invalid("name", "must hold more than white space")
	}
	id := tx.MintToken(in.Channel, name, "publishing_token")
	return addTokenResult{Token: sdk.Token{ID: id, Name: name, CreatedAt: tx.Now()}}, nil
}

// A tokenRef is both the input and the result of revoking.
type tokenRef struct {
	Channel sdk.Scope `json:"channel"`
	ID      string    `json:"id" jsonschema:"The token's id, not its secret"`
}

func revokeToken(tx *sdk.Tx, in tokenRef) (tokenRef, error) {
	tx.RevokeToken(in.Channel, in.ID)
	return in, nil
}
