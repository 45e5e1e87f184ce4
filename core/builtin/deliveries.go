package builtin

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/outbox"
)

type delivery struct {
	ID   string `json:"id"`
	Kind string `json:"kind" jsonschema:"http, mail or call"`
	// Destination is a target's name, a recipient's username or a follow-up's tool.
	Destination string    `json:"destination"`
	Principal   string    `json:"principal"`
	RunID       string    `json:"run_id,omitempty"`
	Outcome     string    `json:"outcome" jsonschema:"failed or unknown; retrying; or succeeded, if it was its follow-up that failed"`
	HTTPStatus  int       `json:"http_status,omitzero"`
	Reason      string    `json:"reason"`
	CreatedAt   time.Time `json:"created_at"`
}

type deliveryList struct {
	Deliveries []delivery `json:"deliveries"`
	More
}

func listFailedDeliveries(ctx context.Context, w *call.Work, in Backward) (list deliveryList, err error) {
	page, err := outbox.Troubled(ctx, w.Draft, in.request())
	if err != nil {
		return list, err
	}
	list.More = more(page)
	list.Deliveries, err = call.ShowAll(ctx, page.Items, func(ctx context.Context, job *outbox.Job) (delivery, error) {
		return showDelivery(ctx, w, job)
	})
	return list, err
}

// showDelivery leaves out who queued a job in a scope that administrators may not enter.
func showDelivery(ctx context.Context, w *call.Work, job *outbox.Job) (shown delivery, err error) {
	shown = delivery{
		ID:          job.ID,
		Kind:        job.Kind,
		Destination: cmp.Or(job.Destination, job.FollowUp),
		Outcome:     cmp.Or(job.Outcome, "retrying"),
		HTTPStatus:  job.HTTPStatus,
		Reason:      strings.Trim(job.Reason+"; "+job.Setback, "; "),
		CreatedAt:   moment(job.CreatedAt),
	}
	if job.Kind == outbox.Mail {
		shown.Destination, err = w.Directory.Username(ctx, w.Draft, job.Destination)
	}
	if err == nil && !job.Private {
		shown.RunID = job.RunID
		shown.Principal, err = w.Directory.Username(ctx, w.Draft, job.PrincipalID)
	}
	return shown, err
}
