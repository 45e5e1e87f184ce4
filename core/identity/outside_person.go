package identity

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// No account is ever deleted, so strangers may leave only so many that wait for
// an administrator. The weekly limit lets one burst of them pass.
const (
	maxWaiting      = 1000
	maxWaitingAWeek = 50
)

// A Newcomer has signed in through the outside provider and has no account.
type Newcomer struct {
	OutsideID string
	// Names are what a username may be made from, best first. They prove nothing.
	Names         []string
	DisplayName   string
	VerifiedEmail string
	// Admitted says that the account needs no administrator to enable it.
	Admitted bool
}

// Usernames returns valid usernames to try in turn. Nobody can foresee the last.
func (n Newcomer) Usernames() []string {
	base := Person
	for _, name := range n.Names {
		if made := usernameFrom(name); made != "" {
			base = made
			break
		}
	}
	names := []string{base}
	for number := 2; number < 10; number++ {
		names = append(names, fmt.Sprintf("%s_%d", base, number))
	}
	return append(names, fmt.Sprintf("%s_%.8s", base, strings.ToLower(rand.Text())))
}

// usernameFrom returns "" if no person's username can be made from a name or
// an address. It leaves room for a suffix.
func usernameFrom(name string) string {
	local, _, _ := strings.Cut(wire.FoldName(name), "@")
	parts := strings.FieldsFunc(local, func(r rune) bool { return !validName("a" + string(r)) })
	username := fmt.Sprintf("%.40s", strings.Trim(strings.Join(parts, "-"), "._-"))
	if (&Principal{Kind: Person, Username: username}).check() != nil {
		return ""
	}
	return username
}

// Person returns the newcomer as an ordinary person, without whatever the
// provider said that an account cannot hold.
func (n Newcomer) Person(id, username string) *Principal {
	const maxEmailBytes = 254
	person := &Principal{ID: id, Kind: Person, Username: username, OutsideID: n.OutsideID, Email: n.VerifiedEmail}
	if len(person.Email) > maxEmailBytes || person.check() != nil {
		person.Email = ""
	}
	if CheckLabels(n.DisplayName, "") == nil {
		person.DisplayName = n.DisplayName
	}
	return person
}

// ByOutsideID returns the person whom the outside provider knows by id, or nil.
func (dir *Directory) ByOutsideID(ctx context.Context, d *ledger.Draft, outsideID string) (*Principal, error) {
	var id string
	query := database.SQL("SELECT id FROM principals WHERE outside_id = ? AND outside_id <> ''", outsideID)
	if _, err := d.DB.Row(ctx, query, &id); err != nil || id == "" {
		// Once there, the id stays, so only its absence can go stale.
		d.Depend(directoryKey)
		return nil, err
	}
	return dir.Get(ctx, d, id)
}

// KeepWaiting stages that a person who is being added starts out disabled.
func (dir *Directory) KeepWaiting(ctx context.Context, d *ledger.Draft, person *Principal) error {
	d.Depend(directoryKey)
	var all, recent int64
	query := database.SQL(`SELECT count(*), count(CASE WHEN created_at > ? THEN 1 END) FROM principals
		WHERE outside_id <> '' AND NOT enabled AND last_used_at = 0`, d.Now.Add(-7*24*time.Hour).UnixMicro())
	if _, err := d.DB.Row(ctx, query, &all, &recent); err != nil {
		return err
	}
	if all >= maxWaiting || recent >= maxWaitingAWeek {
		return fault.New(fault.Forbidden, "too many people already wait for an administrator (the limit is %d a week "+
			"and %d in all), so no account was made for you; ask an administrator", maxWaitingAWeek, maxWaiting)
	}
	_, err := dir.Change(ctx, d, person, func(p *Principal) { p.Enabled = false })
	return err
}
