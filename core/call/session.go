package call

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/sdk/wire"
)

// What the ledger calls the steps that come before, or end, having a credential.
const (
	signInTool      = "session.start"
	signOutTool     = "session.end"
	setPasswordTool = "session.set_password" //nolint:gosec // The name of a step.
)

var errWrongPassword = fault.New(fault.Unauthenticated, "the username or the password is wrong")

// A Session is a browser's sign-in.
type Session struct {
	Secret   string
	Expires  time.Time
	Username string
}

// A signInThrottle slows guessing. The tightest limit is on one account from
// one address, so that a stranger cannot easily lock its holder out.
type signInThrottle struct {
	attempts, failuresFrom, failuresAs Buckets
}

func newSignInThrottle() signInThrottle {
	return signInThrottle{
		attempts:     NewBuckets(8, 4*time.Minute),
		failuresFrom: NewBuckets(60, 2*time.Minute),
		failuresAs:   NewBuckets(60, 10*time.Minute),
	}
}

// checkFailures refuses an address or an account that has failed too often.
func (t signInThrottle) checkFailures(network, account string) error {
	// An address that is held back makes no buckets, and so pushes out none.
	wait := t.failuresFrom.Wait(network, "")
	if wait == 0 {
		wait = t.failuresAs.Wait(account, "")
	}
	return tooManySignIns(wait)
}

// tooManySignIns returns nil if there is no need to wait.
func tooManySignIns(wait time.Duration) error {
	if wait == 0 {
		return nil
	}
	return fault.Wait(wait, "too many attempts to sign in")
}

// Network names where a request comes from, for a rate limit. One IPv6
// subscriber has a whole /64.
func Network(from netip.Addr) string {
	if from = from.Unmap(); from.Is6() {
		return netip.PrefixFrom(from.WithZone(""), 64).Masked().String()
	}
	return from.String()
}

// SignIn starts a session for a person with the right password.
func (p *Pipeline) SignIn(ctx context.Context, username, password string, from netip.Addr) (Session, error) {
	throttle, network, account := p.signIns, Network(from), fmt.Sprintf("%.80s", wire.FoldName(username))
	if err := throttle.checkFailures(network, account); err != nil {
		return Session{}, err
	}
	if err := tooManySignIns(throttle.attempts.Take(account, network)); err != nil {
		return Session{}, err
	}

	var person *identity.Principal
	session, err := p.startSession(ctx, signInTool, func(d *ledger.Draft) (_ *identity.Principal, err error) {
		if person, err = p.stores.Directory.Find(ctx, d, account); err != nil {
			return nil, err
		}
		matches, err := identity.PasswordMatches(ctx, person, password)
		// Guesses that are sent together all pass the first check, and then queue
		// for the hash. Those over the limit learn nothing, right or wrong.
		if err := cmp.Or(err, throttle.checkFailures(network, account)); err != nil {
			return nil, err
		}
		if !matches {
			return nil, errWrongPassword
		}
		return person, nil
	})
	switch {
	case err == nil:
		throttle.attempts.Refill(account, network)
	case fault.Is(err, fault.Unauthenticated):
		throttle.failuresFrom.Take(network, "")
		throttle.failuresAs.Take(account, "")
		// A name that is nobody's is not recorded: it may be a password.
		entry := ledger.Entry{Tool: signInTool}
		if person != nil {
			entry.PrincipalID = person.ID
		}
		p.auditRefusal(ctx, entry, fault.Unauthenticated)
	}
	return session, err
}

// startSession commits a session for the person whom prove returns.
func (p *Pipeline) startSession(
	ctx context.Context,
	tool string,
	prove func(*ledger.Draft) (*identity.Principal, error),
) (Session, error) {
	var session Session
	err := p.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		person, err := prove(d)
		if err != nil {
			return err
		}
		credential := &identity.Credential{Class: identity.ClassSession, PrincipalID: person.ID}
		session = Session{Secret: p.stores.Directory.Issue(d, credential), Username: person.Username}
		session.Expires = time.UnixMicro(credential.ExpiresAt)
		d.Entry = ledger.Entry{PrincipalID: person.ID, Tool: tool}
		d.Effect("signed in")
		return nil
	})
	if err != nil {
		return Session{}, p.Explain(ctx, err, tool)
	}
	return session, nil
}

// SignOut ends the session that a caller came with.
func (p *Pipeline) SignOut(ctx context.Context, caller *identity.Caller) error {
	if caller.Credential.Class != identity.ClassSession {
		return fault.New(fault.InvalidArgument, "only a browser's sign-in can be signed out; revoke a token instead")
	}
	err := p.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		p.stores.Directory.End(d, caller.Credential)
		d.Entry = entryFor(caller, signOutTool)
		d.Effect("signed out")
		return nil
	})
	if err != nil {
		return p.Explain(ctx, err, signOutTool)
	}
	return nil
}

// LinkHolder returns the username whose password a one-time link sets.
func (p *Pipeline) LinkHolder(ctx context.Context, link string) (username string, err error) {
	err = p.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		holder, err := p.stores.Directory.FollowLink(ctx, d, link)
		if err == nil {
			username = holder.Principal.Username
		}
		return err
	})
	if err != nil {
		return "", p.Explain(ctx, err, setPasswordTool)
	}
	return username, nil
}

// SetPassword uses up a one-time link, and signs its holder in.
func (p *Pipeline) SetPassword(ctx context.Context, link, password string) (Session, error) {
	return p.startSession(ctx, setPasswordTool, func(d *ledger.Draft) (*identity.Principal, error) {
		holder, err := p.stores.Directory.FollowLink(ctx, d, link)
		if err != nil {
			return nil, err
		}
		return p.stores.Directory.SetPassword(ctx, d, holder, password)
	})
}
