package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
)

const (
	maxDepth = 64
	// maxValues bounds memory: a parsed value, and still more a complaint about
	// it, takes far more room than its two bytes of JSON.
	maxValues = 100_000
	// maxPluginDepth leaves a result room to wrap the deepest arguments.
	maxPluginDepth = 4 * maxDepth
)

// Arguments are the members of a JSON object. Values are nil, bool, string,
// []any, map[string]any and encoding/json's Number, which is never rounded.
// Arguments made in Go may also hold an int, an int64 or a float64.
type Arguments map[string]any

// Parse reads a call's arguments, and never returns nil ones. Nothing at all,
// or null, stands for no arguments.
func Parse(raw []byte) (Arguments, error) {
	raw = bytes.TrimPrefix(raw, []byte("\uFEFF"))
	if len(bytes.TrimSpace(raw)) == 0 {
		return Arguments{}, nil
	}
	value, err := callerLimits().decode(raw, 0)
	if err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case nil:
		return Arguments{}, nil
	case map[string]any:
		return value, nil
	default:
		return nil, invalid("the arguments must be a JSON object, not %s", article(typeOfValue(value).sole()))
	}
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidArgument, format, args...)
}

// limits say what JSON may hold. Decoding uses up the values.
type limits struct {
	depth    int
	values   int
	allowNUL bool
}

func callerLimits() *limits { return &limits{depth: maxDepth, values: maxValues} }

func pluginLimits() *limits {
	return &limits{depth: maxPluginDepth, values: math.MaxInt, allowNUL: true}
}

// A reader is a pooled source of JSON tokens.
type reader struct {
	jsontext.Decoder
	source bytes.Buffer
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func openReader(raw []byte) *reader {
	in := readers.Get().(*reader)
	// A decoder reads a bytes.Buffer in place.
	in.source = *bytes.NewBuffer(raw)
	in.Reset(&in.source)
	return in
}

func (in *reader) close() {
	in.source = bytes.Buffer{}
	in.Reset(&in.source)
	readers.Put(in)
}

func (in *reader) atEnd() bool {
	_, err := in.ReadToken()
	return errors.Is(err, io.EOF)
}

// decode reads one JSON value that lies inside depth arrays and objects.
func (l *limits) decode(raw []byte, depth int) (any, error) {
	in := openReader(raw)
	defer in.close()
	value, err := l.value(in, depth)
	if err != nil {
		return nil, explainSyntax(raw, err)
	}
	if end := in.InputOffset(); !in.atEnd() {
		return nil, invalid("malformed JSON: more follows the value that ends at byte %d", end)
	}
	return value, nil
}

func (l *limits) value(in *reader, depth int) (any, error) {
	if l.values--; l.values < 0 {
		return nil, fault.New(fault.TooLarge, "the JSON holds more than %d values", maxValues)
	}
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return l.text(in, token)
	case '0':
		number := token.String()
		if _, ok := parseDecimal(number); !ok {
			return nil, invalid("%s is out of range: %s", pathAt(in.StackPointer()), numberRange)
		}
		return json.Number(number), nil
	}
	if depth >= l.depth {
		return nil, invalid("the JSON is nested more than %d levels deep", l.depth)
	}
	if token.Kind() == '[' {
		return l.array(in, depth+1)
	}
	return l.object(in, depth+1)
}

func (l *limits) text(in *reader, token jsontext.Token) (string, error) {
	text := token.String()
	if !l.allowNUL && strings.Contains(text, "\x00") {
		return "", invalid("%s %s", pathAt(in.StackPointer()), holdsNUL)
	}
	return text, nil
}

func (l *limits) array(in *reader, depth int) ([]any, error) {
	items := []any{}
	for in.PeekKind() != ']' {
		item, err := l.value(in, depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := in.ReadToken()
	return items, err
}

func (l *limits) object(in *reader, depth int) (map[string]any, error) {
	members := map[string]any{}
	for {
		token, err := in.ReadToken()
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		name, err := l.text(in, token)
		if err != nil {
			return nil, err
		}
		if members[name], err = l.value(in, depth); err != nil {
			return nil, err
		}
	}
}

func explainSyntax(raw []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return invalid("malformed JSON: it ends too soon, after %d bytes", len(raw))
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return invalid("%s is given twice", pathAt(syntax.JSONPointer))
	case !utf8.Valid(raw):
		return invalid("malformed JSON at byte %d: the text is not valid UTF-8", syntax.ByteOffset)
	default:
		return invalid("malformed JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
}

func pathAt(pointer jsontext.Pointer) string { return path(slices.Collect(pointer.Tokens())) }

const holdsNUL = "holds a NUL character, which text may not contain"

// CheckText holds an argument that did not come as JSON, such as a part of a
// URL or a header, to the rules that Parse has for text.
func CheckText(name, text string) error {
	switch {
	case !utf8.ValidString(name) || strings.Contains(name, "\x00"):
		return invalid("%s is not a valid name for an argument", Name(name))
	case !utf8.ValidString(text):
		return invalid("%s is not valid UTF-8", Name(name))
	case strings.Contains(text, "\x00"):
		return invalid("%s %s", Name(name), holdsNUL)
	default:
		return nil
	}
}
