package sdk

import "slices"

// Needs is a [Part] that names another plugin, whose mutations a [FollowUp] may
// then call. This plugin runs only while that one is enabled. An [Import]
// implies it.
type Needs string

func (n Needs) declare(d *declaration) {
	if !slices.Contains(d.manifest.GetNeeds(), string(n)) {
		d.manifest.Needs = append(d.manifest.Needs, string(n))
	}
}
