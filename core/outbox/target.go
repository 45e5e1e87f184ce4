package outbox

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/uptrace/bun"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

// A Target is a URL that an administrator has registered under a name.
type Target struct {
	bun.BaseModel `bun:"table:targets"`

	Name string `bun:",pk"`
	// Origin is the part of the URL that may be shown.
	Origin string
	// Sealed holds the Endpoint.
	Sealed       string
	HasToken     bool
	AllowPrivate bool
	// ScopeIDs, separated by spaces, are where it works if Listed is set.
	Listed    bool
	ScopeIDs  string `bun:"scope_ids"`
	UpdatedAt int64
}

// An Endpoint is the secret part of a target.
type Endpoint struct {
	URL         string `json:"url"`
	BearerToken string `json:"bearer_token"`
}

var targetsKey = ledger.KeyOf("targets")

func (t *Target) sealedPlace() string { return "target " + t.Name }

// OpenTo reports whether the target works in a scope.
func (t *Target) OpenTo(scope *access.Scope) bool {
	return access.TargetOpen(scope, t.Listed, strings.Fields(t.ScopeIDs))
}

// Targets returns every target, by name.
func (o *Outbox) Targets(ctx context.Context, d *ledger.Draft) ([]*Target, error) {
	return o.targets.Get(d, struct{}{}, func() (all []*Target, err error) {
		d.Depend(targetsKey)
		err = d.DB.NewSelect().Model(&all).OrderExpr("name").Scan(ctx)
		return all, err
	})
}

// Target returns the target with a name, or nil.
func (o *Outbox) Target(ctx context.Context, d *ledger.Draft, name string) (*Target, error) {
	all, err := o.Targets(ctx, d)
	if i := slices.IndexFunc(all, func(t *Target) bool { return t.Name == name }); i >= 0 {
		return all[i], nil
	}
	return nil, err
}

// PutTarget stages a target, in place of any of the same name.
func (o *Outbox) PutTarget(d *ledger.Draft, t *Target, endpoint Endpoint) error {
	plain, err := json.Marshal(endpoint)
	if err != nil {
		return err
	}
	t.Sealed = o.box.Seal(plain, t.sealedPlace())
	t.HasToken, t.UpdatedAt = endpoint.BearerToken != "", d.Now.UnixMicro()
	DeleteTarget(d, t.Name)
	d.StageQuery(d.DB.NewInsert().Model(t))
	return nil
}

// DeleteTarget stages a target's removal.
func DeleteTarget(d *ledger.Draft, name string) {
	d.Stage(database.SQL("DELETE FROM targets WHERE name = ?", name))
	d.Touch(targetsKey)
}

// Endpoint returns where a target's requests go.
func (o *Outbox) Endpoint(t *Target) (endpoint Endpoint, err error) {
	plain, err := o.box.Open(t.Sealed, t.sealedPlace())
	if err == nil {
		err = json.Unmarshal(plain, &endpoint)
	}
	return endpoint, err
}
