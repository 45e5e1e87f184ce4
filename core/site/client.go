package site

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// ClientIP returns the nearest address on a request's way that is not a trusted
// proxy. Whatever X-Forwarded-For says before that is the client's own claim.
func (s *Site) ClientIP(r *http.Request) netip.Addr {
	client := parseAddress(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		address := parseAddress(strings.TrimSpace(hop))
		if !s.trusts(client) || !address.IsValid() {
			break
		}
		client = address
	}
	return client
}

func (s *Site) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(s.trusted, func(network netip.Prefix) bool {
		return network.Contains(address)
	})
}

// parseAddress reads an address with or without a port. Anything else gives
// the zero address.
func parseAddress(text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
