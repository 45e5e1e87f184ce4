package sdk

import (
	"fmt"
	"reflect"

	"github.com/mortise/mortise/internal/infer"
)

// Schemas is an option that states a tool's JSON Schemas in place of the inferred
// ones. Each describes an object, and one left nil is still inferred. A handler
// may then take or return any type that holds such JSON, as jsontext.Value does.
type Schemas struct {
	Input  []byte
	Output []byte
	// Content says that the member "content" of a result with a stated schema is
	// what [Shown] makes of it.
	Content bool
}

func (s Schemas) applyToTool(spec *toolSpec) {
	spec.tool.InputSchema, spec.tool.OutputSchema, spec.tool.Content = s.Input, s.Output, s.Content
}

// inferSchemas fills in the schemas that the options did not state.
func (s *toolSpec) inferSchemas(input, output reflect.Type) (err error) {
	if s.tool.InputSchema == nil {
		if s.tool.InputSchema, err = infer.Schema(input, true); err != nil {
			return fmt.Errorf("its input: %w", err)
		}
	}
	if s.tool.OutputSchema != nil {
		return nil
	}
	if s.tool.OutputSchema, err = infer.Schema(output, false); err == nil {
		s.tool.Content, err = showsContent(output)
	}
	if err != nil {
		return fmt.Errorf("its result: %w", err)
	}
	return nil
}
