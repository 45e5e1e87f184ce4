package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

const (
	// maxJobBytes bounds a mail's text, and a follow-up's arguments.
	maxJobBytes = 256 << 10
	// maxSubjectBytes keeps a subject of one word within SMTP's longest line.
	maxSubjectBytes = 900
)

// findTargets lists the names of the targets that work in a scope.
func (x *exchange) findTargets(ctx context.Context, find *wire.FindTargets) (*wire.Answer, error) {
	answer := &wire.Answer{}
	h, err := x.Rights.In(ctx, find.ScopeId)
	if h.Rank == 0 || !x.plugin.Knows(h.Kind) {
		return answer, err
	}
	all, err := x.Outbox.Targets(ctx, x.Draft)
	for _, target := range all {
		if target.OpenTo(h.Scope) {
			answer.Targets = append(answer.Targets, target.Name)
		}
	}
	return answer, err
}

// queue stages a job of the call's scope, caller and run.
func (x *exchange) queue(job *outbox.Job, payload outbox.Payload, then *wire.FollowUp) error {
	if err := x.Rights.MayQueue(x.Scope); err != nil {
		return err
	}
	if then != nil {
		tool, err := x.followUpTool(then)
		if err != nil {
			return fmt.Errorf("its follow-up %.80q: %w", then.Tool, err)
		}
		job.FollowUp, payload.Arguments = tool.Name, then.Arguments
	}
	job.PrincipalID, job.ClientID, job.Admin = x.Caller.Principal.ID, x.Caller.Credential.ClientID, x.Caller.Admin()
	job.RunID, job.ScopeID, job.Role = x.Draft.Entry.RunID, x.Scope.ID, x.Scope.Role()
	job.Private, job.Gateway = x.Draft.Entry.Private, x.Caller.Gateway
	return x.Outbox.Queue(x.Draft, job, payload)
}

// followUpTool checks now what would otherwise fail when nobody is listening.
func (x *exchange) followUpTool(then *wire.FollowUp) (*catalog.Tool, error) {
	tool := x.Catalog.Tool(then.Tool)
	switch {
	case tool == nil || !tool.Mutates || tool.External:
		return nil, errors.New("there is no such mutation, or it is external")
	case tool.Plugin == x.plugin.Name:
	case !slices.Contains(x.plugin.Needs, tool.Plugin) || tool.Destructive || x.Catalog.Plugin(tool.Plugin).Builtin():
		return nil, errors.New("it is destructive, or is of a plugin that this one does not need")
	default:
		viewer := access.ViewerOf(x.Caller)
		if err := viewer.Sees(tool.Audience); err != nil {
			return nil, err
		}
		if viewer.NeedsApproval(tool.Audience) {
			return nil, fault.New(fault.Forbidden, "it would call %s, which needs approval", tool.Name)
		}
	}
	if len(then.Arguments) > maxJobBytes {
		return nil, fault.New(fault.TooLarge, "a follow-up's arguments are over the limit of 256 KiB")
	}
	arguments, err := schema.Parse(then.Arguments)
	if err != nil {
		return nil, err
	}
	if arguments[catalog.KeyArgument] != nil || arguments[catalog.RunArgument] != nil {
		return nil, errors.New("its key and its run are the core's to give")
	}
	if tool.Destructive && arguments[catalog.ConfirmArgument] != true {
		return nil, errors.New("it is destructive, and its arguments lack confirm: true")
	}
	tool.DefaultScope(arguments, x.Scope.ID)
	return tool, tool.Input.Accept(arguments)
}

func (x *exchange) followUp(w *wire.QueueFollowUp) error {
	if w.Call == nil {
		return errors.New("it queued a follow-up with no call")
	}
	x.Draft.Effect("queued", w.Call.Tool, "as follow-up", w.Id)
	return x.queue(&outbox.Job{ID: w.Id, Kind: outbox.Call, DueAt: w.At}, outbox.Payload{}, w.Call)
}

func (x *exchange) deliver(ctx context.Context, w *wire.Deliver) error {
	if err := x.Rights.MayQueue(x.Scope); err != nil {
		return err
	}
	target, err := x.Outbox.Target(ctx, x.Draft, wire.FoldName(w.Target))
	if err != nil {
		return err
	}
	if target == nil || !target.OpenTo(x.Scope.Scope) {
		return fault.New(fault.NotFound, "no target %.80q is open to %s; ask an administrator to register one",
			w.Target, x.Scope.Scope)
	}
	payload, err := x.requestBody(ctx, w)
	if err != nil {
		return err
	}
	if w.Report {
		x.Report(w.Id)
	}
	x.Draft.Effect("queued delivery", w.Id, "to target", target.Name)
	return x.queue(&outbox.Job{ID: w.Id, Kind: outbox.HTTP, Destination: target.Name}, payload, w.Then)
}

// An actor is who caused a delivery. The core says so, and not the plugin.
type actor struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Username string `json:"username"`
	Client   string `json:"client,omitempty"`
	RunID    string `json:"run_id,omitempty"`
}

// requestBody joins the plugin's members, the sealed ones and the actor.
func (x *exchange) requestBody(ctx context.Context, w *wire.Deliver) (payload outbox.Payload, err error) {
	members := map[string]jsontext.Value{}
	if len(w.Body) > 0 {
		if err := json.Unmarshal(w.Body, &members); err != nil || members == nil {
			return payload, errors.New("a delivery's body must be a JSON object")
		}
	}
	for _, sealed := range w.Sealed {
		c := x.plugin.Own[sealed.Collection]
		if c == nil {
			return payload, fmt.Errorf("it has no collection %.40q", sealed.Collection)
		}
		value, err := x.Records.Unseal(ctx, c, sealed, x.Scope.ID)
		if err != nil {
			return payload, err
		}
		if value != nil {
			members[sealed.Member], payload.Secrets = value, append(payload.Secrets, leaves(value)...)
		}
	}
	caller := x.Caller.Principal
	members["actor"], err = json.Marshal(actor{
		ID: caller.ID, Kind: caller.Kind, Username: caller.Username,
		Client: x.Caller.Credential.ClientID, RunID: x.Draft.Entry.RunID,
	})
	if err == nil {
		payload.Body, err = json.Marshal(members, json.Deterministic(true))
	}
	if len(payload.Body) > outbound.MaxBytes {
		return payload, fault.New(fault.TooLarge, "the request to the target would be over the limit of 64 KiB")
	}
	return payload, err
}

// leaves returns the strings and numbers in a JSON value.
func leaves(value jsontext.Value) (found []string) {
	var children []jsontext.Value
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value)
		return []string{string(text)}
	case '0':
		return []string{string(value)}
	case '[':
		_ = json.Unmarshal(value, &children) // It was valid when it was sealed.
	case '{':
		var members map[string]jsontext.Value
		_ = json.Unmarshal(value, &members)
		for _, member := range members {
			children = append(children, member)
		}
	}
	for _, child := range children {
		found = append(found, leaves(child)...)
	}
	return found
}

// sendMail queues nothing where there is no mail server.
func (x *exchange) sendMail(ctx context.Context, w *wire.SendMail) error {
	recipient, err := x.Directory.Require(ctx, x.Draft, identity.Person, w.Recipient)
	if err != nil {
		return err
	}
	if len(w.Subject) > maxSubjectBytes || len(w.Text) > maxJobBytes {
		return fault.New(fault.TooLarge, "a mail's subject is at most 900 bytes, and its text 256 KiB")
	}
	payload := outbox.Payload{Subject: w.Subject, Text: w.Text, RecordID: w.RecordId}
	if w.RecordId != "" {
		c, err := x.readable(w.Collection)
		if err != nil {
			return err
		}
		payload.Collection = c.Table
	}
	if err := x.Rights.MayQueue(x.Scope); err != nil || !x.Outbox.SendsMail {
		return err
	}
	x.Draft.Effect("queued mail", w.Id)
	return x.queue(&outbox.Job{ID: w.Id, Kind: outbox.Mail, Destination: recipient.ID}, payload, nil)
}

func showDelivery(job *outbox.Job) *wire.Delivery {
	if job == nil {
		return nil
	}
	return &wire.Delivery{
		Id:         job.ID,
		Outcome:    cmp.Or(job.Outcome, outbox.Unknown),
		HttpStatus: uint32(job.HTTPStatus),
		Response:   job.Response,
		Reason:     job.Reason,
	}
}
