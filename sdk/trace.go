package sdk

import "net/http"

// Trace adds the call's W3C trace context to the headers of a request to
// another system, which can then continue the trace. It adds nothing unless the
// server exports traces. The handler's own span is the core's to export.
func (tx *Tx) Trace(header http.Header) {
	if parent := tx.call.GetTraceparent(); parent != "" {
		header.Set("Traceparent", parent)
	}
	if state := tx.call.GetTracestate(); state != "" {
		header.Set("Tracestate", state)
	}
}
