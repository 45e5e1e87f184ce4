package identity

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/mortise/mortise/sdk/wire"
)

func TestAnyClaimsMakeAValidPerson(t *testing.T) {
	claim := rapid.OneOf(
		rapid.String(),
		rapid.StringMatching(`(agent|publisher|0|\.)?[-_ @]?[a-z0-9]{0,80}(@example\.com)?`),
	)
	rapid.Check(t, func(t *rapid.T) {
		newcomer := Newcomer{
			Names:         rapid.SliceOfN(claim, 0, 3).Draw(t, "names"),
			DisplayName:   claim.Draw(t, "display name"),
			VerifiedEmail: claim.Draw(t, "email"),
		}
		for _, username := range newcomer.Usernames() {
			if err := newcomer.Person("id", wire.FoldName(username)).check(); err != nil {
				t.Fatalf("%q: %v", username, err)
			}
		}
	})
}
