// Package relay carries a call to its plugin's process, answers the plugin's
// reads, and stages the writes that it returns. It holds the plugin to its
// manifest; what the caller may do is for package access to say.
package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/telemetry"
	"github.com/mortise/mortise/sdk/wire"
)

// maxErrorLength bounds the characters of a plugin's message that are passed on.
const maxErrorLength = 2000

// pluginCodes are the codes that a plugin may answer with.
var pluginCodes = []fault.Code{
	fault.InvalidArgument, fault.Forbidden, fault.NotFound, fault.Conflict, fault.TooLarge, fault.Unavailable,
}

// A Handler runs a plugin's tools in its process.
type Handler struct {
	Process *host.Plugin
	// Censor blanks secret settings in an error that goes to the log.
	Censor func(string) string
}

// An exchange is one attempt at a call, between the core and a plugin.
type exchange struct {
	*call.Work
	plugin   *catalog.Plugin
	idPrefix string
	usedIDs  map[string]bool
	// disabledAdmin is set once a write has disabled an administrator.
	disabledAdmin bool
	// broken is a read's failure that is not the caller's doing. It fails the
	// call, whatever the plugin makes of it.
	broken error
}

// Handle implements call.Handler.
func (h Handler) Handle(ctx context.Context, w *call.Work) ([]byte, error) {
	x := &exchange{Work: w, plugin: w.Catalog.Plugin(w.Tool.Plugin), idPrefix: w.Draft.NewIDPrefix()}
	request, err := x.request(ctx)
	if err != nil {
		return nil, errors.Join(err, call.ErrNothingHappened)
	}
	outcome, err := h.Process.Call(ctx, request, func(reads *wire.Reads) *wire.Answers { return x.answer(ctx, reads) })
	switch {
	case x.broken != nil:
		return nil, x.broken
	case errors.Is(err, host.ErrNotCalled):
		return nil, errors.Join(err, call.ErrNothingHappened)
	case err != nil:
		return nil, err
	case outcome.Error.GetNothingHappened():
		return nil, errors.Join(x.failure(outcome.Error, h.Censor), call.ErrNothingHappened)
	case outcome.Error != nil:
		return nil, x.failure(outcome.Error, h.Censor)
	}
	x.Draft.Volatile = x.Draft.Volatile || outcome.UsedClock
	if w.ExternalKey == "" {
		return outcome.Result, x.stage(ctx, outcome.Writes)
	}
	w.StageLater = func(ctx context.Context, later *call.Work) error {
		return (&exchange{Work: later, plugin: x.plugin, idPrefix: x.idPrefix}).stage(ctx, outcome.Writes)
	}
	return outcome.Result, nil
}

func (x *exchange) request(ctx context.Context) (*wire.Call, error) {
	caller, err := x.showPrincipal(ctx, x.Caller.Principal)
	if err != nil {
		return nil, err
	}
	caller.Admin = x.Caller.Admin()
	request := &wire.Call{
		Tool:        x.Tool.Name,
		Arguments:   x.Arguments.JSON(),
		Caller:      caller,
		Scope:       showScope(x.Scope),
		RunId:       x.Draft.Entry.RunID,
		Now:         x.Draft.Now.UnixMicro(),
		ExternalKey: x.ExternalKey,
		IdPrefix:    x.idPrefix,
		Delivery:    showDelivery(x.Delivery),
	}
	request.Traceparent, request.Tracestate = telemetry.Outward(ctx)
	if x.Record != nil {
		request.Record = x.showRecord(x.Record)
		request.RecordAuthor, err = x.showPrincipalByID(ctx, x.Record.AuthorID)
	}
	return request, err
}

func (x *exchange) failure(reported *wire.Error, censor func(string) string) error {
	if code := fault.Code(reported.Code); slices.Contains(pluginCodes, code) {
		return fault.New(code, "%.*s", maxErrorLength, reported.Message)
	}
	return x.misconduct(fmt.Errorf("%.*q", maxErrorLength, censor(reported.Message)))
}

// misconduct blames the plugin, by name, for an error that is not the caller's.
func (x *exchange) misconduct(cause error) error {
	return fault.New(fault.Internal, "plugin %s failed to handle this; the server's log has the cause",
		x.plugin.Name).Because(cause)
}

// isFault reports whether an error is one that the caller may see.
func isFault(err error) bool {
	_, known := errors.AsType[*fault.Error](err)
	return known
}
