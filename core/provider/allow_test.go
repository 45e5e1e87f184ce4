package provider

import "testing"

func TestAllowListKeepsDomainsAndGroupsApart(t *testing.T) {
	for _, c := range []struct {
		entry, email, group string
		admitted            bool
	}{
		{entry: "*", admitted: true},
		{entry: "example.com", email: "ada@Example.COM", admitted: true},
		{entry: "@example.com", email: "ada@example.com", admitted: true},
		{entry: "example.com", email: "ada@sub.example.com"},
		{entry: "example.com", email: "ada@notexample.com"},
		{entry: "example.com", email: `"ada@example.com"@example.org`},
		{entry: "example.com", email: "example.com"},
		{entry: "example.com", group: "example.com"},
		{entry: "k.example", email: "ada@\u212a.example"},
		{entry: "staff", group: "staff", admitted: true},
		{entry: "staff", group: "Staff"},
		{entry: "staff", email: "ada@staff"},
		{entry: "@staff", group: "staff"},
		{entry: "group:example.com", group: "example.com", admitted: true},
		{entry: "group:example.com", email: "ada@example.com"},
		{entry: "group:*", group: "staff"},
	} {
		list, err := parseAllowList([]string{c.entry})
		if err != nil || list.admits(c.email, []string{c.group}) != c.admitted {
			t.Errorf("%+v does not hold: %v", c, err)
		}
	}
}

func TestAllowListRefusesWhatItWouldMisread(t *testing.T) {
	for _, entry := range []string{"ada@example.com", "*.example.com", ".example.com", "group:", "@"} {
		if _, err := parseAllowList([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
