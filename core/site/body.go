package site

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/mortise/mortise/core/fault"
)

const (
	maxBody = 8 << 20
	// maxPresized caps the memory that a Content-Length alone can claim.
	maxPresized = 64 << 10
)

// ReadBody reads a request's whole body, of at most 8 MiB. Its errors are faults.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBody {
		return nil, bodyTooLarge()
	}

	expected := min(max(r.ContentLength, 0), maxPresized)
	body := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, bodyTooLarge()
	}
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "the request body did not arrive whole").Because(err)
	}
	return body.Bytes(), nil
}

func bodyTooLarge() error {
	return fault.New(fault.TooLarge, "the request body is larger than the limit of %d MiB", maxBody>>20)
}
