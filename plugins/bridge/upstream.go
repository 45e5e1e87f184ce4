package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	defaultTimeoutSeconds = 60
	// listTimeout bounds all that comes before a call is sent.
	listTimeout = 25 * time.Second
	// openTimeout is longer, so a program that installs itself is there for a later call.
	openTimeout = 2 * time.Minute
	// reopenPause keeps a program that cannot start from being run for every call.
	reopenPause = time.Second
	// shortestSecret keeps values such as "true" from being redacted.
	shortestSecret = 8
)

// An upstream is a mounted server. It is contacted when it is first needed, and
// again after any failure.
type upstream struct {
	prefix  string
	server  Server
	env     map[string]string
	headers map[string]string
	timeout time.Duration
	// tools are the pinned ones, by short name.
	tools []*tool

	mu      sync.Mutex
	current *session
}

func newUpstream(prefix string, settings Settings) *upstream {
	server, pins := settings.Servers[prefix], settings.Pins[prefix]
	u := &upstream{
		prefix:  prefix,
		server:  server,
		env:     settings.Env[prefix],
		headers: settings.Headers[prefix],
		timeout: time.Duration(cmp.Or(server.TimeoutSeconds, defaultTimeoutSeconds)) * time.Second,
	}
	for _, short := range slices.Sorted(maps.Keys(pins)) {
		u.tools = append(u.tools, newTool(u, short, []byte(pins[short])))
	}
	return u
}

// list returns what the server offers now, and the session that it answered on,
// which the caller releases. Listing is harmless, so it gets a second try on a
// new session, and a call finds a server that has restarted.
func (u *upstream) list(ctx context.Context) (s *session, offered offer, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for range 2 {
		s = u.acquire()
		if err := s.awaitOpening(ctx); err != nil {
			s.release()
			return nil, nil, err
		}
		if offered, err = s.list(ctx); err == nil {
			return s, offered, nil
		}
		s.release()
		// A caller who hangs up says nothing about the server.
		if !errors.Is(ctx.Err(), context.Canceled) {
			u.retire(s)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil, nil, fmt.Errorf("it did not list its tools: %w", err)
}

// acquire returns the current session, which may still be opening.
func (u *upstream) acquire() *session {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current == nil {
		u.current = &session{opened: make(chan struct{})}
		go u.open(u.current)
	}
	u.current.users.Add(1)
	return u.current
}

func (u *upstream) open(s *session) {
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	s.failure = s.open(ctx, u)
	close(s.opened)
	if s.failure != nil {
		time.AfterFunc(reopenPause, func() { u.retire(s) })
	}
}

// retire gives later calls another session, and closes this one once the calls
// on it have ended.
func (u *upstream) retire(s *session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current == s {
		u.current = nil
		go s.closeWhenIdle()
	}
}

// redact blanks the server's secrets in text that may echo them.
func (u *upstream) redact(text string) string {
	secrets := slices.Collect(maps.Values(u.env))
	for _, value := range u.headers {
		_, credential, _ := strings.Cut(value, " ")
		secrets = append(secrets, value, credential)
	}
	// The longest goes first, in case it holds another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
