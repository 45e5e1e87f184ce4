package console

import "strings"

// The headings of the menu. Pages with none come first.
const (
	automationGroup     = "Automation"
	administrationGroup = "Administration"
	settingsGroup       = "Settings"
)

// A menuEntry is how the menu lists a page.
type menuEntry struct {
	group string
	label string
	icon  glyph
	// waiting, if set, counts what waits for the person there. It is empty for nothing.
	waiting func(*visit) string
}

// A menuGroup is the pages under one heading.
type menuGroup struct {
	heading string
	pages   []page
}

// menu returns the pages that exist for the person, in the console's order.
func (v *visit) menu() []menuGroup {
	var groups []menuGroup
	for _, p := range v.pages {
		if p.menu.label == "" || !v.has(p.tool) {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].heading != p.menu.group {
			groups = append(groups, menuGroup{heading: p.menu.group})
		}
		last := &groups[len(groups)-1]
		last.pages = append(last.pages, p)
	}
	return groups
}

// within reports whether the visit is to the page or to one below it.
func (v *visit) within(p page) bool {
	return v.r.URL.Path == p.path || strings.HasPrefix(v.r.URL.Path, p.path+"/")
}

// parent returns the menu's page above the visited one, if there is one.
func (v *visit) parent() (page, bool) {
	for _, p := range v.pages {
		if p.menu.label != "" && v.has(p.tool) && v.within(p) && v.r.URL.Path != p.path {
			return p, true
		}
	}
	return page{}, false
}
