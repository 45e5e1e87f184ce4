package e2e

import (
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// A mailRoom is a depot on a server that sends its mail to a post office.
type mailRoom struct {
	*depot
	office *postOffice
}

// An addressee is a member of the room's channel, who never signs in.
type addressee struct {
	*testbed.Caller
	address string
}

func (r mailRoom) addressee() addressee {
	name := testbed.Name("reader")
	who := addressee{Caller: &testbed.Caller{Username: name}, address: name + "@example.test"}
	r.server.Admin.Post("/users", testbed.Args{"username": name, "email": who.address}).OK()
	r.server.Grant(r.channel, who.Caller, "member")
	return who
}

func (r mailRoom) send(to addressee, more testbed.Args) *testbed.Reply {
	return r.agent.Mutate("courier.mail.v1", more.With("channel", r.channel).With("to", to.Username))
}

func (r mailRoom) awaitMail(address string) *mail.Message {
	r.t.Helper()
	var kept []*mail.Message
	testbed.Eventually(r.t, address+" has mail", func() bool {
		_, kept = r.office.mailFor(address)
		return len(kept) > 0
	})
	return kept[0]
}

// awaitRetrying returns why the mail to somebody has been put off.
func (r mailRoom) awaitRetrying(to addressee) string {
	r.t.Helper()
	row := r.awaitFailedDelivery("destination", to.Username)
	return row.Expect("kind", "mail").Expect("outcome", "retrying").Text("reason")
}

// The cases share a server, which is most of their cost. For the same reason
// each database takes one of the two schemes.
func TestMailGoesThroughTheOutbox(t *testing.T) {
	t.Parallel()
	schemes := map[testdb.Kind]string{testdb.SQLite: "smtps", testdb.Postgres: "smtp"}
	testdb.EachKind(t, func(t *testing.T, kind testdb.Kind) {
		t.Parallel()
		office, env := openPostOffice(t, schemes[kind])
		s := testbed.Start(t, testbed.Options{DatabaseURL: kind.Create(t), Env: env})
		installCourier(t, s)
		room := mailRoom{depot: newDepot(t, s), office: office}

		room.textStaysText()
		room.onlyAPassingRefusalIsRetried()
		room.aRefusedSignInIsRetried()
		room.recipientsAreLookedUpAfterAnOutage()
	})
}

func (r mailRoom) textStaysText() {
	to := r.addressee()
	r.send(to, testbed.Args{
		"subject": "Hi\r\nBcc: other@example.test =?utf-8?q?=1B?=",
		"text":    "né\x1b[2J\r\n.\r\nRCPT TO:<other@example.test>",
	}).OK()
	message := r.awaitMail(to.address)
	subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if subject != "Hi Bcc: other@example.test = ?utf-8?q?=1B?=" || message.Header.Get("Bcc") != "" {
		r.t.Errorf("the header is %q", message.Header)
	}
	text, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
	if got := strings.TrimSpace(string(text)); got != "né␛[2J\r\n.\r\nRCPT TO:<other@example.test>" {
		r.t.Errorf("the text is %q", got)
	}
	r.send(to, testbed.Args{"subject": strings.Repeat("a", 901)}).Fails("too_large", "900")
}

func (r mailRoom) onlyAPassingRefusalIsRetried() {
	busy, unknown := r.addressee(), r.addressee()
	r.office.refuse(unknown.address, 550)
	r.send(unknown, nil).OK()
	r.awaitFailedDelivery("destination", unknown.Username).Expect("outcome", "failed")

	r.office.refuse(busy.address, 451)
	r.send(busy, nil).OK()
	if reason := r.awaitRetrying(busy); !strings.Contains(reason, "451") {
		r.t.Errorf("the reason is %q", reason)
	}
	r.office.refuse(busy.address, 0)
	accepted := r.awaitMail(busy.address).Header.Get("Message-Id")
	if offered, _ := r.office.mailFor(busy.address); offered[0].Header.Get("Message-Id") != accepted {
		r.t.Errorf("%s was first offered as %q", accepted, offered[0].Header)
	}
	testbed.Eventually(r.t, "the mail is no longer listed", func() bool {
		return r.failedDelivery("destination", busy.Username).JSON == ""
	})
	if offered, _ := r.office.mailFor(unknown.address); len(offered) != 1 {
		r.t.Errorf("a mail that was refused for good was offered %d times", len(offered))
	}
}

func (r mailRoom) aRefusedSignInIsRetried() {
	to := r.addressee()
	r.office.locked.Store(true)
	r.send(to, nil).OK()
	if reason := r.awaitRetrying(to); !strings.Contains(reason, "535") || strings.Contains(reason, mailPassword) {
		r.t.Errorf("the reason is %q", reason)
	}
	r.office.locked.Store(false)
	r.awaitMail(to.address)
}

func (r mailRoom) recipientsAreLookedUpAfterAnOutage() {
	moved, dismissed, demoted, disabled := r.addressee(), r.addressee(), r.addressee(), r.addressee()
	everybody, note := []addressee{moved, dismissed, demoted, disabled}, r.add(nil)
	r.office.down.Store(true)
	r.send(moved, testbed.Args{"about": note}).OK()
	r.send(demoted, testbed.Args{"about": note}).OK()
	r.send(dismissed, nil).OK()
	r.send(disabled, nil).OK()
	for _, to := range everybody {
		r.awaitRetrying(to)
	}

	r.server.Admin.Patch("/users/"+moved.Username, testbed.Args{"email": "new-" + moved.address}).OK()
	r.dismiss(dismissed.Caller)
	r.server.Grant(r.channel, demoted.Caller, "viewer")
	r.server.Admin.Patch("/users/"+disabled.Username, testbed.Args{"enabled": false}).OK()
	r.office.down.Store(false)

	r.awaitMail("new-" + moved.address)
	for _, to := range everybody {
		testbed.Eventually(r.t, "the mail is done with", func() bool {
			return r.failedDelivery("destination", to.Username).JSON == ""
		})
		if offered, _ := r.office.mailFor(to.address); len(offered) > 0 {
			r.t.Errorf("mail went to %s", to.address)
		}
	}
}

func TestWithoutAMailServerACallThatMailsStillSucceeds(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		room := mailRoom{depot: newDepot(t, s)}
		room.send(room.addressee(), nil).OK()
	})
}

func TestBadMailSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	const server, from = "MORTISE_SMTP_URL=smtp://user:hush@127.0.0.1", "MORTISE_MAIL_FROM=a@example.test"
	for _, c := range []struct {
		env    []string
		blamed string
	}{
		{[]string{server}, "MORTISE_MAIL_FROM"},
		{[]string{from}, "MORTISE_SMTP_URL"},
		{[]string{server + ":99999", from}, "MORTISE_SMTP_URL"},
	} {
		said := testbed.StartFails(t, testbed.Options{Env: c.env})
		if !strings.Contains(said, c.blamed) || strings.Contains(said, "hush") {
			t.Errorf("with %q it said %s", c.env, said)
		}
	}
}
