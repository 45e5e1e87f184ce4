package mcp

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A result is a method's answer, in pieces that are already valid JSON. They
// are joined without being parsed again, however large they are.
type result struct {
	// members are the result's own, with no braces around them.
	members []byte
	// text is the one text item of a tool result. With structured, it is a JSON
	// object and the structured content too.
	text       []byte
	structured bool
	// meta holds members for _meta.
	meta string
	// cacheable marks the results that the modern protocol gives a lifetime.
	cacheable bool
	// complete marks a result that already has what its protocol version adds.
	complete bool
}

// maxPooled keeps one huge answer from pinning its memory in the pool.
const maxPooled = 256 << 10

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (d *door) writeResult(w http.ResponseWriter, req *request, answer result) {
	buffer := buffers.Get().(*[]byte)
	body := (*buffer)[:0]
	body = append(body, `{"jsonrpc":"2.0","id":`...)
	body = append(body, req.ID...)
	body = append(body, `,"result":{`...)
	body = answer.appendMembers(body)
	if req.modern && !answer.complete {
		body = answer.appendModern(body, d.serverInfo)
	} else if answer.meta != "" {
		body = appendAll(body, `,"_meta":{`, answer.meta, `}`)
	}
	body = append(body, "}}\n"...)

	writeJSON(w, http.StatusOK, body)
	if cap(body) <= maxPooled {
		*buffer = body
		buffers.Put(buffer)
	}
}

func (r result) appendMembers(body []byte) []byte {
	if r.text != nil {
		body = append(body, `"content":[{"type":"text","text":`...)
		body = appendString(body, r.text)
		body = append(body, `}],`...)
	}
	if r.structured {
		body = append(body, `"structuredContent":`...)
		body = append(body, r.text...)
	}
	return append(body, r.members...)
}

func (r result) appendModern(body []byte, serverInfo string) []byte {
	body = append(body, `,"resultType":"complete"`...)
	if r.cacheable {
		// Lists depend on the caller, and change when a plugin does.
		body = append(body, `,"ttlMs":0,"cacheScope":"private"`...)
	}
	body = appendAll(body, `,"_meta":{`, serverInfo)
	if r.meta != "" {
		body = appendAll(body, `,`, r.meta)
	}
	return append(body, '}')
}

func appendAll(body []byte, pieces ...string) []byte {
	for _, piece := range pieces {
		body = append(body, piece...)
	}
	return body
}

// appendString appends text as a JSON string.
func appendString[Text string | []byte](body []byte, text Text) []byte {
	// The only error reports that broken UTF-8 was replaced.
	body, _ = jsontext.AppendQuote(body, text)
	return body
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	// A failed write means that the client has gone.
	_, _ = w.Write(body)
}
