package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

const mailUser, mailPassword = "mortise", "p@ss/word"

// A postOffice is an SMTP server on loopback that insists on a sign-in.
type postOffice struct {
	net.Listener
	// down makes it hang up on whoever connects, and locked refuse the password.
	down, locked atomic.Bool

	mutex sync.Mutex
	// refusals holds, by address, the code that mail for it is answered with.
	refusals map[string]int
	// offered and kept hold, by address, every mail and the accepted ones.
	offered, kept map[string][]*mail.Message
}

// openPostOffice also returns the settings that make a server use it.
func openPostOffice(t *testing.T, scheme string) (*postOffice, []string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	env := []string{
		fmt.Sprintf("MORTISE_SMTP_URL=%s://%s@%s", scheme, url.UserPassword(mailUser, mailPassword), listener.Addr()),
		"MORTISE_MAIL_FROM=Mortise <mortise@example.test>",
	}
	if scheme == "smtps" {
		config, rootsFile := loopbackCertificate(t)
		listener, env = tls.NewListener(listener, config), append(env, "SSL_CERT_FILE="+rootsFile)
	}
	office := &postOffice{
		Listener: listener,
		refusals: map[string]int{},
		offered:  map[string][]*mail.Message{},
		kept:     map[string][]*mail.Message{},
	}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &postSession{office: office}, nil
	}))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(office) }()
	t.Cleanup(func() { _ = server.Close() })
	return office, env
}

// loopbackCertificate borrows httptest's, and names a file of roots that trusts it.
func loopbackCertificate(t *testing.T) (_ *tls.Config, rootsFile string) {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	rootsFile = filepath.Join(t.TempDir(), "roots.pem")
	roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	if err := os.WriteFile(rootsFile, roots, 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: lender.TLS.Certificates}, rootsFile
}

func (o *postOffice) Accept() (net.Conn, error) {
	for {
		connection, err := o.Listener.Accept()
		if err != nil || !o.down.Load() {
			return connection, err
		}
		_ = connection.Close()
	}
}

// refuse sets the code for an address. Zero accepts.
func (o *postOffice) refuse(address string, code int) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.refusals[address] = code
}

func (o *postOffice) mailFor(address string) (offered, kept []*mail.Message) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.offered[address], o.kept[address]
}

type postSession struct {
	office     *postOffice
	signedIn   bool
	recipients []string
}

func (s *postSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *postSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == mailUser && password == mailPassword && !s.office.locked.Load(); !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *postSession) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *postSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.recipients = append(s.recipients, to)
	return nil
}

func (s *postSession) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	message, err := mail.ReadMessage(strings.NewReader(string(text)))
	if err != nil {
		return err
	}
	o, to := s.office, strings.Join(s.recipients, ",")
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.offered[to] = append(o.offered[to], message)
	if code := o.refusals[to]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "refused"}
	}
	o.kept[to] = append(o.kept[to], message)
	return nil
}

func (s *postSession) Reset() { s.recipients = nil }

func (s *postSession) Logout() error { return nil }
