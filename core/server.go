// Package core assembles Mortise's packages into a server.
//
// Start opens the data directory and the database, starts the ledger, gives
// every enabled plugin its first start, and then serves. Shutdown goes the
// other way: it finishes the requests in flight before it stops anything.
package core

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core/builtin"
	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/dispatch"
	"github.com/mortise/mortise/core/fleet"
	"github.com/mortise/mortise/core/host"
	"github.com/mortise/mortise/core/outbound"
	"github.com/mortise/mortise/core/provider"
	"github.com/mortise/mortise/core/site"
	"github.com/mortise/mortise/core/telemetry"
)

// Config is a server's settings. docs/configuration.md describes each.
type Config struct {
	Listen         string
	DataDir        string
	DatabaseURL    string
	PublicURL      string
	SecretKey      string
	TrustedProxies []netip.Prefix
	// Plugins, unless it is nil, pins the enabled set.
	Plugins                  []string
	RateLimit, ToolRateLimit int
	SMTPURL, MailFrom        string

	// OAuthIssuer, unless it is empty, is the outside provider that the rest of
	// this group is about. An empty OAuthResource stands for either MCP URL.
	OAuthIssuer    string
	OAuthResource  string
	OAuthScope     string
	GatewaySubject string
	OIDCClientID   string
	OIDCAllow      []string

	// Outbound fetches OAuth clients' metadata documents. Only a test sets it.
	Outbound outbound.Client

	Bundled []host.Spec
	Version string
	Log     hclog.Logger
}

// A Server is a running node.
type Server struct {
	config   Config
	listener net.Listener
	site     *site.Site
	*installation
	pipeline   *call.Pipeline
	tracer     *telemetry.Tracer
	provider   *provider.Provider
	fleet      *fleet.Fleet
	mailer     *dispatch.Mailer
	dispatcher *dispatch.Dispatcher
	http       *http.Server

	passwordLink string
	failed       chan error
	stopChores   context.CancelFunc
	chores       sync.WaitGroup
}

// Start returns once the server is serving.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{config: config, failed: make(chan error, 2)}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Shutdown(ctx))
		}
	}()
	for _, step := range []func(context.Context) error{s.listen, s.open, s.startPlugins, s.serve} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// listen comes first, so that a bad address creates nothing.
func (s *Server) listen(ctx context.Context) (err error) {
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen); err != nil {
		return fmt.Errorf("cannot listen on %s (MORTISE_LISTEN): %w", s.config.Listen, err)
	}
	s.site, err = site.New(s.config.PublicURL, s.listener.Addr(), s.config.TrustedProxies)
	return err
}

func (s *Server) open(ctx context.Context) (err error) {
	if s.mailer, err = dispatch.NewMailer(s.config.SMTPURL, s.config.MailFrom); err != nil {
		return err
	}
	if s.installation, err = openInstallation(ctx, s.config); err != nil {
		return err
	}
	if err := s.db.Claim(); err != nil {
		return err
	}
	if err := s.stores.Ledger.AbandonClaims(ctx); err != nil {
		return err
	}
	key, err := s.secretKey(ctx, s.config.SecretKey)
	if err != nil {
		return err
	}
	if err := s.stores.Unlock(key.derive("sealing")); err != nil {
		return err
	}
	s.stores.Outbox.SendsMail = s.mailer != nil
	if err := s.createAdministrator(ctx); err != nil {
		return err
	}
	if s.passwordLink, err = s.firstPasswordLink(ctx, s.site); err != nil {
		return err
	}
	s.tracer = telemetry.NewTracer(ctx, s.config.Version, s.config.Log)
	options := call.Options{
		Tracer:         s.tracer,
		FingerprintKey: key.derive("fingerprints"),
		RateLimit:      s.config.RateLimit,
		ToolRateLimit:  s.config.ToolRateLimit,
		Outbound:       s.config.Outbound,
		Log:            s.config.Log,
	}
	if err := s.trustProvider(&options, key.derive("provider sign-ins")); err != nil {
		return err
	}
	s.pipeline = call.New(s.stores, options)
	return nil
}

func (s *Server) startPlugins(ctx context.Context) (err error) {
	s.fleet, err = fleet.New(s.stores, s.pipeline, fleet.Options{
		Bundled:   s.config.Bundled,
		Pinned:    s.config.Plugins,
		Directory: filepath.Join(s.directory, pluginDirectory),
		Log:       s.config.Log,
	})
	if err != nil {
		return err
	}
	base, err := builtin.Lineup(builtin.Options{
		Fleet:        s.fleet,
		PasswordLink: func(secret string) string { return s.site.URL(passwordPath + secret) },
	})
	if err != nil {
		return err
	}
	return s.fleet.Start(ctx, base)
}

func (s *Server) serve(ctx context.Context) error {
	if err := errors.Join(s.writeFile(urlFile, s.LocalURL()), s.writeFile(publicURLFile, s.URL())); err != nil {
		return err
	}
	s.http = &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          s.config.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	go func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
	s.dispatcher = dispatch.Start(s.stores, s.pipeline, dispatch.Options{
		Mailer: s.mailer,
		Alone:  !s.db.Shared(),
		Log:    s.config.Log,
	})
	ctx, s.stopChores = context.WithCancel(context.WithoutCancel(ctx))
	s.chores.Go(func() { s.doChores(ctx) })
	return nil
}

// URL returns the server's public URL.
func (s *Server) URL() string { return s.site.URL("") }

// LocalURL returns the URL at which programs on this host reach the server.
func (s *Server) LocalURL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// PasswordLink returns the one-time link that sets the first administrator's
// password, or "" once that has been done.
func (s *Server) PasswordLink() string { return s.passwordLink }

// Failed yields the error with which serving ended, if it ends by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Shutdown stops the server. Requests in flight may finish until ctx ends.
func (s *Server) Shutdown(ctx context.Context) (err error) {
	switch {
	case s.http != nil:
		s.pipeline.Drain()
		if err = s.http.Shutdown(ctx); err != nil {
			err = errors.Join(fmt.Errorf("some requests were cut short: %w", err), s.http.Close())
		}
		s.dispatcher.Close()
		s.stopChores()
		s.chores.Wait()
	case s.listener != nil:
		err = s.listener.Close()
	}
	if s.fleet != nil {
		s.fleet.Close(ctx)
	}
	s.tracer.Close(ctx)
	if s.installation != nil {
		err = errors.Join(err, s.close(ctx))
	}
	return err
}
