package sdk

// External lets a tool's handler call other systems itself, under
// [Tx.Context]. The plugin then also needs a [Sandbox] that allows it.
//
// An external query is never cached. An external mutation runs at most once for
// each idempotency key: a repeat waits for the first call and gets its result.
// If it fails, its caller is told that the outcome is unknown and the key is
// spent, unless the error is marked with [NothingHappened].
func External() ToolOption {
	return toolOption(func(s *toolSpec) { s.tool.External = true })
}

// ExternalKey returns an idempotency key for an [External] mutation to pass to
// the other system. Every repeat of the call has the same one.
func (tx *Tx) ExternalKey() string { return tx.call.GetExternalKey() }

// NothingHappened marks the error of an [External] mutation that is sure to have
// changed nothing. The caller gets the error as it is, and may use the key again.
// It returns nil for nil.
func NothingHappened(err error) error {
	if err == nil {
		return nil
	}
	return harmlessError{err}
}

type harmlessError struct{ error }

func (e harmlessError) Unwrap() error { return e.error }
