package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestSigningOutEndsOnlyThatSignIn(t *testing.T) {
	testbed.Shared(t, func(t *testing.T, s *testbed.Server) {
		person := s.Person()
		desk := s.SignIn(person.Username, testbed.Password)
		phone := s.SignIn(strings.ToUpper(person.Username), testbed.Password)
		if cookie := desk.Cookies[0]; !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("the cookie is %v", cookie)
		}
		desk.Get("/me").OK().Expect("user.username", person.Username)

		if cleared := desk.Delete("/session").OK().Cookies; len(cleared) != 1 || cleared[0].Value != "" {
			t.Errorf("signing out set the cookies %v", cleared)
		}

		desk.Get("/me").Fails("unauthenticated")
		phone.Get("/me").OK()
		person.Delete("/session")
		person.Get("/me").OK()
	})
}

func TestAnotherSiteCanNeitherUseNorSetTheCookie(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		person := s.Person()
		browser, token := s.SignIn(person.Username, testbed.Password), testbed.Args{"name": "stolen"}
		signIn := testbed.Args{"username": person.Username, "password": testbed.Password}
		for _, header := range [][2]string{
			{"Sec-Fetch-Site", "cross-site"},
			{"Sec-Fetch-Site", "same-site"},
			{"Origin", "https://elsewhere.example"},
		} {
			browser.With(header[0], header[1]).Post("/tokens", token).Fails("forbidden")
			browser.With(header[0], header[1]).Delete("/session").Fails("forbidden")
			s.Nobody().With(header[0], header[1]).Post("/session", signIn).Fails("forbidden")
		}
		browser.Get("/tokens").OK().Expect("tokens.#", 1)
		browser.With("Sec-Fetch-Site", "same-origin").With("Origin", s.URL()).Post("/tokens", token).OK()
	})
}

func TestChangingAPasswordNeedsTheOldOneAndEndsOtherSignIns(t *testing.T) {
	testbed.Shared(t, func(_ *testing.T, s *testbed.Server) {
		person := s.Person()
		other := s.SignIn(person.Username, testbed.Password)
		change := testbed.Args{"current_password": testbed.Password, "password": "another password"}

		person.Put("/me/password", change.With("current_password", "a wrong guess")).
			Fails("forbidden", "current_password")
		person.Put("/me/password", change.With("password", "short")).Fails("invalid_argument", "8")
		other.Get("/me").OK()
		person.Put("/me/password", change).OK()

		other.Get("/me").Fails("unauthenticated")
		s.Nobody().Post("/session", testbed.Args{"username": person.Username, "password": testbed.Password}).
			Fails("unauthenticated")
		s.SignIn(person.Username, "another password")
	})
}

func TestWrongPasswordsAreThrottledAndTellNothing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		person, bystander := s.Person(), s.Person()
		signIn := func(username, password string) *testbed.Reply {
			return s.Nobody().Post("/session", testbed.Args{"username": username, "password": password})
		}
		last := signIn(person.Username, "a wrong guess").Fails("unauthenticated").HasStatus(401)
		signIn("nobody", "a wrong guess").Fails("unauthenticated", last.Message)

		for attempt := 0; attempt < 20 && last.Code == "unauthenticated"; attempt++ {
			last = signIn(person.Username, "a wrong guess")
		}
		last.Fails("rate_limited").HasStatus(429)
		if last.Header.Get("Retry-After") != last.Text("error.retry_after_seconds") {
			t.Errorf("Retry-After is %q in %v", last.Header.Get("Retry-After"), last)
		}

		signIn(person.Username, testbed.Password).Fails("rate_limited")
		signIn(strings.ToUpper(person.Username), testbed.Password).Fails("rate_limited")
		signIn(bystander.Username, testbed.Password).OK()
		person.Get("/me").OK()
	})
}

func TestTheLastAdministratorStays(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		stepDown, disable := testbed.Args{"is_admin": false}, testbed.Args{"enabled": false}
		s.Agent(testbed.Args{"is_admin": true})
		s.Admin.Patch("/users/"+s.Person(testbed.Args{"is_admin": true}).Username, disable).OK()

		s.Admin.Patch("/users/admin", stepDown).Fails("conflict", "last administrator")
		s.Admin.Patch("/users/admin", disable).Fails("conflict", "last administrator")

		admins := []*testbed.Caller{s.Admin}
		for range 3 {
			admins = append(admins, s.Person(testbed.Args{"is_admin": true}))
		}
		var leaving sync.WaitGroup
		for _, admin := range admins {
			leaving.Go(func() { admin.Patch("/users/"+admin.Username, stepDown) })
		}
		leaving.Wait()

		remaining := 0
		for _, admin := range admins {
			if admin.Get("/users").Succeeded() {
				remaining++
			}
		}
		if remaining != 1 {
			t.Errorf("%d administrators remain after all stepped down at once", remaining)
		}
	})
}
