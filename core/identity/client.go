package identity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/internal/inert"
)

const (
	// unusedClientLifetime is how long a registration waits for its first consent.
	unusedClientLifetime = 7 * 24 * time.Hour
	maxRedirects         = 10
	maxClientName        = 80
)

// A Client is an OAuth client. It has no secret, and chose its own name. Once
// somebody has consented to it, it is kept, so that what it did stays attributed.
type Client struct {
	bun.BaseModel `bun:"table:oauth_clients"`

	// ID is ours, or the URL of the client's metadata document.
	ID   string `bun:",pk"`
	Name string
	// RedirectURIs are separated by spaces, which none of them holds.
	RedirectURIs string `bun:"redirect_uris"`
	CreatedAt    int64
	ExpiresAt    int64
}

// An OAuthError is a fault that also has one of OAuth's error codes.
type OAuthError struct {
	Code  string
	Fault *fault.Error
}

// RefuseOAuth returns an OAuthError with a formatted description.
func RefuseOAuth(code, format string, args ...any) *OAuthError {
	return &OAuthError{Code: code, Fault: fault.New(fault.InvalidArgument, format, args...)}
}

func (e *OAuthError) Error() string { return e.Fault.Error() }
func (e *OAuthError) Unwrap() error { return e.Fault }

// Description returns the message in the few characters that OAuth allows there.
func (e *OAuthError) Description() string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			return '\''
		case r < ' ' || r > '~' || r == '\\':
			return '?'
		}
		return r
	}, e.Fault.Message)
}

func clientKey(id string) ledger.Key { return ledger.KeyOf("client", id) }

// ValidClientID reports whether a client could have this id.
func ValidClientID(id string) bool { return len(id) <= maxURI && isPlain(id) }

// NewClient checks what a client says of itself. The result has no id yet.
func NewClient(name string, redirectURIs []string) (*Client, error) {
	if len(redirectURIs) == 0 || len(redirectURIs) > maxRedirects {
		return nil, RefuseOAuth("invalid_redirect_uri", "redirect_uris must list 1 to %d addresses", maxRedirects)
	}
	for _, uri := range redirectURIs {
		if problem := redirectProblem(uri); problem != "" {
			return nil, RefuseOAuth("invalid_redirect_uri", "the redirect URI %.200q %s", uri, problem)
		}
	}
	name = strings.Join(strings.Fields(inert.Text(strings.ToValidUTF8(name, "\uFFFD"))), " ")
	return &Client{
		Name:         fmt.Sprintf("%.*s", maxClientName, cmp.Or(name, RedirectHost(redirectURIs[0]))),
		RedirectURIs: strings.Join(redirectURIs, " "),
	}, nil
}

// Redirect returns where to send the answer to a request that asks for it at
// requested, if the client has registered that. Only a client with a single
// address may leave it out.
func (c *Client) Redirect(requested string) (uri string, registered bool) {
	known := strings.Fields(c.RedirectURIs)
	if requested == "" && len(known) == 1 {
		return known[0], true
	}
	matches := func(uri string) bool { return withoutLoopbackPort(uri) == withoutLoopbackPort(requested) }
	if redirectProblem(requested) != "" || !slices.ContainsFunc(known, matches) {
		return "", false
	}
	return requested, true
}

// Register stages a new client, which it completes. Nobody can have read its
// fresh id, so there is no key to touch.
func (dir *Directory) Register(d *ledger.Draft, c *Client) {
	c.ID, c.CreatedAt, c.ExpiresAt = d.NewID(), d.Now.UnixMicro(), d.Now.Add(unusedClientLifetime).UnixMicro()
	d.StageQuery(d.DB.NewInsert().Model(c))
}

// keepClient stages the client as one that never expires.
func keepClient(d *ledger.Draft, c *Client) {
	d.Stage(database.SQL(`INSERT INTO oauth_clients (id, name, redirect_uris, created_at, expires_at)
		VALUES (?, ?, ?, ?, 0)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name, redirect_uris = excluded.redirect_uris, expires_at = 0`,
		c.ID, c.Name, c.RedirectURIs, d.Now.UnixMicro()))
	d.Touch(clientKey(c.ID))
}

// Client returns the stored client with an id, or nil.
func (dir *Directory) Client(ctx context.Context, d *ledger.Draft, id string) (*Client, error) {
	if !ValidClientID(id) {
		return nil, nil
	}
	d.Depend(clientKey(id))
	return database.One[Client](ctx, d.DB, "id = ? AND (expires_at = 0 OR expires_at > ?)", id, d.Now.UnixMicro())
}

// ClientName returns the name of the client with an id, or else that id.
func (dir *Directory) ClientName(ctx context.Context, d *ledger.Draft, id string) (string, error) {
	client, err := dir.Client(ctx, d, id)
	if client == nil {
		return id, err
	}
	return client.Name, nil
}
