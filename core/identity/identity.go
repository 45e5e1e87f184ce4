// Package identity knows who is calling: people, agents and publishers, and the
// credentials that stand for them. A secret is shown once and stored as its
// SHA-256, and each class of credential works only at its own doors.
//
// Every read here notes its keys in the draft, so a call whose caller is
// disabled, or whose credential ends, before the commit does not commit.
package identity

import (
	"sync"

	"github.com/mortise/mortise/core/ledger"
)

// A Directory finds and changes principals and their credentials.
type Directory struct {
	principals  ledger.Cache[string, *Principal]
	usernames   ledger.Cache[string, string]
	subjects    ledger.Cache[string, *Principal]
	credentials ledger.Cache[string, *Credential]

	mutex sync.Mutex
	// uses holds, by credential, the uses that SaveUses has yet to store.
	uses map[string]use
}

// NewDirectory returns the directory of an installation.
func NewDirectory() *Directory {
	const size = 16384
	return &Directory{
		principals:  ledger.NewCache[string, *Principal](size),
		usernames:   ledger.NewCache[string, string](size),
		subjects:    ledger.NewCache[string, *Principal](size),
		credentials: ledger.NewCache[string, *Credential](size),
		uses:        map[string]use{},
	}
}

func principalKey(id string) ledger.Key      { return ledger.KeyOf("principal", id) }
func usernameKey(name string) ledger.Key     { return ledger.KeyOf("username", name) }
func subjectKey(subject string) ledger.Key   { return ledger.KeyOf("subject", subject) }
func credentialKey(hash string) ledger.Key   { return ledger.KeyOf("credential", hash) }
func credentialsKey(owner string) ledger.Key { return ledger.KeyOf("credentials", owner) }

// directoryKey is touched by every change to a person or an agent.
var directoryKey = ledger.KeyOf("directory")
