// Package fault holds the errors that callers may see. Each has a stable code
// and a message that names the cause. Any other error is internal: it is
// logged, and its text never leaves the server.
package fault

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// A Code is the stable name of a kind of failure.
type Code string

// The codes of the public contract.
const (
	InvalidArgument      Code = "invalid_argument"
	ConfirmationRequired Code = "confirmation_required"
	Unauthenticated      Code = "unauthenticated"
	Forbidden            Code = "forbidden"
	NotFound             Code = "not_found"
	Conflict             Code = "conflict"
	TooLarge             Code = "too_large"
	RateLimited          Code = "rate_limited"
	ApprovalPending      Code = "approval_pending"
	Unavailable          Code = "unavailable"
	OutcomeUnknown       Code = "outcome_unknown"
	Internal             Code = "internal"
)

var statuses = map[Code]int{
	InvalidArgument:      http.StatusBadRequest,
	ConfirmationRequired: http.StatusBadRequest,
	Unauthenticated:      http.StatusUnauthorized,
	Forbidden:            http.StatusForbidden,
	NotFound:             http.StatusNotFound,
	Conflict:             http.StatusConflict,
	TooLarge:             http.StatusRequestEntityTooLarge,
	RateLimited:          http.StatusTooManyRequests,
	ApprovalPending:      http.StatusAccepted,
	Unavailable:          http.StatusServiceUnavailable,
	OutcomeUnknown:       http.StatusBadGateway,
	Internal:             http.StatusInternalServerError,
}

// Status returns the HTTP status that stands for the code.
func (c Code) Status() int { return statuses[c] }

// Refusal reports whether the code is a verdict on the call, as opposed to a
// failure of the server or a request to slow down.
func (c Code) Refusal() bool {
	return c != RateLimited && c.Status() < http.StatusInternalServerError
}

// An Error is a failure that is safe to show to the caller.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// RetryAfterSeconds comes with RateLimited.
	RetryAfterSeconds int `json:"retry_after_seconds,omitzero"`
	// MissingScope names the scope that the caller's token lacks.
	MissingScope string `json:"-"`
	// UnknownTool is set when the tool is not in the caller's list.
	UnknownTool bool `json:"-"`
	// Cause is for the log alone.
	Cause error `json:"-"`
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Wait returns a RateLimited error that says how long to wait.
func Wait(delay time.Duration, reason string) *Error {
	seconds := max(1, int((delay+time.Second-1)/time.Second))
	err := New(RateLimited, "%s; try again in %d s", reason, seconds)
	err.RetryAfterSeconds = seconds
	return err
}

// Because records the underlying error for the log.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Message + ": " + e.Cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

// From returns the Error in err, or an Internal one that tells nothing of err.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return New(Internal, "the server failed to handle this; its log has the cause").Because(err)
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}
