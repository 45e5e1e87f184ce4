package provider

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

// private reports whether nobody on the way to an address can read or change
// what is said there.
func private(address *url.URL) bool {
	host := address.Hostname()
	ip, _ := netip.ParseAddr(host)
	loopback := host == "localhost" || ip.IsLoopback()
	return address.Scheme == "https" && host != "" || address.Scheme == "http" && loopback
}

// newClient returns the client for every request to the provider. The operator
// chose the issuer, so it may well be on an inner network.
func newClient(issuer *url.URL) *http.Client {
	return &http.Client{Timeout: requestTimeout, Transport: transport{issuerScheme: issuer.Scheme}}
}

// A transport bounds answers, and lets neither discovery nor a redirect lead
// to an address that is less protected than the issuer's.
type transport struct{ issuerScheme string }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if to := request.URL; !private(to) || to.Scheme != "https" && t.issuerScheme == "https" {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("%s is not an https URL", to.Redacted())
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
