package dispatch

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/ledger"
	"github.com/mortise/mortise/core/outbox"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/internal/inert"
)

const mailTimeout = 20 * time.Second

// A Mailer hands mail to the operator's SMTP server.
type Mailer struct {
	host    string
	options []gomail.Option
	from    *mail.Address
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
	m := &Mailer{host: server.Hostname(), options: []gomail.Option{gomail.WithTimeout(mailTimeout)}}
	if m.from, err = mail.ParseAddress(from); err != nil {
		return nil, errors.New("MORTISE_MAIL_FROM must be an address, such as Mortise <mortise@example.com>")
	}

	port := 587
	switch address, _ := netip.ParseAddr(m.host); {
	case server.Scheme == "smtps":
		port, m.options = 465, append(m.options, gomail.WithSSL())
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

// prepareMail looks the address up only now, and sends nothing to somebody who
// can no longer read what the mail is about.
func (p *Dispatcher) prepareMail(
	ctx context.Context,
	d *ledger.Draft,
	job *outbox.Job,
	payload outbox.Payload,
) (sender, error) {
	recipient, err := p.Directory.Get(ctx, d, job.Destination)
	if err != nil {
		return nil, err
	}
	if recipient == nil || !recipient.Enabled || recipient.Email == "" {
		return refuse(outbox.Dropped, ""), nil
	}
	if readable, err := p.mayRead(ctx, d, recipient, job, payload); !readable {
		return refuse(outbox.Dropped, ""), err
	}
	return func(ctx context.Context) result {
		err := p.options.Mailer.send(ctx, job.ID, recipient, payload)
		if err == nil {
			return result{outcome: outbox.Succeeded}
		}
		refusal, _ := errors.AsType[*gomail.SendError](err)
		final := refusal != nil && refusal.ErrorCode() >= 500
		return result{outcome: outbox.Failed, reason: err.Error(), passing: !final}
	}, nil
}

func (p *Dispatcher) mayRead(
	ctx context.Context,
	d *ledger.Draft,
	reader *identity.Principal,
	job *outbox.Job,
	payload outbox.Payload,
) (bool, error) {
	all := p.pipeline.Catalog()
	rights := p.Authority.For(&identity.Caller{Principal: reader, Credential: &identity.Credential{}}, all.Kinds, d)
	if payload.RecordID == "" {
		h, err := rights.In(ctx, job.ScopeID)
		return h.Visible(), err
	}
	for _, collection := range all.Collections() {
		if collection.Table == payload.Collection {
			record, err := records.NewSession(p.Dialect, p.Box, d, rights).Get(ctx, collection, payload.RecordID)
			return record != nil, err
		}
	}
	return false, nil
}

func (m *Mailer) send(ctx context.Context, id string, to *identity.Principal, payload outbox.Payload) error {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.from)
	message.ToMailAddress(&mail.Address{Address: to.Email})
	message.Subject(strings.Join(strings.Fields(inert.Text(payload.Subject)), " "))
	message.SetBodyString(gomail.TypeTextPlain, inert.Text(payload.Text))
	// The same id on every attempt lets a mailbox drop a duplicate.
	message.SetMessageIDWithValue(id + m.from.Address[strings.LastIndex(m.from.Address, "@"):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")

	client, err := gomail.NewClient(m.host, m.options...)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, message); err != nil && !message.IsDelivered() {
		return err
	}
	return nil
}
