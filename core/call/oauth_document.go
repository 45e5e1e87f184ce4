package call

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/outbound"
)

// How long a document is kept if its headers do not say, and at most.
const usualDocumentAge, maxDocumentAge = 5 * time.Minute, time.Hour

// A clientDocument is a client ID metadata document: what a client whose id is a
// URL says of itself there.
type clientDocument struct {
	ClientID     string   `json:"client_id"`
	Name         string   `json:"client_name"`
	RedirectURIs []string `json:"redirect_uris"`
	AuthMethod   string   `json:"token_endpoint_auth_method"`
	AuthMethods  []string `json:"token_endpoint_auth_methods_supported"`
}

type keptDocument struct {
	client *identity.Client
	until  time.Time
}

var dotSegment = regexp.MustCompile(`/\.\.?(/|\?|$)`)

// namesDocument reports whether a client id is meant as a URL. Ours never are.
func namesDocument(id string) bool { return strings.Contains(id, "://") }

// describedClient returns the client that the document at a URL describes. Only
// a person who has signed in can make the server fetch one.
func (p *Pipeline) describedClient(ctx context.Context, caller *identity.Caller, url string) (*identity.Client, error) {
	if kept, found := p.oauth.documents.Get(url); found && time.Now().Before(kept.until) {
		return kept.client, nil
	}
	if wait := p.oauth.fetchesFor.Take(caller.Principal.ID, ""); wait > 0 {
		return nil, fault.Wait(wait, "too many applications were looked up")
	}
	kept, err := p.fetchDocument(ctx, url)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "the application's metadata document cannot be used: %v", err)
	}
	p.oauth.documents.Add(url, kept)
	return kept.client, nil
}

func (p *Pipeline) fetchDocument(ctx context.Context, url string) (keptDocument, error) {
	_, rest, _ := strings.Cut(url, "://")
	if _, path, _ := strings.Cut(rest, "/"); path == "" || !identity.ValidClientID(url) || dotSegment.MatchString(url) {
		return keptDocument{}, errors.New("client_id must be a plain URL with a path, and no fragment or dot segment")
	}
	response, err := p.options.Outbound.Do(ctx, outbound.Request{
		Method: http.MethodGet,
		URL:    url,
		Header: http.Header{"Accept": {"application/json"}},
	})
	switch {
	case err != nil:
		return keptDocument{}, err
	case response.Status != http.StatusOK:
		return keptDocument{}, fmt.Errorf("its server answered with status %d", response.Status)
	case response.Cut:
		return keptDocument{}, fmt.Errorf("it broke off, or is larger than %d KiB", outbound.MaxBytes>>10)
	}
	client, err := readDocument(url, response.Body)
	return keptDocument{client: client, until: time.Now().Add(freshFor(response.Header))}, err
}

func readDocument(url string, body []byte) (*identity.Client, error) {
	var document clientDocument
	switch err := json.Unmarshal(body, &document); {
	case err != nil:
		return nil, errors.New("it is not a JSON object of client metadata")
	case document.ClientID != url:
		return nil, errors.New("its client_id is not its own URL")
	case document.AuthMethod != "" && document.AuthMethod != "none" && !slices.Contains(document.AuthMethods, "none"):
		return nil, errors.New("it does not offer the token_endpoint_auth_method none")
	}
	client, err := identity.NewClient(document.Name, document.RedirectURIs)
	if err != nil {
		return nil, errors.New(fault.From(err).Message)
	}
	client.ID = url
	return client, nil
}

// freshFor returns how long a response's headers allow it to be kept.
func freshFor(header http.Header) time.Duration {
	fresh := usualDocumentAge
	if expires := header.Get("Expires"); expires != "" {
		at, _ := http.ParseTime(expires) // A date that is not valid is in the past.
		fresh = max(time.Until(at), 0)
	}
	for directive := range strings.SplitSeq(strings.Join(header.Values("Cache-Control"), ","), ",") {
		switch name, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(directive)), "="); name {
		case "no-store", "no-cache":
			return 0
		case "max-age":
			fresh = seconds(value) - seconds(header.Get("Age"))
		}
	}
	return min(fresh, maxDocumentAge)
}

// seconds reads a header's count of seconds. What is not one counts as zero.
func seconds(text string) time.Duration {
	count, _ := strconv.ParseUint(text, 10, 31)
	return time.Duration(count) * time.Second
}
