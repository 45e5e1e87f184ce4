//go:build !linux

package sandbox

// Usage is not measured here.
func (Group) Usage() Usage { return Usage{} }

// Busy cannot tell here.
func (Group) Busy() bool { return false }

// Tether has no means here. A plugin exits when its input closes.
func (Group) Tether() (release func(), err error) { return func() {}, nil }
