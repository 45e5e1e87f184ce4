package sdk

import (
	"encoding"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	scopeType = reflect.TypeFor[Scope]()
	timeType  = reflect.TypeFor[time.Time]()
	textType  = reflect.TypeFor[encoding.TextMarshaler]()
)

// inUTC writes every time in UTC.
var inUTC = json.WithMarshalers(json.MarshalToFunc(func(encoder *jsontext.Encoder, t *time.Time) error {
	if t.Location() == time.UTC {
		return errors.ErrUnsupported // leaves it to the default encoding
	}
	return json.MarshalEncode(encoder, t.UTC())
}))

// exactNumbers keeps a number that lands in an "any" as a jsontext.Value,
// where the default float64 would round a large integer.
var exactNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, target *any) error {
	if decoder.PeekKind() == '0' {
		*target = jsontext.Value{}
	}
	return errors.ErrUnsupported // leaves the rest to the default decoding
}))

var asStored = json.JoinOptions(inUTC, json.OmitZeroStructFields(true), json.Deterministic(true))

// decodeArguments fills a handler's input. Arguments that fit the schema can
// still fail here, such as a malformed time, and that is the caller's mistake.
func decodeArguments(arguments []byte, input any) error {
	return explainMisfit(json.Unmarshal(arguments, input, exactNumbers))
}

// explainMisfit names the member that a decoding error is about.
func explainMisfit(err error) error {
	misfit, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	argument := strings.ReplaceAll(strings.TrimPrefix(string(misfit.JSONPointer), "/"), "/", ".")
	switch {
	case misfit.GoType == timeType:
		return Invalid(argument, "must be an RFC 3339 time, such as 2030-01-02T15:04:05Z")
	case misfit.Err != nil:
		return Invalid(argument, "%v", misfit.Err)
	default:
		return Invalid(argument, "has a value of the wrong type")
	}
}

func encodeResult(result any) ([]byte, error) {
	encoded, err := json.Marshal(result, inUTC, json.Deterministic(true))
	if string(encoded) == "null" {
		return nil, errors.New("the handler returned neither a result nor an error")
	}
	return encoded, err
}

// encodeValues returns the JSON of the values of a key or an index.
func encodeValues(values []any) ([][]byte, error) {
	encoded := make([][]byte, len(values))
	for i, value := range values {
		var err error
		if encoded[i], err = json.Marshal(value, inUTC); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// timeFromWire returns the zero time for zero, which means never.
func timeFromWire(microseconds int64) time.Time {
	if microseconds == 0 {
		return time.Time{}
	}
	return time.UnixMicro(microseconds).UTC()
}

func timeToWire(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}
