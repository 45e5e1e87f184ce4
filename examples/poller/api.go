package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mortise/mortise/sdk"
)

type config struct {
	URL       string `json:"url" jsonschema:"Where the API lists its open incidents"`
	Token     string `json:"token" jsonschema:"The API's bearer token" mortise:"secret"`
	Authority string `json:"authority,omitzero" jsonschema:"A private certificate authority, as PEM"`
	// Channel has the name of an argument of poller.poll.v1, so the schedule passes it on.
	Channel string `json:"channel" jsonschema:"Where scheduled polls raise notifications"`
}

var settings = sdk.Settings(config{})

// Check refuses settings that would expose the token, or could never work.
func (c config) Check() error {
	if !strings.HasPrefix(c.URL, "https://") {
		return sdk.Invalid("url", "must start with https://")
	}
	if c.Authority != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(c.Authority)) {
		return sdk.Invalid("authority", "holds no PEM certificate")
	}
	return nil
}

// client is made at the first call, when the settings have arrived.
var client = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if authority := settings.Get().Authority; authority != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(authority))
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}
})

const maxAnswerBytes = 1 << 20

type incident struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

type incidentList struct {
	Incidents []incident `json:"incidents"`
}

// fetchIncidents returns each open incident once. The cause of a failure goes to
// the log, since it may name addresses that a caller should not learn.
func fetchIncidents(tx *sdk.Tx) ([]incident, error) {
	request, err := http.NewRequestWithContext(tx.Context(), http.MethodGet, settings.Get().URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+settings.Get().Token)
	response, err := client().Do(request)
	if err != nil {
		tx.Log().Warn("the status API cannot be reached", "cause", err)
		return nil, sdk.Errorf(sdk.Unavailable, "the status API cannot be reached; try again later")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, sdk.Errorf(sdk.Unavailable, "the status API answered %d; try again later", response.StatusCode)
	}

	var answer incidentList
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil {
		return nil, sdk.Errorf(sdk.Unavailable, "the status API gave no list of incidents: %v", err)
	}
	open := slices.DeleteFunc(answer.Incidents, func(i incident) bool { return i.ID == "" })
	slices.SortFunc(open, func(a, b incident) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(open, func(a, b incident) bool { return a.ID == b.ID }), nil
}
