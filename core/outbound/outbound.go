// Package outbound is the one HTTP client for URLs that the server's own
// operator did not configure. It requires HTTPS and a public address, checks the
// very address that it dials, follows no redirect, ignores proxy variables, and
// bounds time and size. It sends a request once at most.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"code.dny.dev/ssrf"
)

// The bounds of one request.
const (
	Timeout  = 10 * time.Second
	MaxBytes = 64 << 10
)

// ErrNotSent is part of every error that came before a byte of the request left.
var ErrNotSent = errors.New("not sent")

var publicOnly = ssrf.New(ssrf.WithAnyPort())

// A Client sends requests. Its zero value uses the system's network.
type Client struct {
	// Resolve, Dial and Roots replace the system's, for tests.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
	Roots   *x509.CertPool
}

// A Request is what to send.
type Request struct {
	Method string
	URL    string
	Header http.Header
	Body   []byte
	// AllowPrivate admits plain HTTP, and addresses that are not public.
	AllowPrivate bool
}

// A Response is an answer of any status, redirects included.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Cut says that the body went on past MaxBytes, or broke off.
	Cut bool
}

// CheckURL refuses a URL that Do would refuse whatever its host resolves to.
func CheckURL(text string, allowPrivate bool) error {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http":
		return errors.New("the URL must be like https://example.com/path")
	case parsed.User != nil:
		return errors.New("the URL must not hold a username or password")
	case allowPrivate:
		return nil
	case parsed.Scheme != "https":
		return errors.New("the URL must use HTTPS")
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		return checkAddress(address)
	}
	return nil
}

func checkAddress(address netip.Addr) error {
	if publicOnly.SafeAddr(address.Unmap().WithZone("")) != nil {
		return errors.New("the host's address is not public")
	}
	return nil
}

// Do sends a request. Its errors never quote the URL, which may hold a secret.
func (c Client) Do(ctx context.Context, r Request) (*Response, error) {
	if err := CheckURL(r.URL, r.AllowPrivate); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, fmt.Errorf("%w: the request is not valid", ErrNotSent)
	}
	if r.Header != nil {
		request.Header = r.Header
	}

	response, err := c.transport(r.AllowPrivate).RoundTrip(request)
	if err != nil {
		if !connected.Load() {
			err = fmt.Errorf("%w: %w", ErrNotSent, err)
		}
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBytes+1))
	return &Response{
		Status: response.StatusCode,
		Header: response.Header,
		Body:   body[:min(len(body), MaxBytes)],
		Cut:    err != nil || len(body) > MaxBytes,
	}, nil
}

// transport keeps no connection, since net/http repeats a request that fails on
// a reused one.
func (c Client) transport(allowPrivate bool) *http.Transport {
	return &http.Transport{
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: MaxBytes,
		TLSHandshakeTimeout:    Timeout,
		TLSClientConfig:        &tls.Config{RootCAs: c.Roots, MinVersion: tls.VersionTLS12},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, Timeout)
			defer cancel()
			return c.connect(ctx, address, allowPrivate)
		},
	}
}

// connect resolves the host once, and dials only the addresses that it checked.
func (c Client) connect(ctx context.Context, hostPort string, allowPrivate bool) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, errors.New("the URL's port is not valid")
	}
	addresses, err := c.resolve(ctx, host)
	if err != nil || len(addresses) == 0 {
		return nil, errors.New("the host's name does not resolve")
	}
	for i, address := range addresses {
		if err = checkAddress(address); err != nil && !allowPrivate {
			continue
		}
		// An address that does not answer leaves time for the others.
		share, cancel := context.WithTimeout(ctx, max(2*time.Second, Timeout/time.Duration(len(addresses)-i)))
		var connection net.Conn
		connection, err = c.dial(share, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		cancel()
		if err == nil {
			return connection, nil
		}
	}
	return nil, err
}

func (c Client) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if c.Resolve != nil {
		return c.Resolve(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func (c Client) dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	if c.Dial != nil {
		return c.Dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}
