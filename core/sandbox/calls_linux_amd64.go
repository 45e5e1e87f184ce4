package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// This architecture keeps older calls beside the general ones.
var (
	olderModeCalls = []uint32{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN}
	olderForkCalls = []uint32{unix.SYS_FORK, unix.SYS_VFORK}
)
