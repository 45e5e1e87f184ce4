package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"net/url"
	"strconv"
)

// An endpoint is where a server takes MCP calls, and the token that it wants.
// A webhook has its token in its URL.
type endpoint struct {
	url   string
	token string
}

// An exchange is one tool call and what its answer must hold.
type exchange struct {
	tool string
	// arguments is a JSON object. Its memory serves call after call.
	arguments []byte
	// want is text that the answer contains, and marks its count of tagMark.
	want  [2]string
	marks int
}

// call starts the exchange afresh.
func (x *exchange) call(tool, argumentsFormat string, values ...any) {
	*x = exchange{tool: tool, arguments: fmt.Appendf(x.arguments[:0], argumentsFormat, values...)}
}

// hookCall stands for the tool of an exchange with a webhook.
const hookCall = "the webhook"

// check searches the answer, where parsing it would cost as much as serving it.
func (x *exchange) check(answer []byte) error {
	if x.tool == hookCall && string(bytes.TrimSpace(answer)) == "ok" {
		return nil
	}
	if bytes.Contains(answer, []byte(`"isError":true`)) || !bytes.Contains(answer, []byte(`"result":`)) {
		return fmt.Errorf("%s failed: %.500s", x.tool, answer)
	}
	for _, want := range x.want {
		if !bytes.Contains(answer, []byte(want)) {
			return fmt.Errorf("the answer of %s lacks %q: %.500s", x.tool, want, answer)
		}
	}
	if marks := bytes.Count(answer, []byte(tagMark)); marks != x.marks {
		return fmt.Errorf("the answer of %s holds %d messages, not %d: %.500s", x.tool, marks, x.marks, answer)
	}
	return nil
}

// A connection speaks just enough HTTP/1.1 to call tools, one at a time. The
// client of net/http would take a large share of the cores under test.
type connection struct {
	net.Conn
	reader *bufio.Reader
	// head is the request up to the value of Content-Length.
	head          string
	id            int
	body, request []byte
	answer        bytes.Buffer
}

func dial(e endpoint) (*connection, error) {
	target, err := url.Parse(e.url)
	if err != nil {
		return nil, err
	}
	if target.Scheme != "http" || target.Port() == "" {
		return nil, fmt.Errorf("%s is not of the form http://host:port", e.url)
	}
	conn, err := net.Dial("tcp", target.Host)
	if err != nil {
		return nil, err
	}
	var authorization string
	if e.token != "" {
		authorization = "Authorization: Bearer " + e.token + "\r\n"
	}
	head := "POST " + target.RequestURI() + " HTTP/1.1\r\n" +
		"Host: " + target.Host + "\r\n" +
		authorization +
		"Accept: application/json, text/event-stream\r\n" +
		"Content-Type: application/json\r\n" +
		"MCP-Protocol-Version: 2025-11-25\r\n" +
		"Content-Length: "
	return &connection{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10), head: head}, nil
}

// roundTrip returns the answer's body, which is valid until the next one.
func (c *connection) roundTrip(x *exchange) ([]byte, error) {
	if err := c.send(x); err != nil {
		return nil, err
	}
	return c.receive(x)
}

func (c *connection) send(x *exchange) error {
	body := x.arguments
	if x.tool != hookCall {
		c.id++
		c.body = fmt.Appendf(c.body[:0],
			`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%s","arguments":%s}}`,
			c.id, x.tool, x.arguments)
		body = c.body
	}
	c.request = fmt.Appendf(c.request[:0], "%s%d\r\n\r\n%s", c.head, len(body), body)
	_, err := c.Write(c.request)
	return err
}

func (c *connection) receive(x *exchange) ([]byte, error) {
	status, length, err := c.readHead()
	if err != nil {
		return nil, err
	}
	if err := c.readBody(length); err != nil {
		return nil, err
	}
	if status != "200" {
		return nil, fmt.Errorf("%s got HTTP %s: %.500s", x.tool, status, c.answer.Bytes())
	}
	return c.answer.Bytes(), nil
}

// chunked is the length of a body that has no Content-Length.
const chunked = -1

// readHead relies on the spelling of net/http, which both servers use.
func (c *connection) readHead() (status string, length int, err error) {
	length = chunked
	for {
		line, err := c.reader.ReadSlice('\n')
		if err != nil {
			return "", 0, err
		}
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			return status, length, nil
		}
		if rest, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); ok {
			status = string(rest[:min(3, len(rest))])
		} else if rest, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			if length, err = strconv.Atoi(string(rest)); err != nil {
				return "", 0, err
			}
		}
	}
}

func (c *connection) readBody(length int) error {
	c.answer.Reset()
	if length != chunked {
		_, err := io.CopyN(&c.answer, c.reader, int64(length))
		return err
	}
	if _, err := c.answer.ReadFrom(httputil.NewChunkedReader(c.reader)); err != nil {
		return err
	}
	_, err := c.reader.Discard(len("\r\n"))
	return err
}
