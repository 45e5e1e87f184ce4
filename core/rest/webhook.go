package rest

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mortise/mortise/core/call"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/core/site"
)

// NewWebhooks returns the handler of everything below /hooks. A path there
// holds a secret, so no error or log line quotes it.
func NewWebhooks(p *call.Pipeline, s *site.Site) http.Handler {
	d := &door{pipeline: p, site: s}
	return d.reporting(d.callWebhook)
}

func (d *door) callWebhook(w http.ResponseWriter, r *http.Request) error {
	prefix, token := path.Split(strings.TrimSuffix(r.URL.Path, "/"))
	hook := d.pipeline.Catalog().Webhook(prefix)
	switch {
	case hook == nil:
		return fault.New(fault.NotFound, "no enabled plugin has a webhook at this path, "+
			"which must end in a publishing token")
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		failure := fault.New(methodNotAllowed, "a webhook takes POST, not %.20s", r.Method)
		return d.respond(w, http.StatusMethodNotAllowed, map[string]*fault.Error{"error": failure})
	case !strings.HasPrefix(token, string(identity.ClassPublishing)+"_"):
		return fault.New(fault.Unauthenticated, "a webhook's path must end in a publishing token, "+
			"which starts with %s_", identity.ClassPublishing)
	}
	presented := d.site.Present(r, identity.DoorREST)
	presented.Token = token
	caller, err := d.pipeline.Authenticate(r.Context(), presented)
	if err != nil {
		return err
	}
	request := call.Request{Caller: caller, Tool: hook.Tool.Name, Via: call.ViaRoute}
	request.Arguments, request.Unreadable = webhookArguments(w, r, hook)
	result, err := d.pipeline.Call(r.Context(), request)
	if err != nil {
		return err
	}
	writeOK(w, result.Replayed)
	return nil
}

// webhookArguments ignores the query, to which senders add what they like.
func webhookArguments(w http.ResponseWriter, r *http.Request, hook *catalog.Webhook) (schema.Arguments, error) {
	text, err := readText(w, r)
	if err != nil {
		return nil, err
	}
	all := gathering{arguments: schema.Arguments{hook.BodyArgument: text}, sources: map[string]string{}}
	return all.arguments, all.addKey(r)
}

// readText replaces what cannot be stored, since a sender that is refused for
// one bad byte does not try again without it.
func readText(w http.ResponseWriter, r *http.Request) (string, error) {
	body, err := readPlain(w, r)
	if err != nil {
		return "", err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(charsetOf(r).NewDecoder()), body)
	if err != nil {
		return "", fault.New(fault.InvalidArgument, "the body is not text: %v", err)
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(decoded), "\uFFFD"), "\x00", "\uFFFD"), nil
}

// charsetOf returns UTF-8 unless the request names another that is known.
func charsetOf(r *http.Request) encoding.Encoding {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if named, err := htmlindex.Get(parameters["charset"]); err == nil {
		return named
	}
	return unicode.UTF8
}

// writeOK sends no newline: Slack's clients compare the body with "ok".
func writeOK(w http.ResponseWriter, replayed bool) {
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	if replayed {
		header.Set(replayedHeader, "true")
	}
	// A failed write means that the sender has gone.
	_, _ = io.WriteString(w, "ok")
}
