package site

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/mortise/mortise/core/identity"
)

const sessionCookie = "mortise_session"

// Present returns the bearer token and the session cookie that a request
// carries. Which of them counts at the door is for the pipeline to decide.
func (s *Site) Present(r *http.Request, door identity.Door) identity.Presented {
	presented := identity.Presented{Door: door, OnBehalfOf: r.Header.Values(identity.GatewayHeader)}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		presented.Token = strings.TrimSpace(token)
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		presented.Cookie = cookie.Value
	}
	return presented
}

// SetSession gives the browser its session cookie.
func (s *Site) SetSession(w http.ResponseWriter, secret string, expires time.Time) {
	http.SetCookie(w, &http.Cookie{
		Name:     sessionCookie,
		Value:    secret,
		Path:     cmp.Or(s.prefix, "/"),
		Expires:  expires,
		Secure:   s.Secure(),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
}

// ClearSession makes the browser forget its session cookie.
func (s *Site) ClearSession(w http.ResponseWriter) {
	s.SetSession(w, "", time.Unix(0, 0))
}
