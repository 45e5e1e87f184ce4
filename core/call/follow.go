package call

import (
	"context"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/schema"
)

// FollowUp runs the mutation that a job holds, as whoever queued it, confined
// to its scope and attributed to its run.
//
// One that records a delivery's outcome keeps the role that the caller had then,
// since the delivery has happened whatever became of the caller. Any other needs
// the caller's present rights.
func (p *Pipeline) FollowUp(ctx context.Context, job *outbox.Job) error {
	payload, err := p.stores.Outbox.Open(job)
	if err != nil {
		return err
	}
	principal, err := p.stores.Directory.Get(ctx, p.stores.Ledger.Draft(), job.PrincipalID)
	if err != nil {
		return err
	}
	credential := &identity.Credential{
		Class:        identity.ClassFollowUp,
		PrincipalID:  job.PrincipalID,
		ClientID:     job.ClientID,
		ScopeID:      job.ScopeID,
		WithoutAdmin: !job.Admin,
	}
	if job.Kind != outbox.Call {
		credential.KeptRole = job.Role
	}
	caller := &identity.Caller{Principal: principal, Credential: credential, Gateway: job.Gateway}
	request := Request{Caller: caller, Tool: job.FollowUp, job: job}
	request.Arguments, request.Unreadable = schema.Parse(payload.Arguments)
	_, err = p.Call(ctx, request)
	return err
}

// finishJob stages the end of the job behind a follow-up. Of two nodes that try,
// one commits, and the other then finds it done.
func (c *call) finishJob(ctx context.Context) error {
	if c.job == nil {
		return nil
	}
	w := c.work
	job, err := outbox.Get(ctx, w.Draft, c.job.ID)
	if err != nil {
		return err
	}
	if job == nil || job.Stage != outbox.Following {
		return fault.New(fault.Conflict, "the follow-up has been carried out")
	}
	job.Stage, job.Setback = outbox.Done, ""
	if job.Kind == outbox.Call {
		job.Outcome = outbox.Succeeded
	} else {
		w.Delivery = job
		w.Draft.Effect("delivery", job.ID, "ended as", job.Outcome)
	}
	outbox.Save(w.Draft, job)
	w.Draft.Entry.RunID = job.RunID
	return nil
}
