package workbench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
)

// A Request goes to a path below /api/v1.
type Request struct {
	Method, Path string
	// Token and Key, the idempotency key, are left out if they are empty.
	Token, Key string
	Cookies    []*http.Cookie
	Body       any
}

// An Answer is a success.
type Answer struct {
	JSON     jsontext.Value
	Replayed bool
	Cookies  []*http.Cookie
}

// Send makes a request. A refusal is a *fault.Error.
func (b *Bench) Send(ctx context.Context, r Request) (Answer, error) {
	request, err := r.toHTTP(ctx, b.URL())
	if err != nil {
		return Answer{}, err
	}
	response, err := b.client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Answer{}, err
	}
	// A pending approval is the one refusal whose status is that of a success.
	var refusal struct {
		Error *fault.Error `json:"error"`
	}
	if response.StatusCode >= http.StatusAccepted && json.Unmarshal(body, &refusal) == nil && refusal.Error != nil {
		return Answer{}, refusal.Error
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return Answer{}, fmt.Errorf("the server answered %s: %.200s", response.Status, body)
	}
	replayed := response.Header.Get("Mortise-Replayed") == "true"
	return Answer{JSON: body, Replayed: replayed, Cookies: response.Cookies()}, nil
}

func (r Request) toHTTP(ctx context.Context, base string) (*http.Request, error) {
	var body bytes.Buffer
	if r.Body != nil {
		if err := json.MarshalWrite(&body, r.Body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, base+"/api/v1"+r.Path, &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if r.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.Token)
	}
	if r.Key != "" {
		request.Header.Set("Idempotency-Key", r.Key)
	}
	for _, cookie := range r.Cookies {
		request.AddCookie(cookie)
	}
	return request, nil
}

// administer makes a request as the administrator, and decodes the answer into
// result unless that is nil.
func (b *Bench) administer(ctx context.Context, method, path string, body, result any) error {
	answer, err := b.Send(ctx, Request{Method: method, Path: path, Token: b.AdminToken, Body: body})
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(answer.JSON, result)
}
