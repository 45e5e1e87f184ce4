package identity

import (
	"context"
	"sync"
	"unicode/utf8"

	"github.com/alexedwards/argon2id"
	"golang.org/x/text/unicode/norm"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

const minPassword, maxPassword = 8, 256

var passwordCost = &argon2id.Params{Memory: 19 << 10, Iterations: 2, Parallelism: 1, SaltLength: 16, KeyLength: 32}

// hashing bounds the memory and processors that passwords take at once.
var hashing = make(chan struct{}, 2)

// decoyHash makes a sign-in as nobody take as long as one as somebody.
var decoyHash = sync.OnceValues(func() (string, error) {
	return argon2id.CreateHash(NewSecret(""), passwordCost)
})

func startHashing(ctx context.Context) (done func(), err error) {
	select {
	case hashing <- struct{}{}:
		return func() { <-hashing }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// HashPassword checks a new password and returns its hash.
func HashPassword(ctx context.Context, password string) (string, error) {
	if length := utf8.RuneCountInString(password); length < minPassword || length > maxPassword {
		return "", fault.New(fault.InvalidArgument, "a password must have %d to %d characters", minPassword,
			maxPassword)
	}
	done, err := startHashing(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	// Keyboards differ in how they compose accents.
	return argon2id.CreateHash(norm.NFKC.String(password), passwordCost)
}

// SetPassword stages the caller's new password. It ends the person's password
// links and consents, and every sign-in but the caller's own.
func (dir *Directory) SetPassword(
	ctx context.Context,
	d *ledger.Draft,
	caller *Caller,
	password string,
) (*Principal, error) {
	hash, err := HashPassword(ctx, password)
	if err != nil {
		return nil, err
	}
	id := caller.Principal.ID
	d.Stage(database.SQL("DELETE FROM credentials WHERE principal_id = ? AND (class = ? OR class = ? AND id <> ?)",
		id, string(ClassLink), string(ClassSession), caller.Credential.ID))
	dir.EndAll(d, id, consentClasses...)
	return dir.Change(ctx, d, caller.Principal, func(p *Principal) { p.PasswordHash = hash })
}

// PasswordMatches reports whether somebody, who may be nil, can sign in with a
// password.
func PasswordMatches(ctx context.Context, somebody *Principal, password string) (bool, error) {
	if utf8.RuneCountInString(password) > maxPassword {
		return false, nil
	}
	done, err := startHashing(ctx)
	if err != nil {
		return false, err
	}
	defer done()

	hash, err := decoyHash()
	if err != nil {
		return false, err
	}
	if somebody != nil && somebody.Enabled && somebody.PasswordHash != "" {
		hash = somebody.PasswordHash
	}
	return argon2id.ComparePasswordAndHash(norm.NFKC.String(password), hash)
}
