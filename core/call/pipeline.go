// Package call is the one pipeline that every tool call passes, whichever door
// it came through. Read Pipeline.Call first: it names each step in order.
package call

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/seal"
	"github.com/mortise/mortise/core/telemetry"
)

// Stores are the parts of an installation that calls work on.
type Stores struct {
	Dialect   database.Dialect
	Ledger    *ledger.Ledger
	Directory *identity.Directory
	Authority *access.Authority
	Runs      *ledger.Runs
	// Box and Outbox are there once Unlock has been given the key.
	Box    *seal.Box
	Outbox *outbox.Outbox
}

// NewStores returns the stores of a database and its ledger.
func NewStores(db *database.DB, l *ledger.Ledger) *Stores {
	directory := identity.NewDirectory()
	return &Stores{
		Dialect:   db.Dialect,
		Ledger:    l,
		Directory: directory,
		Authority: access.New(directory),
		Runs:      ledger.NewRuns(),
	}
}

// Unlock gives the stores the key that seals.
func (s *Stores) Unlock(key []byte) (err error) {
	s.Box, err = seal.New(key)
	s.Outbox = outbox.New(s.Box)
	return err
}

// Options are a pipeline's settings.
type Options struct {
	// FingerprintKey keeps the ledger's hashes of arguments from being guessed.
	FingerprintKey []byte
	// RateLimit and ToolRateLimit are calls a minute, per principal and per
	// principal and tool. Zero is off.
	RateLimit, ToolRateLimit int
	// VerifyOutside checks an outside provider's token. It is nil if there is
	// no such provider.
	VerifyOutside func(ctx context.Context, token string) (identity.OutsideToken, error)
	// Outbound fetches the metadata documents of OAuth clients.
	Outbound outbound.Client
	// Tracer is nil unless traces are exported.
	Tracer *telemetry.Tracer
	Log    hclog.Logger
}

// A Handler runs the tools of one plugin. It returns a JSON object, and stages
// a mutation's writes in the Work. It may be run again for the same call.
type Handler interface {
	Handle(ctx context.Context, w *Work) ([]byte, error)
}

// A Lineup is a catalog and, by plugin, the handlers of its tools.
type Lineup struct {
	Catalog  *catalog.Catalog
	Handlers map[string]Handler
}

// A Pipeline takes calls from the doors.
type Pipeline struct {
	stores  *Stores
	options Options
	lineup  atomic.Pointer[Lineup]
	limits  limits
	signIns signInThrottle
	oauth   oauthState
	metrics *telemetry.Metrics
	waiters waiters
	answers answers

	draining context.Context
	drain    context.CancelFunc
}

// New returns a pipeline, which needs a lineup before its first call.
func New(stores *Stores, options Options) *Pipeline {
	draining, drain := context.WithCancel(context.Background())
	return &Pipeline{
		draining: draining,
		drain:    drain,
		stores:   stores,
		options:  options,
		limits:   newLimits(),
		signIns:  newSignInThrottle(),
		oauth:    newOAuthState(),
		metrics:  telemetry.NewMetrics(),
	}
}

// Switch puts a lineup in force. Calls under way keep theirs.
func (p *Pipeline) Switch(lineup *Lineup) { p.lineup.Store(lineup) }

// Catalog returns the catalog in force.
func (p *Pipeline) Catalog() *catalog.Catalog { return p.lineup.Load().Catalog }

// List returns what a caller is shown.
func (p *Pipeline) List(caller *identity.Caller, narrowing catalog.Narrowing) *catalog.List {
	return p.Catalog().List(access.ViewerOf(caller), narrowing)
}

// Authenticate returns the caller behind a request. It sees every revocation
// that any node has acknowledged.
func (p *Pipeline) Authenticate(ctx context.Context, presented identity.Presented) (*identity.Caller, error) {
	caller, err := p.identify(ctx, presented)
	if err == nil {
		err = access.MayEnter(caller)
	}
	if err != nil {
		return nil, p.Explain(ctx, err, "authenticating")
	}
	return caller, nil
}

func (p *Pipeline) identify(ctx context.Context, presented identity.Presented) (*identity.Caller, error) {
	l, directory := p.stores.Ledger, p.stores.Directory
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	if p.options.VerifyOutside == nil || !presented.Outside() {
		return directory.Authenticate(ctx, l.Draft(), presented)
	}
	token, err := p.options.VerifyOutside(ctx, presented.Token)
	if err != nil {
		return nil, err
	}
	return directory.AuthenticateOutside(ctx, l.Draft(), token, presented.OnBehalfOf)
}

// Explain turns any error into one that the caller may see, and logs the cause
// of those that are the server's own.
func (p *Pipeline) Explain(ctx context.Context, err error, doing string) *fault.Error {
	failure, known := errors.AsType[*fault.Error](err)
	switch {
	case known:
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		failure = fault.New(fault.Unavailable, "the call ran out of time, and nothing was written").Because(err)
	case database.Down(err):
		failure = fault.New(fault.Unavailable, "the database is not available, and nothing was written; "+
			"try again shortly").Because(err)
	default:
		failure = fault.From(err)
	}
	if hungUp := errors.Is(ctx.Err(), context.Canceled); failure.Cause != nil && !hungUp {
		p.options.Log.Error("call failed", "doing", doing, "code", failure.Code, "cause", failure.Cause)
	}
	return failure
}
