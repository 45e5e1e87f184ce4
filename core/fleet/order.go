package fleet

import (
	"cmp"
	"slices"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/sdk/wire"
)

// An entrant is a manifest that wants a place in the catalog.
type entrant struct {
	manifest *wire.Manifest
	opened   []string
	// prepare, if set, has the last word once the catalog would take it.
	prepare func(*catalog.Plugin) error
}

// arrange adds entrants to a catalog, each as soon as those that it needs are
// there, and says by name why any are left out. Of two that claim one name,
// the earlier keeps it.
func arrange(all *catalog.Catalog, entrants []entrant) (*catalog.Catalog, map[string]error) {
	refusals := map[string]error{}
	for i := 0; i < len(entrants); {
		name := entrants[i].manifest.Name
		next, err := entrants[i].enter(all)
		if refusals[name] = err; catalog.LacksDependency(err) {
			i++
			continue
		}
		if err == nil {
			all = next
			delete(refusals, name)
		}
		entrants, i = slices.Concat(entrants[:i], entrants[i+1:]), 0
	}
	return all, refusals
}

func (e entrant) enter(all *catalog.Catalog) (*catalog.Catalog, error) {
	next, err := all.With(e.manifest, e.opened...)
	if err != nil {
		return nil, err
	}
	_, err = formOf(e.manifest)
	if err = cmp.Or(err, checkSchedules(next, e.manifest)); err == nil && e.prepare != nil {
		err = e.prepare(next.Plugin(e.manifest.Name))
	}
	return next, err
}
