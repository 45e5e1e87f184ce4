package outbound_test

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mortise/mortise/core/outbound"
)

// A rig resolves every name to given addresses, and whatever is dialled
// reaches its own loopback server. Nothing leaves this machine.
type rig struct {
	client  outbound.Client
	dialled []string
	served  atomic.Int32
}

const publicAddress = "93.184.216.34"

func newRig(t *testing.T, handler http.HandlerFunc, addresses ...string) *rig {
	r := &rig{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.served.Add(1)
		handler(w, request)
	}))
	t.Cleanup(server.Close)
	r.client.Roots = x509.NewCertPool()
	r.client.Roots.AddCert(server.Certificate())
	r.client.Resolve = func(context.Context, string) (resolved []netip.Addr, _ error) {
		for _, address := range addresses {
			resolved = append(resolved, netip.MustParseAddr(address))
		}
		return resolved, nil
	}
	r.client.Dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
		r.dialled = append(r.dialled, address.String())
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	return r
}

func (r *rig) post(t *testing.T, url string, allowPrivate bool) (*outbound.Response, error) {
	return r.client.Do(t.Context(), outbound.Request{
		Method: http.MethodPost, URL: url, AllowPrivate: allowPrivate, Header: http.Header{"Idempotency-Key": {"k"}},
	})
}

// TestMain names a proxy before any request, since net/http reads that only once.
func TestMain(m *testing.M) {
	_ = os.Setenv("HTTPS_PROXY", "http://proxy.test:1")
	os.Exit(m.Run())
}

func answerOK(http.ResponseWriter, *http.Request) {}

func TestAnAddressThatIsNotPublicIsNeverDialled(t *testing.T) {
	for _, address := range []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1",
		"::1", "::", "::ffff:127.0.0.1", "fd00::1", "fe80::1%eth0", "64:ff9b::7f00:1", "2002:7f00:1::",
	} {
		r := newRig(t, answerOK, address)
		if _, err := r.post(t, "https://example.com/", false); !errors.Is(err, outbound.ErrNotSent) ||
			len(r.dialled) > 0 {
			t.Errorf("%s: got %v after dialling %v", address, err, r.dialled)
		}
	}
}

func TestOnlyThePublicOneOfSeveralAddressesIsDialledAndNoProxy(t *testing.T) {
	r := newRig(t, answerOK, "127.0.0.1", publicAddress)
	response, err := r.post(t, "https://example.com/", false)
	if err != nil || response.Status != http.StatusOK || strings.Join(r.dialled, " ") != publicAddress+":443" {
		t.Errorf("got %+v, %v after dialling %v", response, err, r.dialled)
	}
}

func TestAllowPrivateAdmitsLoopback(t *testing.T) {
	if response, err := newRig(t, answerOK, "127.0.0.1").post(t, "https://example.com/", true); err != nil ||
		response.Status != http.StatusOK {
		t.Errorf("got %+v, %v", response, err)
	}
}

func TestUnsafeURLsAreRefusedWithoutQuotingThem(t *testing.T) {
	r := newRig(t, answerOK, publicAddress)
	for _, url := range []string{
		"http://example.com/secret", "file:///secret", "https://secret:x@example.com/",
		"https://[::1]/secret", "secret",
	} {
		if _, err := r.post(t, url, false); !errors.Is(err, outbound.ErrNotSent) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
	if len(r.dialled) > 0 {
		t.Errorf("dialled %v", r.dialled)
	}
}

func TestARedirectIsAnAnswer(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, "/elsewhere", http.StatusTemporaryRedirect)
	}, publicAddress)
	response, err := r.post(t, "https://example.com/", false)
	if err != nil || response.Status != http.StatusTemporaryRedirect || r.served.Load() != 1 {
		t.Errorf("got %+v, %v after %d requests", response, err, r.served.Load())
	}
}

func TestALongBodyIsCut(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) }, publicAddress)
	response, err := r.post(t, "https://example.com/", false)
	if err != nil || !response.Cut || len(response.Body) != outbound.MaxBytes {
		t.Errorf("got %v", err)
	}
}

func TestARequestThatMayHaveArrivedIsNotRepeatedOrCalledUnsent(t *testing.T) {
	r := newRig(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, publicAddress)
	if _, err := r.post(t, "https://example.com/", false); err == nil || errors.Is(err, outbound.ErrNotSent) ||
		r.served.Load() != 1 {
		t.Errorf("got %v after %d requests", err, r.served.Load())
	}
}

func TestABadCertificateMeansNotSent(t *testing.T) {
	r := newRig(t, answerOK, publicAddress)
	if _, err := r.post(t, "https://other.test/", false); !errors.Is(err, outbound.ErrNotSent) || r.served.Load() != 0 {
		t.Errorf("got %v after %d requests", err, r.served.Load())
	}
}
