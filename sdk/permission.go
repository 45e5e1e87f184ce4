package sdk

import "github.com/mortise/mortise/sdk/wire"

// A Permission is a [Part] that asks for a power over the installation. It
// takes effect only while the caller is an administrator.
type Permission int32

// The permissions.
const (
	// Audit reads the ledger, runs and metrics.
	Audit = Permission(wire.Permission_PERMISSION_AUDIT)
	// ManagePeople reads accounts, creates and disables people, and ends their sign-ins.
	ManagePeople = Permission(wire.Permission_PERMISSION_PEOPLE)
)

func (p Permission) declare(d *declaration) {
	d.manifest.Permissions = append(d.manifest.Permissions, wire.Permission(p))
}
