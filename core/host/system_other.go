//go:build !linux

package host

import "syscall"

// dieWithParent has no means here. The plugin exits when its input closes.
func dieWithParent(*syscall.SysProcAttr) {}
