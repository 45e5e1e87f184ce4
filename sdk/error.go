package sdk

import (
	"errors"
	"fmt"

	"github.com/mortise/mortise/sdk/wire"
)

// A Code is the stable name of a kind of failure.
type Code string

// The codes that a handler may answer with.
const (
	InvalidArgument Code = "invalid_argument"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	TooLarge        Code = "too_large"
	Unavailable     Code = "unavailable"
	Internal        Code = "internal"
)

// An Error is a failure that the caller is shown, so its message should say
// what to do next. Any other error that a handler returns is [Internal]: the
// core logs it and shows nothing of it.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error] with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns an [InvalidArgument] error that begins with the argument's name.
func Invalid(argument, format string, args ...any) error {
	return Errorf(InvalidArgument, "%s: %s", argument, fmt.Sprintf(format, args...))
}

// Is reports whether err is an [Error] with the given code.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}

func errorToWire(err error) *wire.Error {
	known, ok := errors.AsType[*Error](err)
	if !ok {
		known = &Error{Code: Internal, Message: err.Error()}
	}
	_, harmless := errors.AsType[harmlessError](err)
	return &wire.Error{
		Code: string(known.Code),
		// The conversion replaces broken UTF-8, which protobuf refuses to send.
		Message:         Inert(string([]rune(known.Message))),
		NothingHappened: harmless,
	}
}
