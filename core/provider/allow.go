package provider

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An allowList says who gets an enabled account at first sign-in. Each entry is
// a domain or a group by its spelling alone, so that naming a group after a
// domain, or the reverse, admits nobody.
type allowList struct {
	everybody bool
	domains   []string
	groups    []string
}

var domainName = regexp.MustCompile(`^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$`)

func parseAllowList(entries []string) (list allowList, err error) {
	for _, entry := range entries {
		group, marked := strings.CutPrefix(entry, "group:")
		switch domain := strings.TrimPrefix(entry, "@"); {
		case entry == "*":
			list.everybody = true
		case group != "" && (marked || !strings.ContainsAny(entry, ".@*")):
			list.groups = append(list.groups, group)
		case domainName.MatchString(domain):
			list.domains = append(list.domains, domain)
		default:
			return list, fmt.Errorf("must list domains such as example.com, groups such as group:staff, or *; "+
				"%q is none of those", entry)
		}
	}
	return list, nil
}

func (l allowList) admits(verifiedEmail string, groups []string) bool {
	at := strings.LastIndex(verifiedEmail, "@")
	domain := verifiedEmail[at+1:]
	// Equal lengths keep letters outside ASCII from folding into it.
	sameDomain := func(listed string) bool { return len(listed) == len(domain) && strings.EqualFold(listed, domain) }
	listedGroup := func(group string) bool { return slices.Contains(l.groups, group) }
	return l.everybody || at > 0 && slices.ContainsFunc(l.domains, sameDomain) ||
		slices.ContainsFunc(groups, listedGroup)
}
