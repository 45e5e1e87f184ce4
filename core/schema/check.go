package schema

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Check validates a plugin's result. Its error is the plugin's doing, so it is
// not a fault and is meant for the log.
func (s *Schema) Check(result []byte) error {
	if s.shape.vouchesFor(result) {
		return nil
	}
	value, err := pluginLimits().decode(result, 0)
	if err != nil {
		return fmt.Errorf("the result cannot be read: %s", err.Error())
	}
	if err := s.validator.Validate(value); err != nil {
		return errors.New("the result does not fit the output schema: " + s.explain(err, "member"))
	}
	return nil
}

// vouchesFor reports whether the outline alone shows raw to be valid, which
// takes one pass and builds nothing. False only means that the validator must
// decide, so the outline never refuses anything.
func (s *shape) vouchesFor(raw []byte) bool {
	in := openReader(raw)
	defer in.close()
	return s.matches(in) && in.atEnd()
}

func (s *shape) matches(in *reader) bool {
	if !s.complete {
		return false
	}
	kind := in.PeekKind()
	if len(s.words) > 0 && kind != '"' {
		return false
	}
	switch kind {
	case '{':
		return s.types.has(typeObject) && s.matchesObject(in)
	case '[':
		return s.types.has(typeArray) && s.matchesArray(in)
	}
	value, err := in.ReadValue()
	if err != nil {
		return false
	}
	switch kind {
	case '"':
		return s.types.has(typeString) && s.allowsWord(value[1:len(value)-1])
	case '0':
		return s.types.has(typeNumber) || s.types.has(typeInteger) && !bytes.ContainsAny(value, ".eE")
	case 'n':
		return s.types.has(typeNull)
	default:
		return s.types.has(typeBoolean)
	}
}

func (s *shape) allowsWord(text []byte) bool {
	return len(s.words) == 0 || !isEscaped(text) && slices.Contains(s.words, string(text))
}

func isEscaped(text []byte) bool { return bytes.IndexByte(text, '\\') >= 0 }

func (s *shape) matchesArray(in *reader) bool {
	if !in.skipBracket() {
		return false
	}
	for in.PeekKind() != ']' {
		if !s.items.matches(in) {
			return false
		}
	}
	return in.skipBracket()
}

func (s *shape) matchesObject(in *reader) bool {
	if !in.skipBracket() {
		return false
	}
	// The reader refuses a repeated name, so counting is enough.
	missing := len(s.required)
	for in.PeekKind() != '}' {
		quoted, err := in.ReadValue()
		if err != nil || isEscaped(quoted) {
			return false
		}
		name := string(quoted[1 : len(quoted)-1])
		if slices.Contains(s.required, name) {
			missing--
		}
		if inner := s.member(name); inner == nil || !inner.matches(in) {
			return false
		}
	}
	return missing == 0 && in.skipBracket()
}

func (in *reader) skipBracket() bool {
	_, err := in.ReadToken()
	return err == nil && in.StackDepth() <= maxPluginDepth
}
