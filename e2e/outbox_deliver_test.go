package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mortise/mortise/internal/testbed"
	"github.com/mortise/mortise/internal/testdb"
)

// A courierTarget is a registered server on loopback.
type courierTarget struct {
	t        *testing.T
	name     string
	url      string
	requests chan courierRequest
	// release lets a held target answer.
	release func()
}

type courierRequest struct {
	uri    string
	header http.Header
	body   string
}

func (d *depot) target(answer func(http.ResponseWriter, courierRequest)) *courierTarget {
	d.t.Helper()
	target := &courierTarget{t: d.t, name: testbed.Name("target"), requests: make(chan courierRequest, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := courierRequest{uri: r.RequestURI, header: r.Header, body: string(body)}
		target.requests <- request
		answer(w, request)
	}))
	d.t.Cleanup(server.Close)
	target.url = server.URL
	d.register(target, nil).OK()
	return target
}

// register registers the target anew. Fields replace those of the body.
func (d *depot) register(target *courierTarget, fields testbed.Args) *testbed.Reply {
	body := testbed.Args{"url": target.url, "allow_private": true}
	maps.Copy(body, fields)
	return d.server.Admin.Put("/action-targets/"+target.name, body)
}

func (d *depot) answeringTarget(status int, body string) *courierTarget {
	return d.target(func(w http.ResponseWriter, _ courierRequest) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func (d *depot) heldTarget(status int) *courierTarget {
	released := make(chan struct{})
	target := d.target(func(w http.ResponseWriter, _ courierRequest) {
		<-released
		w.WriteHeader(status)
	})
	target.release = sync.OnceFunc(func() { close(released) })
	d.t.Cleanup(target.release)
	return target
}

func (c *courierTarget) request() courierRequest {
	c.t.Helper()
	testbed.Eventually(c.t, "the target has a request", func() bool { return len(c.requests) > 0 })
	return <-c.requests
}

func (c *courierTarget) expectNoMore() {
	c.t.Helper()
	if len(c.requests) > 0 {
		c.t.Errorf("the target also got %+v", <-c.requests)
	}
}

// deliver has the agent send a note to a target. More adds to the arguments.
func (d *depot) deliver(target, note string, more testbed.Args) *testbed.Reply {
	return d.agent.Mutate("courier.deliver.v1", more.With("target", target).With("id", note))
}

// report delivers a note, and repeats the call until it has the outcome.
func (d *depot) report(target, note string) (reply *testbed.Reply) {
	d.t.Helper()
	args := testbed.Args{"report": true, "idempotency_key": testbed.Name("key")}
	testbed.Eventually(d.t, "the delivery has ended", func() bool {
		reply = d.deliver(target, note, args)
		return reply.Get("status").String() != "pending"
	})
	return reply
}

func TestSealedFieldsComeOutOnlyIntoADelivery(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		target := d.answeringTarget(http.StatusOK, "")
		d.register(target, testbed.Args{"url": target.url + "/hush-path", "bearer_token": "hush-token"}).OK()
		note := d.add(testbed.Args{"secret": "hush-first", "context": testbed.Args{"pin": "hush-context"}})
		d.agent.Mutate("courier.edit.v1", testbed.Args{"id": note, "text": "edited", "secret": "hush-second"}).OK()

		// Neither the actor nor a sealed member is the plugin's to give.
		body := testbed.Args{"n": 1, "secret": "forged", "actor": "forged"}
		id := d.deliver(target.name, note, testbed.Args{"body": body}).OK().Text("id")
		request := target.request()
		sent := *d.awaitNotes(2)
		sent.JSON = request.body
		sent.Expect("n", 1).Expect("secret", "hush-second").Expect("context", testbed.Args{"pin": "hush-context"}).
			Expect("actor.username", d.agent.Username)
		got := fmt.Sprint(request.uri, request.header["Authorization"], request.header["Idempotency-Key"])
		if want := "/hush-path[Bearer hush-token] [" + id + "]"; got != want {
			t.Errorf("the request had %s, want %s", got, want)
		}

		for place, text := range map[string]string{
			"the notes":    d.notes().Body,
			"the targets":  s.Admin.Get("/action-targets").OK().Body,
			"the ledger":   s.Admin.Call("admin_audit_log", nil).OK().Body,
			"the log":      s.Log(),
			"the database": dumpTables(t, s, `"courier.notes"`, "targets", "outbox", "results"),
		} {
			if strings.Contains(text, "hush-") {
				t.Errorf("a secret is in %s", place)
			}
		}
	})
}

func dumpTables(t *testing.T, s *testbed.Server, tables ...string) string {
	t.Helper()
	db := openDatabase(t, s.Options())
	var dump strings.Builder
	for _, table := range tables {
		rows, err := db.QueryContext(t.Context(), "SELECT * FROM "+table)
		if err != nil {
			t.Fatal(err)
		}
		columns, _ := rows.Columns()
		values, places := make([][]byte, len(columns)), make([]any, len(columns))
		for i := range values {
			places[i] = &values[i]
		}
		for rows.Next() && rows.Scan(places...) == nil {
			fmt.Fprintf(&dump, "%s\n", values)
		}
		if err := rows.Err(); err != nil || rows.Next() {
			t.Fatalf("reading %s stopped early: %v", table, err)
		}
	}
	return dump.String()
}

func TestSecretsThatATargetEchoesAreBlanked(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		// Encoders differ in what they escape.
		respell := strings.NewReplacer("/", `\/`, "<", `\u003c`, "é", `\u00e9`)
		target := d.target(func(w http.ResponseWriter, r courierRequest) {
			echo := fmt.Sprintf(`[%q,%q,%s]`, r.uri, r.header.Get("Authorization"), r.body)
			_, _ = respell.WriteString(w, echo)
		})
		url := target.url + "/hooks/hush-a-long-path-segment?key=hush+query"
		d.register(target, testbed.Args{"url": url, "bearer_token": "hush/token"}).OK()
		note := d.add(testbed.Args{"secret": `hush<"é`, "context": testbed.Args{"list": []string{"hush/deep"}}})

		response := d.report(target.name, note).OK().Expect("status", "succeeded").Text("response")
		if strings.Contains(response, "hush") || strings.Count(response, "[sealed]") != 5 {
			t.Errorf("the response is %s", response)
		}
		d.awaitNotes(2).Expect("items.1.text", "succeeded|"+response+"|")
	})
}

func TestATargetsAnswerDecidesTheOutcomeAndNothingIsSentAgain(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		note := d.add(nil)
		redirecting := d.answeringTarget(http.StatusTemporaryRedirect, "")
		long := d.answeringTarget(http.StatusOK, "\x1b[2J\xff"+strings.Repeat("a", 1<<20))
		aborting := d.target(func(http.ResponseWriter, courierRequest) { panic(http.ErrAbortHandler) })
		gateway := d.answeringTarget(http.StatusGatewayTimeout, "")

		d.report(redirecting.name, note).OK().Expect("status", "failed")
		d.failedDelivery("destination", redirecting.name).
			Expect("kind", "http").Expect("outcome", "failed").Expect("http_status", 307)
		d.report(long.name, note).OK().Expect("response", "␛[2J\uFFFD"+strings.Repeat("a", 3995)+" [cut]")
		d.failedDelivery("destination", long.name).Expect("id", nil)
		for _, target := range []*courierTarget{aborting, gateway} {
			d.report(target.name, note).Fails("outcome_unknown", "will not be sent again")
			d.failedDelivery("destination", target.name).Expect("outcome", "unknown")
		}

		d.deliver(long.name, note, testbed.Args{"body": testbed.Args{"text": strings.Repeat("a", 64<<10)}}).
			Fails("too_large", "64 KiB")
		for _, target := range []*courierTarget{redirecting, long, aborting, gateway} {
			target.request()
			target.expectNoMore()
		}
	})
}

func TestAPrivateAddressNeedsAllowPrivate(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		target := d.answeringTarget(http.StatusOK, "")
		secure := strings.Replace(target.url, "http:", "https:", 1)
		public := testbed.Args{"allow_private": false}
		d.register(target, public).Fails("invalid_argument", "HTTPS", "allow_private")
		d.register(target, public.With("url", secure)).Fails("invalid_argument", "not public", "allow_private")
		d.register(target, testbed.Args{"bearer_token": "a\r\nX-Other: b"}).Fails("invalid_argument", "bearer_token")

		// A name is judged by the address that it has when it is dialled.
		d.register(target, public.With("url", strings.Replace(secure, "127.0.0.1", "localhost", 1))).OK()
		d.report(target.name, d.add(nil)).OK().
			Expect("status", "failed").Expect("reason", "not sent: the host's address is not public")
	})
}

func TestATargetWorksOnlyWhereAndWhileItIsOpen(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d, other := newDepot(t, s), newDepot(t, s)
		target, note := d.heldTarget(http.StatusOK), d.add(nil)
		d.register(target, testbed.Args{"channels": []string{d.channel}}).OK()
		other.deliver(target.name, other.add(nil), nil).Fails("not_found", target.name)

		// A node sends a target this many at a time, so the next stays queued.
		const atATime = 16
		for range atATime {
			d.deliver(target.name, note, nil).OK()
			target.request()
		}
		queued := d.deliver(target.name, note, nil).OK().Text("id")
		d.report(d.answeringTarget(http.StatusOK, "").name, note).OK().Expect("status", "succeeded")

		s.Admin.Delete("/action-targets/" + target.name).OK()
		d.deliver(target.name, note, nil).Fails("not_found", target.name)
		target.release()
		d.awaitFailedDelivery("id", queued).
			Expect("reason", "not sent: the target has been removed, or closed to this scope")
		target.expectNoMore()
	})
}

func TestAnOutcomeIsRecordedAfterItsCallerHasLostEverything(t *testing.T) {
	courierPool.Each(t, func(t *testing.T, s *testbed.Server) {
		d := newDepot(t, s)
		target, run := d.heldTarget(http.StatusOK), startRun(d.agent)
		d.deliver(target.name, d.add(nil), testbed.Args{"run_id": run}).OK()
		target.request()
		d.dismiss(d.agent)
		s.Admin.Post("/agents/"+d.agent.Name+"/revoke", nil).OK()
		target.release()

		d.awaitNotes(2).Expect("items.1.text", "succeeded||").Expect("items.1.author", d.agent.Username)
		s.Admin.Get("/agents/runs/"+run+"/events").OK().Expect(`events.#(tool=="courier.delivered.v1")#|#`, 1)
	})
}

func TestASilentTargetIsGivenUpAndNoProxyIsUsed(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the proxy was asked for %s", r.RequestURI)
	}))
	t.Cleanup(proxy.Close)
	s := testbed.Start(t, testbed.Options{
		DatabaseURL: testdb.SQLite.Create(t),
		Env:         []string{"HTTP_PROXY=" + proxy.URL, "NO_PROXY=", "no_proxy="},
	})
	installCourier(t, s)
	d := newDepot(t, s)
	target := d.heldTarget(http.StatusOK)
	// Go keeps "localhost" from a proxy by itself, but only in that spelling.
	d.register(target, testbed.Args{"url": strings.Replace(target.url, "127.0.0.1", "LOCALHOST", 1)}).OK()

	began := time.Now()
	d.report(target.name, d.add(nil)).Fails("outcome_unknown", "did not answer within 10s")
	if took := time.Since(began); took < 10*time.Second || took > promptly {
		t.Errorf("it took %v", took)
	}
	target.request()
	target.expectNoMore()
}
