package dispatch

import (
	"context"
	"errors"

	gomail "github.com/wneessen/go-mail"

	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/records"
)

// prepareMail looks the address up only now, and sends nothing to somebody who
// can no longer read what the mail is about.
func (p *Dispatcher) prepareMail(
	ctx context.Context,
	d *ledger.Draft,
	job *outbox.Job,
	payload outbox.Payload,
) (sender, error) {
	recipient, err := p.Directory.Get(ctx, d, job.Destination)
	if err != nil {
		return nil, err
	}
	if recipient == nil || !recipient.Enabled || recipient.Email == "" {
		return refuse(outbox.Dropped, ""), nil
	}
	if readable, err := p.mayRead(ctx, d, recipient, job, payload); !readable {
		return refuse(outbox.Dropped, ""), err
	}
	return func(ctx context.Context) result {
		mailer := p.options.Mailer
		err := mailer.send(ctx, mailer.compose(job.ID, recipient.Email, payload))
		if err == nil {
			return result{outcome: outbox.Succeeded}
		}
		// A refused sign-in is no SendError, and the operator can mend it.
		refusal, _ := errors.AsType[*gomail.SendError](err)
		final := refusal != nil && refusal.ErrorCode() >= 500
		return result{outcome: outbox.Failed, reason: err.Error(), passing: !final}
	}, nil
}

func (p *Dispatcher) mayRead(
	ctx context.Context,
	d *ledger.Draft,
	reader *identity.Principal,
	job *outbox.Job,
	payload outbox.Payload,
) (bool, error) {
	all := p.pipeline.Catalog()
	rights := p.Authority.For(&identity.Caller{Principal: reader, Credential: &identity.Credential{}}, all.Kinds, d)
	if payload.RecordID == "" {
		h, err := rights.In(ctx, job.ScopeID)
		return h.Visible(), err
	}
	for _, collection := range all.Collections() {
		if collection.Table == payload.Collection {
			record, err := records.NewSession(p.Dialect, p.Box, d, rights).Get(ctx, collection, payload.RecordID)
			return record != nil, err
		}
	}
	return false, nil
}
