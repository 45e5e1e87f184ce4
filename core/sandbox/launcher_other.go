//go:build !linux || !(amd64 || arm64)

package sandbox

import "os/exec"

// Level is None, since this system offers nothing.
func (Policy) Level() string { return None }

// Confine leaves the command as it is.
func (Policy) Confine(*exec.Cmd) error { return nil }
