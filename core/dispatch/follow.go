package dispatch

import (
	"context"
	"fmt"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbox"
)

// maxFollowAttempts spans about a week, for a plugin that is down or disabled.
const maxFollowAttempts = 170

// follow runs a job's follow-up. If that succeeds, it has finished the job itself.
func (p *Dispatcher) follow(ctx context.Context, seen *outbox.Job) error {
	job, err := outbox.Get(ctx, p.Ledger.Draft(), seen.ID)
	if job == nil || job.Stage != outbox.Following {
		return err
	}
	if err = p.pipeline.FollowUp(ctx, job); err == nil {
		return nil
	}
	failure := fault.From(err)
	_, err = p.advance(ctx, job, func(d *ledger.Draft, job *outbox.Job) error {
		job.Attempts++
		// The message stays out, since it may quote what administrators may not read.
		job.Setback = fmt.Sprintf("its follow-up, %s, ended with %s", job.FollowUp, failure.Code)
		if (failure.UnknownTool || !failure.Code.Refusal()) && job.Attempts < maxFollowAttempts {
			job.DueAt = d.Now.Add(backOff(job.Attempts)).UnixMicro()
			d.Effect("postponed follow-up", job.ID)
			return nil
		}
		if job.Stage = outbox.Done; job.Kind == outbox.Call {
			job.Outcome = outbox.Failed
		}
		d.Effect("gave up follow-up", job.ID)
		return nil
	})
	return err
}
