package dispatch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/internal/inert"
)

const mailTimeout = 20 * time.Second

// A Mailer hands mail to the operator's SMTP server.
type Mailer struct {
	host    string
	options []gomail.Option
	from    *mail.Address
	// dial opens a connection, with TLS for smtps://.
	dial gomail.DialContextFunc
}

// NewMailer returns the mailer of the two settings, or nil if neither is set.
// smtps:// means TLS from the start. smtp:// insists on STARTTLS, except on loopback.
func NewMailer(smtpURL, from string) (*Mailer, error) {
	if smtpURL == "" && from == "" {
		return nil, nil
	}
	server, err := url.Parse(smtpURL)
	if err != nil || server.Hostname() == "" || server.Scheme != "smtp" && server.Scheme != "smtps" {
		return nil, errors.New("MORTISE_SMTP_URL must be like smtp://user:password@host:587 or smtps://host")
	}
	m := &Mailer{
		host:    server.Hostname(),
		options: []gomail.Option{gomail.WithTimeout(mailTimeout)},
		dial:    new(net.Dialer).DialContext,
	}
	if m.from, err = mail.ParseAddress(from); err != nil {
		return nil, errors.New("MORTISE_MAIL_FROM must be an address, such as Mortise <mortise@example.com>")
	}

	port := 587
	switch address, _ := netip.ParseAddr(m.host); {
	case server.Scheme == "smtps":
		port, m.options = 465, append(m.options, gomail.WithSSL())
		m.dial = new(tls.Dialer).DialContext
	case m.host == "localhost" || address.IsLoopback():
		m.options = append(m.options, gomail.WithTLSPolicy(gomail.NoTLS))
	}
	if server.Port() != "" {
		port, _ = strconv.Atoi(server.Port()) // NewClient refuses what is out of range.
	}
	m.options = append(m.options, gomail.WithPort(port))
	if password, _ := server.User.Password(); server.User != nil {
		m.options = append(m.options, gomail.WithUsername(server.User.Username()), gomail.WithPassword(password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthSCRAMSHA256, gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	if _, err := gomail.NewClient(m.host, m.options...); err != nil {
		return nil, fmt.Errorf("MORTISE_SMTP_URL: %w", err)
	}
	return m, nil
}

// send is over when ctx is. The library heeds ctx only while it dials, and
// leaves a connection open if the greeting or the sign-in fails.
func (m *Mailer) send(ctx context.Context, message *gomail.Msg) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	dial := gomail.WithDialContextFunc(func(dialling context.Context, network, address string) (net.Conn, error) {
		connection, err := m.dial(dialling, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = connection.Close() })
		}
		return connection, err
	})
	client, err := gomail.NewClient(m.host, append(slices.Clip(m.options), dial)...)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, message); err != nil && !message.IsDelivered() {
		return err
	}
	return nil
}

func (m *Mailer) compose(id, to string, payload outbox.Payload) *gomail.Msg {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.from)
	message.ToMailAddress(&mail.Address{Address: to})
	message.Subject(subjectLine(payload.Subject))
	message.SetBodyString(gomail.TypeTextPlain, inert.Text(payload.Text))
	// The same id on every attempt lets a mailbox drop a duplicate.
	message.SetMessageIDWithValue(id + m.from.Address[strings.LastIndex(m.from.Address, "@"):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	return message
}

// subjectLine returns text as one inert line. A mail reader would decode what
// follows "=?", which could spell any character.
func subjectLine(text string) string {
	line := strings.Join(strings.Fields(inert.Text(text)), " ")
	return strings.ReplaceAll(line, "=?", "= ?")
}
