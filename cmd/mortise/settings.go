package main

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/mortise/mortise/core"
)

// hostSettings are what a command needs to work on the server's data directly.
type hostSettings struct {
	DatabaseURL string `env:"MORTISE_DATABASE_URL" placeholder:"URL" help:"A postgres:// URL. Default: SQLite in the data directory."`
	PublicURL   string `env:"MORTISE_PUBLIC_URL" placeholder:"URL" help:"The URL at which clients reach the server. Required unless it listens on loopback."`
	LogLevel    string `env:"MORTISE_LOG_LEVEL" default:"info" help:"One of trace, debug, info, warn, error and off."`
}

func (s *hostSettings) config(at *location) (core.Config, error) {
	if err := checkListen(at.Listen); err != nil {
		return core.Config{}, err
	}
	if at.DataDir == "" {
		return core.Config{}, badSetting("data-dir", "must not be empty")
	}
	level := hclog.LevelFromString(s.LogLevel)
	if level == hclog.NoLevel {
		return core.Config{}, badSetting("log-level",
			"must be trace, debug, info, warn, error or off, not %q", s.LogLevel)
	}
	return core.Config{
		Listen:      at.Listen,
		DataDir:     at.DataDir,
		DatabaseURL: s.DatabaseURL,
		PublicURL:   s.PublicURL,
		Version:     version(),
		Log:         hclog.New(&hclog.LoggerOptions{Level: level, Output: os.Stderr}),
	}, nil
}

// serverSettings are all the settings of a running server.
type serverSettings struct {
	Host           hostSettings `embed:""`
	SecretKey      string       `env:"MORTISE_SECRET_KEY" placeholder:"KEY" help:"Base64 of 32 bytes. Default: secret.key in the data directory."`
	TrustedProxies []string     `env:"MORTISE_TRUSTED_PROXIES" placeholder:"NETWORK" help:"Addresses or networks whose X-Forwarded-For is believed."`
	Plugins        []string     `env:"MORTISE_PLUGINS" placeholder:"NAME" help:"Pin the enabled plugins. Default: the set kept in the database."`
	RateLimit      int          `env:"MORTISE_RATE_LIMIT" default:"1200" help:"Calls a minute for each principal; 0 is off."`
	ToolRateLimit  int          `env:"MORTISE_TOOL_RATE_LIMIT" default:"300" help:"Calls a minute for each principal and tool; 0 is off."`
	SMTPURL        string       `name:"smtp-url" env:"MORTISE_SMTP_URL" placeholder:"URL" help:"The server that sends mail. Default: no mail."`
	MailFrom       string       `env:"MORTISE_MAIL_FROM" placeholder:"ADDRESS" help:"The sender of that mail."`

	Outside outsideSettings `embed:""`
}

func (s *serverSettings) config(at *location) (core.Config, error) {
	config, err := s.Host.config(at)
	if err != nil {
		return config, err
	}
	if s.RateLimit < 0 {
		return config, badSetting("rate-limit", "must be 0 or more, not %d", s.RateLimit)
	}
	if s.ToolRateLimit < 0 {
		return config, badSetting("tool-rate-limit", "must be 0 or more, not %d", s.ToolRateLimit)
	}
	config.SecretKey = s.SecretKey
	config.RateLimit = s.RateLimit
	config.ToolRateLimit = s.ToolRateLimit
	config.Plugins = trimmed(s.Plugins)
	config.SMTPURL = s.SMTPURL
	config.MailFrom = s.MailFrom
	if err := s.Outside.apply(&config); err != nil {
		return config, err
	}
	if config.TrustedProxies, err = parseNetworks(trimmed(s.TrustedProxies)); err != nil {
		return config, err
	}
	config.Bundled, err = bundledSpecs()
	return config, err
}

// badSetting returns an error that names a setting in both of its spellings.
func badSetting(flag, format string, args ...any) error {
	variable := "MORTISE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	return fmt.Errorf("%s (--%s) %s", variable, flag, fmt.Sprintf(format, args...))
}

func checkListen(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return badSetting("listen", "must be a host and a port, such as 127.0.0.1:8080, not %q", address)
	}
	return nil
}

// parseNetworks takes a lone address for the network of only that address.
func parseNetworks(items []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for _, item := range items {
		if address, err := netip.ParseAddr(item); err == nil {
			address = address.Unmap()
			networks = append(networks, netip.PrefixFrom(address, address.BitLen()))
			continue
		}
		network, err := netip.ParsePrefix(item)
		if err != nil {
			return nil, badSetting("trusted-proxies",
				"must list addresses or networks, such as 10.0.0.0/8, not %q", item)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// trimmed returns a list's items without the spaces around them, or nil if
// there are none.
func trimmed(items []string) []string {
	var kept []string
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}
