package call

import (
	"context"
	"net/netip"
	"net/url"
	"time"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/provider"
)

// What the ledger calls the steps of signing in through the outside provider.
const (
	outsideEnrollTool = "session.enroll_outside"
	outsideSignInTool = "session.start_outside"
)

// An OutsideSignIn signs people in through the outside provider.
type OutsideSignIn struct {
	pipeline *Pipeline
	provider *provider.Provider
	// failures keeps made-up codes from being passed on to the provider at will.
	failures Buckets
}

// NewOutsideSignIn returns the sign-in through a provider.
func NewOutsideSignIn(pipeline *Pipeline, through *provider.Provider) *OutsideSignIn {
	return &OutsideSignIn{pipeline: pipeline, provider: through, failures: NewBuckets(60, 2*time.Minute)}
}

// Begin starts a sign-in that is to end at the path next.
func (o *OutsideSignIn) Begin(ctx context.Context, next string) (provider.Departure, error) {
	return o.provider.Begin(ctx, next)
}

// Finish starts a session for whomever the provider sent back, and returns the
// path that Begin was given. Their first sign-in makes their account.
func (o *OutsideSignIn) Finish(
	ctx context.Context,
	ticket string,
	query url.Values,
	from netip.Addr,
) (session Session, next string, err error) {
	if err := tooManySignIns(o.failures.Wait(Network(from), "")); err != nil {
		return Session{}, "", err
	}
	arrival, err := o.provider.Finish(ctx, ticket, query)
	if err != nil {
		o.failures.Take(Network(from), "")
		return Session{}, "", err
	}
	if err := o.ensureAccount(ctx, arrival); err != nil {
		return Session{}, "", o.pipeline.Explain(ctx, err, outsideEnrollTool)
	}
	session, err = o.startSession(ctx, arrival.OutsideID)
	return session, arrival.Next, err
}

func (o *OutsideSignIn) ensureAccount(ctx context.Context, arrival *provider.Arrival) error {
	stores := o.pipeline.stores
	known, err := stores.Directory.ByOutsideID(ctx, stores.Ledger.Draft(), arrival.OutsideID)
	if err != nil || known != nil {
		return err
	}
	newcomer, err := o.provider.Introduce(ctx, arrival)
	if err != nil {
		return err
	}
	for _, username := range newcomer.Usernames() {
		err = stores.Ledger.Transact(ctx, func(d *ledger.Draft) error { return o.enroll(ctx, d, newcomer, username) })
		if !fault.Is(err, fault.Conflict) {
			break
		}
	}
	return err
}

// enroll stages nothing if another browser of the same person came first.
func (o *OutsideSignIn) enroll(ctx context.Context, d *ledger.Draft, who identity.Newcomer, username string) error {
	stores := o.pipeline.stores
	if known, err := stores.Directory.ByOutsideID(ctx, d, who.OutsideID); err != nil || known != nil {
		return err
	}
	person := who.Person(d.NewID(), username)
	d.Entry = ledger.Entry{PrincipalID: person.ID, Tool: outsideEnrollTool}
	if err := stores.Authority.For(nil, access.BuiltinKinds(), d).Enroll(ctx, person); err != nil || who.Admitted {
		return err
	}
	return stores.Directory.KeepWaiting(ctx, d, person)
}

func (o *OutsideSignIn) startSession(ctx context.Context, outsideID string) (Session, error) {
	p := o.pipeline
	var person *identity.Principal
	session, err := p.startSession(ctx, outsideSignInTool, func(d *ledger.Draft) (_ *identity.Principal, err error) {
		if person, err = p.stores.Directory.ByOutsideID(ctx, d, outsideID); err != nil || person.Enabled {
			return person, err
		}
		return nil, fault.New(fault.Forbidden, "your account, %s, is disabled and waits for an administrator; "+
			"sign in again once they have enabled it", person.Username)
	})
	if fault.Is(err, fault.Forbidden) {
		p.auditRefusal(ctx, ledger.Entry{PrincipalID: person.ID, Tool: outsideSignInTool}, fault.Forbidden)
	}
	return session, err
}
