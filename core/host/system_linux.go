package host

import "syscall"

// dieWithParent covers the moment before a plugin's group is tethered.
func dieWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGKILL
}
