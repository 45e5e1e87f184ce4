package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestRESTNamesWhatIsWrongWithABody(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		messages := "/channels/" + s.Channel() + "/messages"
		for body, cause := range map[string]string{
			``:                                    "text is required",
			`{"text":"cut`:                        "ends too soon",
			`{"text":"a",}`:                       "malformed JSON at byte",
			`text=hello`:                          "malformed JSON at byte",
			`{"text":"a"}{"text":"b"}`:            "more follows",
			`["hello"]`:                           "must be a JSON object",
			`{"text":{"a":1}}`:                    "text must be a string",
			`{"text":"a","text":"b"}`:             "text is given twice",
			`{"txet":"a"}`:                        "unknown argument txet",
			`{"text":"a\u0000"}`:                  "NUL",
			`{"text":"caf` + "\xe9" + `"}`:        "UTF-8",
			`{"text":1e999999999}`:                "out of range",
			`{"text":` + strings.Repeat("[", 1e5): "64 levels",
		} {
			s.Admin.Post(messages, body).Fails("invalid_argument", cause).HasStatus(400)
		}
		s.Admin.With("Content-Encoding", "gzip").Post(messages, "\x1f\x8b").
			Fails("invalid_argument", "Content-Encoding")
		s.Nobody().Post("/session", `{"username":"admin"}`).Fails("invalid_argument", "password is required")
		s.Admin.Get(messages).OK().Expect("messages.#", 0)
	})
}

func TestRESTRefusesOversizedBodies(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		messages := "/channels/" + s.Channel() + "/messages"
		s.Admin.Post(messages, `{"text":"`+strings.Repeat("x", 8<<20)+`"}`).Fails("too_large", "8 MiB").HasStatus(413)
		s.Admin.Post(messages, `{"text":[`+strings.Repeat("0,", 100_000)+`0]}`).Fails("too_large", "100000 values")
		s.Admin.Get(messages).OK().Expect("messages.#", 0)
	})
}

func TestRESTRefusesBadCursorsAndLimitsOnEveryList(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		messages := "/channels/" + s.Channel() + "/messages"
		s.Admin.Post(messages, `{"text":"one"}`).OK()
		s.Admin.Post(messages, `{"text":"two"}`).OK()
		foreign := s.Admin.Get(messages + "?limit=1").OK().Text("next_cursor")

		for list, cursor := range map[string]string{
			"/agents":                                "after",
			"/users":                                 "after",
			"/tokens":                                "after",
			"/channels":                              "after",
			"/notifications":                         "before",
			"/agents/" + s.Agent().Name + "/runs":    "before",
			"/channels/" + s.Channel() + "/messages": "before",
		} {
			for _, bad := range []string{"nonsense", "' OR 1=1 --", foreign, foreign[:len(foreign)-2]} {
				s.Admin.Get(list+"?"+cursor+"="+url.QueryEscape(bad)).Fails("invalid_argument", "cursor")
			}
			for _, bad := range []string{"many", "-1", "1.5", "99999999999999999999"} {
				s.Admin.Get(list+"?limit="+bad).Fails("invalid_argument", "limit")
			}
		}
	})
}

func TestRESTRefusesBadTextInAURL(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		s.Admin.Get("/channels/a%00b/messages").Fails("invalid_argument", "channel", "NUL")
		s.Admin.Get("/messages?query=caf%E9").Fails("invalid_argument", "query", "UTF-8")
		s.Admin.Get("/messages?query=100%").Fails("invalid_argument", "query string")
		s.Admin.Get("/agents/a%2Fb/runs").Fails("not_found", "a/b")
	})
}
