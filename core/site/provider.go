package site

// WithProvider returns a copy of the site on which people may also sign in
// through the outside provider of that name.
func (s *Site) WithProvider(name string) *Site {
	offering := *s
	offering.provider = name
	return &offering
}

// ProviderName returns the name of the outside provider through which people
// may sign in, or "" if there is none.
func (s *Site) ProviderName() string { return s.provider }
