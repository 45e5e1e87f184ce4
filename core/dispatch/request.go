package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/internal/inert"
)

const (
	// maxResponse bounds the characters of a response that are kept.
	maxResponse = 4000
	// shortestSecret keeps a value such as "1" from blanking a whole response.
	shortestSecret = 4
)

func (p *Dispatcher) prepareRequest(
	ctx context.Context,
	d *ledger.Draft,
	job *outbox.Job,
	payload outbox.Payload,
) (sender, error) {
	target, err := p.Outbox.Target(ctx, d, job.Destination)
	if err != nil {
		return nil, err
	}
	scope, err := p.Authority.Scope(ctx, d, job.ScopeID)
	if err != nil {
		return nil, err
	}
	if target == nil || scope == nil || !target.OpenTo(scope) {
		return refuse(outbox.Failed, "not sent: the target has been removed, or closed to this scope"), nil
	}
	endpoint, err := p.Outbox.Endpoint(target)
	if err != nil {
		return refuse(outbox.Failed, "not sent: "+err.Error()), nil //nolint:nilerr // It is the job that fails.
	}

	request := outbound.Request{
		Method:       http.MethodPost,
		URL:          endpoint.URL,
		Body:         payload.Body,
		AllowPrivate: target.AllowPrivate,
		Header: http.Header{
			"Content-Type":    {"application/json"},
			"Idempotency-Key": {job.ID},
			"User-Agent":      {"Mortise"},
		},
	}
	if endpoint.BearerToken != "" {
		request.Header.Set("Authorization", "Bearer "+endpoint.BearerToken)
	}
	secrets := slices.Concat(payload.Secrets, urlSecrets(endpoint.URL), []string{endpoint.BearerToken})
	return func(ctx context.Context) result {
		response, err := p.options.Client.Do(ctx, request)
		return judge(response, err, secrets)
	}, nil
}

func judge(response *outbound.Response, err error, secrets []string) result {
	switch {
	case errors.Is(err, outbound.ErrNotSent):
		return result{outcome: outbox.Failed, reason: redact(err.Error(), secrets)}
	case errors.Is(err, context.DeadlineExceeded):
		return result{
			outcome: outbox.Unknown,
			reason:  fmt.Sprintf("the target did not answer within %s", outbound.Timeout),
		}
	case err != nil:
		return result{outcome: outbox.Unknown, reason: "the connection ended with no valid answer from the target"}
	}
	text := printable(redact(plainlyEscaped(response.Body), secrets))
	r := result{
		outcome:    outbox.Succeeded,
		httpStatus: response.Status,
		response:   fmt.Sprintf("%.*s", maxResponse, text),
	}
	if response.Cut || len(r.response) < len(text) {
		r.response += " [cut]"
	}
	switch status := response.Status; {
	case status == http.StatusGatewayTimeout:
		r.outcome, r.reason = outbox.Unknown, "a gateway in front of the target gave up waiting for it (504)"
	case status < http.StatusOK || status >= http.StatusMultipleChoices:
		r.outcome, r.reason = outbox.Failed, fmt.Sprintf("the target answered %d %s", status, http.StatusText(status))
	}
	return r
}

// urlSecrets returns the parts of a URL where services put a secret: its query
// values, and path segments too long to be a word.
func urlSecrets(text string) (secrets []string) {
	const longestWord = 15
	parsed, err := url.Parse(text)
	if err != nil {
		return nil
	}
	for _, values := range parsed.Query() {
		secrets = append(secrets, values...)
	}
	for segment := range strings.SplitSeq(parsed.Path, "/") {
		if len(segment) > longestWord {
			secrets = append(secrets, segment)
		}
	}
	return secrets
}

// plainlyEscaped respells JSON with the fewest escapes, since encoders differ
// in which they use. Anything else stays as it is.
func plainlyEscaped(body []byte) string {
	if bytes.Contains(body, []byte(`\`)) {
		if plain, err := jsontext.AppendFormat(nil, body, jsontext.AllowDuplicateNames(true)); err == nil {
			return string(plain)
		}
	}
	return string(body)
}

// redact blanks the secrets that a target echoes, plainly or inside JSON.
func redact(text string, secrets []string) string {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			quoted, _ := jsontext.AppendQuote(nil, secret) // Secrets come from valid JSON.
			forms = append(forms, secret, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret))
		}
	}
	// The longest goes first, since one secret may hold another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, "[sealed]")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// printable makes another system's bytes fit to store and to show.
func printable(text string) string { return inert.Text(strings.ToValidUTF8(text, "\uFFFD")) }
