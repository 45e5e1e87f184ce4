package call

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/mortise/mortise/core/approval"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
)

const (
	// claimGrace is how long after its handler's deadline a claim still holds.
	claimGrace = 10 * time.Second
	// outagePause is how often a result that cannot be had again is offered to a
	// database that is down.
	outagePause = 200 * time.Millisecond
)

// ErrNothingHappened is part of a handler's error if the call never reached its
// plugin, or an external one is sure that it changed nothing. That frees its key.
var ErrNothingHappened = errors.New("nothing happened")

var errStillRunning = fault.New(fault.Unavailable, "the first call with this key is still running; repeat it later")

// transactExternal carries out a mutation that acts on the outside world, and so
// must never run twice. One commit claims its key, the handler runs, and a
// second commit records what came of it.
func (c *call) transactExternal(ctx context.Context) error {
	if c.key == "" {
		c.key = rand.Text()
		c.takeFingerprint()
	}
	if claimed, err := c.claim(ctx); !claimed {
		return err
	}

	// From here on, the caller's hanging up must not lose the outcome.
	ctx = context.WithoutCancel(ctx)
	handling, cancel := context.WithTimeout(ctx, c.tool.Timeout)
	defer cancel()
	failure := c.enter(handling, c.stores.Ledger.Draft())
	if failure != nil {
		failure = errors.Join(failure, ErrNothingHappened)
	} else {
		c.work.ExternalKey = c.externalKey()
		failure = c.handle(handling)
	}

	ctx, cancel = context.WithTimeout(ctx, claimGrace)
	defer cancel()
	if failure == nil {
		failure = c.recordPatiently(ctx, c.work)
	}
	if failure != nil {
		return c.giveUp(ctx, failure)
	}
	return nil
}

// claim reports whether the call now holds its key. A duplicate waits for the
// call that holds it.
func (c *call) claim(ctx context.Context) (claimed bool, err error) {
	patience, stop := c.waiting(ctx, c.tool.Timeout+2*claimGrace)
	defer stop()
	for {
		if claimed, err = c.tryClaim(ctx); !errors.Is(err, errStillRunning) {
			return claimed, err
		}
		if c.awaitClaim(patience); patience.Err() != nil {
			return false, err
		}
	}
}

// tryClaim outlasts a caller that hangs up. Otherwise the claim could commit
// with nobody left to act on it, and spend the key on nothing.
func (c *call) tryClaim(ctx context.Context) (claimed bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimGrace)
	defer cancel()
	err = c.stores.Ledger.Transact(ctx, func(d *ledger.Draft) (err error) {
		claimed, err = c.attemptClaim(ctx, d)
		return err
	})
	return claimed && err == nil, err
}

func (c *call) attemptClaim(ctx context.Context, d *ledger.Draft) (claimed bool, err error) {
	if err := c.begin(ctx, d); err != nil {
		return false, err
	}
	if replayed, err := c.replay(ctx); replayed || err != nil {
		return false, err
	}
	if held, err := c.admit(ctx); held || err != nil {
		return false, err
	}
	d.StakeClaim(d.Now.Add(c.tool.Timeout + claimGrace))
	d.Effect("began to act outside")
	return true, nil
}

// meetClaim returns the answer to a repeat of a call that has recorded no result.
func (w *Work) meetClaim(deadline int64) error {
	if w.claimedUntil = time.UnixMicro(deadline); w.claimedUntil.After(w.Draft.Now) {
		return errStillRunning
	}
	return outcomeUnknown("the first call with this key did not finish")
}

// awaitClaim waits for a change to the claim that the call met, or for its deadline.
func (c *call) awaitClaim(ctx context.Context) {
	defer c.park()()
	ctx, cancel := context.WithDeadline(ctx, c.work.claimedUntil)
	defer cancel()
	_ = c.work.Draft.Wait(ctx) // The next attempt finds out why it ended.
}

// enter starts an attempt of a call that has been admitted.
func (c *call) enter(ctx context.Context, d *ledger.Draft) error {
	if err := c.begin(ctx, d); err != nil {
		return err
	}
	d.Entry.RunID = c.runID
	return c.authorize(ctx)
}

// externalKey is the same for every call with the caller's key, and tells the
// other system nothing of it.
func (c *call) externalKey() string {
	entry := c.work.Draft.Entry
	hash := hmac.New(sha256.New, c.options.FingerprintKey)
	hash.Write([]byte("external\x00" + entry.PrincipalID + "\x00" + entry.ClientID + "\x00" + c.key))
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// recordPatiently waits out a short outage of the database, until ctx ends.
func (c *call) recordPatiently(ctx context.Context, handled *Work) error {
	for {
		err := c.record(ctx, handled)
		if !database.Down(err) || fault.Is(err, fault.OutcomeUnknown) {
			return err
		}
		select {
		case <-time.After(outagePause):
		case <-ctx.Done():
			return err
		}
	}
}

// record commits a handler's writes and result. What the handler itself read is
// not checked, since it cannot run again.
func (c *call) record(ctx context.Context, handled *Work) error {
	return c.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		d.Now = handled.Draft.Now
		if err := c.enter(ctx, d); err != nil {
			return err
		}
		d.Effect("acted outside")
		c.work.Rights.Adopt(handled.Rights)
		if err := handled.StageLater(ctx, c.work); err != nil {
			return err
		}
		c.work.result = handled.result
		c.work.Records.Adopt(handled.Records)
		c.keepResult()
		d.DropClaim()
		return nil
	})
}

// giveUp records a call that has no result, and returns the caller's error.
func (c *call) giveUp(ctx context.Context, failure error) error {
	if fault.Is(failure, fault.OutcomeUnknown) {
		return failure // The record may have committed.
	}
	harmless := errors.Is(failure, ErrNothingHappened)
	err := c.stores.Ledger.Transact(ctx, func(d *ledger.Draft) error {
		d.Entry = entryFor(c.Caller, c.tool.Name)
		d.Entry.Key, d.Entry.Fingerprint, d.Entry.RunID = c.key, c.fingerprint, c.runID
		if harmless {
			return c.freeKey(ctx, d)
		}
		d.StakeClaim(d.Now)
		d.Effect("ended with its outcome unknown")
		return nil
	})
	if harmless && err == nil {
		return failure
	}
	// Advice that suits any other call would here invite a second effect.
	why, _, _ := strings.Cut(c.Explain(ctx, failure, c.tool.Name).Message, "; try again")
	return outcomeUnknown(why)
}

// freeKey stages the undoing of the claim, and of its use of an approval.
func (c *call) freeKey(ctx context.Context, d *ledger.Draft) error {
	d.DropClaim()
	d.Entry.Key, d.Entry.Fingerprint = "", nil
	d.Effect("did nothing outside")
	return approval.Restore(ctx, d, c.Caller.Principal.ID, c.key)
}

func outcomeUnknown(why string) error {
	return fault.New(fault.OutcomeUnknown, "it may have taken effect outside, and will not run again: %s", why)
}
