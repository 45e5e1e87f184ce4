package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/outbox"
)

const (
	// grace is how long after its last moment for sending a claim still holds.
	grace = 5 * time.Second
	// maxMailAttempts spans about a day.
	maxMailAttempts = 30
)

// A result is what came of sending.
type result struct {
	outcome    string
	httpStatus int
	response   string
	reason     string
	// passing says that trying again may help.
	passing bool
}

// A sender sends a job that has been claimed.
type sender func(context.Context) result

// refuse is the sender of a job that must not be sent.
func refuse(outcome, reason string) sender {
	return func(context.Context) result { return result{outcome: outcome, reason: reason} }
}

// send claims a job, sends it and records the result. The claim commits
// together with the checks that the job may still be sent.
func (p *Dispatcher) send(ctx context.Context, seen *outbox.Job) error {
	prepare, timeout := p.prepareRequest, outbound.Timeout
	if seen.Kind == outbox.Mail {
		prepare, timeout = p.prepareMail, mailTimeout
	}
	var send sender
	var deadline time.Time
	job, err := p.advance(ctx, seen, func(d *ledger.Draft, job *outbox.Job) error {
		payload, err := p.Outbox.Open(job)
		if err != nil {
			send = refuse(outbox.Failed, "its content could not be opened")
		} else if send, err = prepare(ctx, d, job, payload); err != nil {
			return err
		}
		deadline = d.Now.Add(timeout + time.Second)
		job.Stage, job.DueAt = outbox.Sending, deadline.Add(grace).UnixMicro()
		job.Attempts++
		d.Effect("began delivery", job.ID)
		return nil
	})
	if job == nil {
		return err
	}

	// A node that was frozen past its claim must not send after all.
	sending, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	outcome := send(sending)

	// Giving up would turn a known outcome into an unknown one.
	for err = p.settle(ctx, job, outcome); err != nil && time.Now().Before(deadline.Add(grace)); {
		sleep(ctx, pause)
		err = p.settle(ctx, job, outcome)
	}
	return err
}

// settle records the result of a job that is being sent.
func (p *Dispatcher) settle(ctx context.Context, seen *outbox.Job, r result) error {
	_, err := p.advance(ctx, seen, func(d *ledger.Draft, job *outbox.Job) error {
		job.Reason = fmt.Sprintf("%.500s", printable(r.reason))
		if job.Kind == outbox.Mail && (r.passing || r.outcome == outbox.Unknown) && job.Attempts < maxMailAttempts {
			job.Stage, job.DueAt = outbox.Queued, d.Now.Add(backOff(job.Attempts)).UnixMicro()
			d.Effect("postponed delivery", job.ID)
			return nil
		}
		job.Outcome, job.HTTPStatus, job.Response = r.outcome, r.httpStatus, r.response
		job.Stage, job.DueAt, job.Attempts = outbox.Following, d.Now.UnixMicro(), 0
		if job.FollowUp == "" {
			job.Stage = outbox.Done
		}
		d.Effect("ended delivery", job.ID, "as", r.outcome)
		return nil
	})
	return err
}
